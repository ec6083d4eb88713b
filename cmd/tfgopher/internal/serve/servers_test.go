package serve

import (
	"log/slog"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
)

func TestSlowClientsAreBounded(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{0: 30 * time.Second, time.Millisecond: 10 * time.Second} {
		m := servingtest.NewManager(t, serving.Options{Limits: serving.Limits{Timeout: timeout}})
		server, err := new(Settings).restServer(m, nil, slog.Default())
		servingtest.Check(t, err)
		if server.ReadTimeout != want || server.WriteTimeout != 3*want {
			t.Errorf("with a timeout of %v, reading may take %v and writing %v", timeout, server.ReadTimeout, server.WriteTimeout)
		}
	}
}
