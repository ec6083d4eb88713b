package engine

import (
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// maxHoistedBytes is the largest variable from which results are kept between calls.
const maxHoistedBytes = 4 << 20

// A hoisting splits a function that changes nothing. What it computes from variables
// and captured constants alone, such as a kernel with a batch normalization folded in, is computed again
// only when one of them has been written.
type hoisting struct {
	prepare *Concrete
	handles []*Tensor // the inputs of prepare
	rest    *Concrete // takes some of the function's arguments, then the results of prepare
	passed  []int     // those arguments

	mu       sync.RWMutex
	prepared []*Tensor
	writes   uint64 // of the variables, before prepare ran
	closed   bool
}

// newHoisting returns nil if there is nothing to hoist.
func newHoisting(c *Concrete, args []*Tensor) *hoisting {
	inputs := len(c.args) - len(c.bound)
	eligible := func(t *Tensor) bool {
		spec := t.Variable().Spec()
		return t.IsLargeConstant() || spec.Shape.Known() && spec.DType.Size() > 0 && spec.Shape.Size()*spec.DType.Size() <= maxHoistedBytes
	}
	if !slices.ContainsFunc(c.bound, eligible) {
		return nil
	}
	whole, err := c.retrace(args, c.replay) // inlines its calls
	if err == nil {
		inlined := whole
		whole, err = inlined.retrace(args, func(s *Scope, args []*Tensor) ([]*Tensor, error) { return inlined.Fold(s, args, false) })
	}
	if err != nil || len(whole.bound) > 0 {
		return nil // the function's own call reports whatever is wrong
	}

	h, fixed := &hoisting{}, map[*value]bool{}
	var params []*Tensor
	for i, handle := range c.bound {
		if param := whole.args[inputs+i]; eligible(handle) {
			h.handles, params, fixed[param.v] = append(h.handles, handle), append(params, param), true
		}
	}
	var early, late []*Node
	for _, n := range whole.nodes {
		varies := slices.ContainsFunc(n.Inputs, func(t *Tensor) bool { return !fixed[t.v] && !t.isConstant() })
		if varies || n.Op != "ReadVariableOp" && (!n.isArithmetic() || grows(n)) {
			late = append(late, n)
			continue
		}
		early = append(early, n)
		for _, output := range n.Outputs {
			fixed[output.v] = true
		}
	}

	h.rest = newConcrete("rest", nil, late, whole.outputs)
	needed, isNeeded := h.rest.free(), map[*value]bool{}
	for _, t := range needed {
		isNeeded[t.v] = true
	}
	for i, arg := range whole.args {
		if i < inputs || isNeeded[arg.v] {
			h.passed = append(h.passed, i)
			delete(isNeeded, arg.v)
		}
	}
	needed = slices.DeleteFunc(needed, func(t *Tensor) bool { return !isNeeded[t.v] })
	h.rest.args = slices.Concat(xslices.Pick(whole.args, h.passed), needed)
	h.prepare = newConcrete("prepare", params, early, needed)
	return h
}

// isArithmetic reports whether the node's results depend on its inputs alone, and it calls nothing.
func (n *Node) isArithmetic() bool {
	return n.op != nil && !n.op.def.IsStateful && len(n.Inputs) > 0 && len(n.Callees()) == 0
}

// retrace traces a body that takes the function's inputs, and then its captures, which are like those in args.
func (c *Concrete) retrace(args []*Tensor, body Body) (*Concrete, error) {
	return traceValues(c.name, c.params(args), body)
}

// params returns new values for the inputs that the function declares, and for the captures in args.
func (c *Concrete) params(args []*Tensor) []*value {
	values := xslices.Map(args, like)
	for i, arg := range c.args[:len(c.args)-len(c.bound)] {
		values[i].shape = arg.Shape()
	}
	return values
}

// countWrites returns a number that grows with each write to the variables, and false if that cannot be told.
func (h *hoisting) countWrites() (writes uint64, known bool) {
	for _, handle := range h.handles {
		v := handle.v.variable
		if v == nil {
			continue // a constant
		}
		if v.aliased.Load() {
			return 0, false
		}
		writes += v.writes.Load()
	}
	return writes, true
}

// run is runNatively, for variables that have had so many writes.
func (h *hoisting) run(s *Scope, args []*Tensor, writes uint64) ([]*Tensor, error) {
	h.mu.RLock()
	for h.prepared == nil || h.writes < writes {
		h.mu.RUnlock()
		if err := h.refresh(writes); err != nil {
			return nil, err
		}
		h.mu.RLock()
	}
	all := make([]*Tensor, 0, len(h.rest.args))
	for _, i := range h.passed {
		all = append(all, args[i])
	}
	all = append(all, h.prepared...)
	err := holdAll(all)
	h.mu.RUnlock()
	if err != nil {
		return nil, err
	}
	defer releaseAll(all)
	return h.rest.runHeld(s, all, false)
}

func (h *hoisting) refresh(writes uint64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return errFunctionClosed()
	case h.prepared != nil && h.writes >= writes:
		return nil
	}
	results, err := h.prepare.replay(nil, h.handles)
	if err != nil {
		return err
	}
	defer CloseAll(results)
	prepared, err := xslices.TryMap(results, inNativeMemory)
	if err == nil {
		CloseAll(h.prepared)
		h.prepared, h.writes = append([]*Tensor{}, prepared...), writes
	}
	return err
}

// inNativeMemory returns a tensor of the same values that calls need not copy.
func inNativeMemory(t *Tensor) (*Tensor, error) {
	if t.v.native != nil {
		return t.Detach(), nil
	}
	handle, err := t.newHandle()
	if err != nil {
		return nil, err
	}
	return &Tensor{v: newNative(handle, t.DType(), t.Shape(), len(t.v.data))}, nil
}

func (t *Tensor) newHandle() (libtf.Handle, error) {
	host, err := t.Host()
	if err != nil {
		return libtf.Handle{}, err
	}
	defer host.Delete()
	return libtf.NewHandle(host)
}

func (h *hoisting) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	CloseAll(h.prepared)
	h.prepared, h.closed = nil, true
	h.rest.Close()
}

// noteCall records what a native call may have done to the variables among its inputs.
// A resource or variant among its outputs may be another way to reach them.
func noteCall(inputs, outputs []*Tensor, writes bool) {
	aliases := slices.ContainsFunc(outputs, func(t *Tensor) bool { return t.v.dtype == Resource || t.v.dtype == Variant })
	if !writes && !aliases {
		return
	}
	for _, input := range inputs {
		if v := input.v.variable; v != nil {
			if v.writes.Add(1); aliases {
				v.aliased.Store(true)
			}
		}
	}
}
