package keras

import (
	"context"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/goroutine"
)

// A turn lets one call of a method run at a time. One can stop waiting for it, and
// a call from inside the running one is an error.
type turn struct {
	method string
	taken  chan struct{}
	holder atomic.Uint64 // the goroutine, or 0
	inStep atomic.Bool   // whether the holder is running or tracing a step
}

func newTurn(method string) *turn { return &turn{method: method, taken: make(chan struct{}, 1)} }

// take returns a context by which the turn knows calls that the holder has left to other goroutines.
func (t *turn) take(ctx context.Context) (context.Context, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	caller := goroutine.ID()
	if t.holder.Load() == caller || ctx.Value(t) != nil {
		return nil, invalid("a callback, step or dataset of %s cannot call %[1]s on the same model: call it after the first has returned", t.method)
	}
	select {
	case t.taken <- struct{}{}:
		t.holder.Store(caller)
		return context.WithValue(ctx, t, true), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *turn) release() {
	t.holder.Store(0)
	<-t.taken
}

func (t *turn) callerIsInStep() bool {
	return t != nil && t.inStep.Load() && t.holder.Load() == goroutine.ID()
}
