package serve

import (
	"io"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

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

func TestSilentGRPCConnectionIsClosed(t *testing.T) {
	m := servingtest.NewManager(t, serving.Options{})
	synctest.Test(t, func(t *testing.T) {
		server, err := new(Settings).grpcServer(t.Context(), m)
		servingtest.Check(t, err)
		defer server.Stop()
		listener := bufconn.Listen(1 << 10)
		go func() { _ = server.Serve(listener) }()
		conn, err := listener.Dial()
		servingtest.Check(t, err)
		start := time.Now()
		if _, _ = io.Copy(io.Discard, conn); time.Since(start) != 5*time.Second {
			t.Errorf("it was closed after %v", time.Since(start))
		}
	})
}
