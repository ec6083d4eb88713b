// Package lograte bounds the lines that others can make a server log.
package lograte

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// burst is how many lines may come at once.
const burst = 10

// Bound returns a logger that passes on 10 lines at once, and then one a second. A line
// that follows a gap has the attribute "omitted", with the number of lines that were left out.
func Bound(log *slog.Logger) *slog.Logger { return slog.New(handler{log.Handler(), new(budget)}) }

type handler struct {
	slog.Handler
	budget *budget
}

type budget struct {
	mu      sync.Mutex
	repaid  time.Time // when the whole burst is free again
	omitted int
}

func (b *budget) spend(now time.Time) (omitted int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	owed := max(b.repaid.Sub(now), 0)
	if owed > (burst-1)*time.Second {
		b.omitted++
		return 0, false
	}
	omitted, b.omitted, b.repaid = b.omitted, 0, now.Add(owed+time.Second)
	return omitted, true
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	omitted, ok := h.budget.spend(record.Time)
	if !ok {
		return nil
	}
	if omitted > 0 {
		record = record.Clone()
		record.AddAttrs(slog.Int("omitted", omitted))
	}
	return h.Handler.Handle(ctx, record)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.budget}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.budget}
}
