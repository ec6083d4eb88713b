package runtime

import (
	"context"
	"sync"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

// A Context has its own thread pools, functions, cached kernels and named resources.
// Tensors pass freely between contexts. It lasts as long as the process, since they point to it.
type Context struct {
	*libtf.Context
	index     int // in nativeRuntime.contexts
	tenants   int // under nativeRuntime.assigning
	stepUsers stepUsers

	mu   sync.Mutex
	idle []*libtf.Op
}

// Index returns a small number that no other context has.
func (c *Context) Index() int { return c.index }

// Contexts starts the runtime, and returns its contexts, the main one first.
func Contexts() ([]*Context, error) {
	rt, err := start()
	if err != nil {
		return nil, err
	}
	return *rt.contexts.Load(), nil
}

// Context returns where the tenant's calls run, or nil for a nil tenant.
func (t *Tenant) Context() *Context {
	if t == nil {
		return nil
	}
	return t.context
}

// Run lends an op to a native call, once the limit on concurrent calls allows it.
func (c *Context) Run(ctx context.Context, call func(op *libtf.Op) error) error {
	rt := global.started.Load()
	share := rt.tenantOf(ctx).share
	if err := rt.slots.acquire(ctx, share); err != nil {
		return err
	}
	defer rt.slots.release(share)
	op := c.takeOp()
	defer c.returnOp(op)
	return call(op)
}

func (c *Context) takeOp() *libtf.Op {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		op := c.idle[last]
		c.idle = c.idle[:last]
		return op
	}
	return c.NewOp()
}

func (c *Context) returnOp(op *libtf.Op) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, op)
}
