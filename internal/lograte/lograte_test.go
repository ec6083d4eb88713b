package lograte

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinesAreBoundedAndTheRestCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var text strings.Builder
		log := Bound(slog.New(slog.NewTextHandler(&text, nil)))
		for _, step := range []struct {
			wait    time.Duration
			lines   int
			omitted string
		}{{0, 10, ""}, {time.Second, 1, "omitted=90"}, {time.Second / 2, 0, ""}, {time.Hour, 10, "omitted=199"}} {
			time.Sleep(step.wait)
			text.Reset()
			for i := range 100 {
				log.With("i", i).Warn("failed")
			}
			if strings.Count(text.String(), "\n") != step.lines || !strings.Contains(text.String(), step.omitted) {
				t.Errorf("%+v gives\n%s", step, &text)
			}
		}
	})
}
