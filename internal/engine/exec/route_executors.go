package exec

import (
	"errors"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
)

// These routes go through TensorFlow's graph optimizer, and then run on its threads.
func init() {
	register(route{name: "one-thread", order: 80, prepare: func(p *plan) (runner, error) {
		if err := fitsOneThread(p.function); err != nil {
			return nil, err
		}
		e, err := newExecutor(p, engine.Attr{Name: "executor_type", Value: singleThreaded})
		return &inTurn{e}, err
	}})
	register(route{name: "parallel", order: 90, prepare: func(p *plan) (runner, error) {
		if p.function.XLA() {
			return newExecutor(p, engine.Attr{Name: "_XlaMustCompile", Value: true})
		}
		return newExecutor(p)
	}})
}

const singleThreaded = "SINGLE_THREADED_EXECUTOR"

// An executor calls a function by its name.
type executor struct {
	*plan
	call    engine.NativeCall
	stepUse opinfo.StepUse
	finish  engine.Finish
}

func newExecutor(p *plan, attrs ...engine.Attr) (e *executor, err error) {
	e = &executor{plan: p, call: engine.NativeCall{Name: p.function.Name(), Interruptible: true}}
	for op := range p.function.Ops {
		e.stepUse = max(e.stepUse, opinfo.Of(op).Step)
	}
	if runtime.HasGPU() {
		e.finish = passes.LowerControlFlow
	}
	e.call.Outputs = len(p.function.Results())
	e.call.Attrs, err = engine.SerializeAttrs(attrs...)
	return e, err
}

func (e *executor) declines(call) string { return "" }
func (e *executor) close()               {}

func (e *executor) run(c call) ([]*engine.Tensor, error) {
	in, err := engine.ContextFor(c.scope, c.args)
	if err != nil {
		return nil, err
	}
	if err := e.function.Use(in, e.finish); err != nil {
		return nil, err
	}
	defer e.function.Done()
	if e.stepUse != opinfo.NoStepResources {
		in.EnterStep(c.scope.Context())
		defer in.LeaveStep(e.stepUse)
	}
	outputs, err := c.each(func(args []*engine.Tensor) ([]*engine.Tensor, error) {
		return e.call.Execute(in, c.scope, c.scope.WithoutContext(), args)
	})
	if err != nil {
		err = &nodeError{err, e.function.NodeNamed(base.FailedNode(err))}
	}
	return outputs, err
}

// inTurn runs the ops one after another, which saves handing each to a thread. Large kernels still use all threads.
type inTurn struct{ *executor }

func (e *inTurn) declines(c call) string {
	// A training step has ops that can run side by side, such as the gradients of a layer's input and weights.
	if cost := e.cost(); e.function.ChangesState() && !cost.loops && cost.outweighsWaking(scaleOf(e.function, c.args)) {
		return "it is a heavy update"
	}
	return ""
}

// fitsOneThread says why one thread cannot run the function's ops in turn.
func fitsOneThread(c *engine.Concrete) error {
	if !runtime.HasOneDevice() {
		return errors.New("there are several devices")
	}
	return neverWaits(c, false)
}

// neverWaits says which kernel may wait for another thread. On one thread such a kernel, If
// for one, would block a thread of the very pool that it waits for, and enough of them would deadlock.
func neverWaits(c *engine.Concrete, inLoop bool) error {
	if c.XLA() || c.Opaque() != nil {
		return errors.New("it is compiled, or can only run whole")
	}
	for _, n := range c.Nodes() {
		switch traits := n.Traits(); {
		case traits.Control == opinfo.While, traits.Control == opinfo.Call && !inLoop: // Calls outside loops are inlined.
			for _, callee := range n.Callees() {
				if err := neverWaits(callee, traits.Control == opinfo.While); err != nil {
					return err
				}
			}
		case n.Stateful() && !traits.NeverWaits, len(n.Callees()) > 0, n.MakesReference(), traits.Control.IsDataflow():
			return fmt.Errorf("its op %s may wait for another thread", n.Op)
		}
	}
	return nil
}
