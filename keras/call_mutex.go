package keras

import (
	"context"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/goroutine"
)

// A callMutex lets one call of a method run at a time. One can stop waiting for it, and
// a call from inside the running one is an error.
type callMutex struct {
	method string
	locked chan struct{}
	holder atomic.Uint64 // the goroutine, or 0
	inStep atomic.Bool   // whether the holder is running or tracing a step
}

func newCallMutex(method string) *callMutex {
	return &callMutex{method: method, locked: make(chan struct{}, 1)}
}

// lock returns a context by which the mutex knows calls that the holder has left to other goroutines.
func (t *callMutex) lock(ctx context.Context) (context.Context, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	caller := goroutine.ID()
	if t.holder.Load() == caller || ctx.Value(t) != nil {
		return nil, invalid("a callback, step or dataset of %s cannot call %[1]s on the same model: call it after the first has returned", t.method)
	}
	select {
	case t.locked <- struct{}{}:
		t.holder.Store(caller)
		return context.WithValue(ctx, t, true), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *callMutex) unlock() {
	t.holder.Store(0)
	<-t.locked
}

func (t *callMutex) callerIsInStep() bool {
	return t != nil && t.inStep.Load() && t.holder.Load() == goroutine.ID()
}
