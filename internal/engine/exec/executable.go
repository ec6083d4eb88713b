// Package exec chooses how a traced or loaded function runs, and runs it.
//
// At its first native call a function gets a plan: a copy that package passes has simplified,
// and the routes that may run that copy. Each call takes the first route that accepts it. The
// choice follows from an estimate of each kernel's work at the call's sizes, never from timings,
// so a run's numbers can be repeated. The last route, TensorFlow's plain executor, accepts
// everything and is the reference for the others.
//
// TFGOPHER_DISABLE lists routes and passes to leave out, and TFGOPHER_DEBUG=1 prints
// the graph after each pass and why each route was passed over.
package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// An Executable is a function with all that is kept to run it. It is safe for concurrent use.
type Executable struct {
	*engine.Concrete
	written  func() []bool
	lock     func() engine.VariableLock
	readOnly func() bool
	borrowed bool // the function and its captures are another's
	closed   atomic.Bool
	planning sync.Once
	plan     *plan

	inference atomic.Pointer[Inference]
}

// New returns the executable of a function, and takes over its captures.
func New(c *engine.Concrete) *Executable {
	e := &Executable{Concrete: c, written: sync.OnceValue(c.WrittenArgs)}
	e.lock, e.readOnly = sync.OnceValue(e.newLock), sync.OnceValue(e.isReadOnly)
	return e
}

// WithCaptures returns the function with other tensors in place of its captures, which it only borrows.
func (e *Executable) WithCaptures(captures []*engine.Tensor) *Executable {
	rebound := New(e.Concrete.WithCaptures(captures))
	rebound.borrowed = true
	return rebound
}

// Close frees the function's kernels and drops its captures. Running calls finish.
func (e *Executable) Close() {
	if e == nil || e.closed.Swap(true) {
		return
	}
	if e.planning.Do(func() {}); e.plan != nil {
		e.plan.close()
	}
	if !e.borrowed {
		engine.CloseAll(e.Captures())
	}
}

func errClosed() error { return base.Errorf(base.FailedPrecondition, "the function is closed") }

// Check says whether the function can be called on these inputs.
func (e *Executable) Check(inputs []*engine.Tensor) error {
	if e.closed.Load() {
		return errClosed()
	}
	return e.Concrete.Check(inputs)
}

// VariableLock returns the lock of the variables that the function captures.
func (e *Executable) VariableLock() engine.VariableLock { return e.lock() }

// LocksItself reports whether [Executable.Call] takes that lock, as it does for a function that
// writes no variable and cannot wait for another call. For any other, the caller decides.
func (e *Executable) LocksItself() bool { return e.readOnly() }

func (e *Executable) isReadOnly() bool {
	for op := range e.Ops {
		if def, _ := engine.OpDef(op); opinfo.HasState(def) && opinfo.Of(op).Effect == opinfo.Writes && !opinfo.Of(op).NeverWaits {
			return false
		}
	}
	return !e.ChangesState() || !slices.Contains(e.written(), true)
}

func (e *Executable) newLock() engine.VariableLock {
	var read, written []*engine.Variable
	for i, capture := range e.Captures() {
		if e.written()[e.InputCount()+i] {
			written = append(written, capture.Variable())
		} else {
			read = append(read, capture.Variable())
		}
	}
	return engine.NewVariableLock(read, written)
}

// Call runs the function: natively, unless its ops must be seen one by one by a
// trace or a tape. The results outlive the context of s.
func (e *Executable) Call(s *engine.Scope, inputs []*engine.Tensor) ([]*engine.Tensor, error) {
	if err := e.Check(inputs); err != nil {
		return nil, err
	}
	if s = engine.ScopeOf(s, inputs); s.Err() != nil {
		return nil, s.Err()
	}
	args := slices.Concat(inputs, e.Captures())
	if !s.Tracing() && e.LocksItself() {
		defer e.VariableLock().RLock().Unlock()
	}
	switch {
	case engine.AnyFree(inputs):
		return nil, base.Errorf(base.InvalidArgument, "a function cannot be called on a model's symbolic tensors: call it in a layer")
	case s.Tracing() && e.XLA() && !s.Taping() && !usesHostBound(e.Concrete):
		return e.CallOp(s, args).Run()
	case s.Tracing() || s.Taping() || e.MayAbortOn(inputs) || s.TimesOpsOf(e.Concrete):
		return e.runOpByOp(s, args)
	}
	outputs, err := e.runNatively(call{scope: s, args: args})
	if err == nil {
		return outputs, nil
	}
	if _, emptyBatch := graphguards.RefusedWindow(err); emptyBatch && !e.ChangesState() && e.Opaque() == nil {
		return e.runOpByOp(s, args)
	}
	return nil, e.explain(err, call{scope: s, args: args})
}

// CallSteps calls a function that has no results, and whose first input is an int32 scalar,
// with that input going from its value down to 1. That is Keras's steps per execution: a light
// function makes all those calls in one crossing of cgo. The scope must have no trace and no tape.
func (e *Executable) CallSteps(s *engine.Scope, inputs []*engine.Tensor) error {
	if err := e.Check(inputs); err != nil {
		return err
	}
	if e.MayAbortOn(inputs) || s.TimesOpsOf(e.Concrete) {
		_, err := call{args: inputs, steps: true}.each(func(inputs []*engine.Tensor) ([]*engine.Tensor, error) { return e.Call(s, inputs) })
		return err
	}
	steps := call{scope: s, args: slices.Concat(inputs, e.Captures()), steps: true}
	if _, err := e.runNatively(steps); err != nil {
		return e.explain(err, steps)
	}
	return nil
}

func (e *Executable) runOpByOp(s *engine.Scope, args []*engine.Tensor) ([]*engine.Tensor, error) {
	outputs, err := e.Replay(s, args)
	for _, output := range outputs {
		output.DropContext()
	}
	return outputs, err
}

// planned returns nil if the function was closed before its first call.
func (e *Executable) planned() *plan {
	e.planning.Do(func() {
		e.plan = newPlan(e.Concrete)
		e.plan.inference = e.inference.Load()
	})
	return e.plan
}

func (e *Executable) runNatively(c call) ([]*engine.Tensor, error) {
	if err := engine.HoldAll(c.args); err != nil {
		return nil, err
	}
	defer engine.ReleaseAll(c.args)
	if e.planned() == nil {
		return nil, errClosed()
	}
	outputs, err := e.plan.run(c)
	written := e.written()
	engine.NoteCall(c.args, outputs, func(i int) bool { return written[i] })
	return outputs, err
}
