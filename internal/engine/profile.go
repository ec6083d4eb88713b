package engine

import (
	"context"
	"slices"
	"time"
)

// A Timer is told of each op that ran under its context, from any goroutine.
type Timer func(n *Node, elapsed time.Duration)

type timerKey struct{}

// WithTimer returns a context under which functions run op by op, and ops are timed.
func WithTimer(ctx context.Context, timer Timer) context.Context {
	return context.WithValue(ctx, timerKey{}, timer)
}

func (s *Scope) timer() Timer {
	timer, _ := s.Context().Value(timerKey{}).(Timer)
	return timer
}

// TimesOpsOf reports whether the functions should run op by op, to be timed.
func (s *Scope) TimesOpsOf(functions ...*Concrete) bool {
	opaque := func(c *Concrete) bool { return c.Opaque() != nil }
	return s.timer() != nil && !s.Tracing() && !slices.ContainsFunc(functions, opaque)
}

func runTimed(n *Node, s *Scope, count int) ([]*Tensor, error) {
	timer := s.timer()
	if timer == nil {
		return runEagerly(n, s, count)
	}
	start := time.Now()
	outputs, err := runEagerly(n, s, count)
	timer(n, time.Since(start))
	return outputs, err
}
