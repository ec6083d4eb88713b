package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// replaceLoop returns the final variables of a While as a kernel computes them, or nil if any is
// not shown to be a part of one recurrent layer.
func (f *fuser) replaceLoop(b builder, n *engine.Node, initial []*engine.Tensor) []*engine.Tensor {
	l := openLoop(b.scope, n, initial)
	if l == nil {
		return nil
	}
	for state := range l.vars {
		if c := l.findCell(state); c != nil {
			r := &replacement{builder: b, loop: l, cell: c, layer: Layer{Cell: c.kind, Units: c.units}, stacks: f.stacks}
			return r.finalVariables()
		}
	}
	return nil
}

type replacement struct {
	builder
	*loop
	*cell
	layer  Layer
	stacks map[engine.ID]*engine.Tensor

	in      Operands
	results []*engine.Tensor
}

func (r *replacement) finalVariables() []*engine.Tensor {
	// What the variables are decides the layer's settings, so they are made afterwards.
	makers := make([]func() *engine.Tensor, len(r.vars))
	for i := range makers {
		if makers[i] = r.explain(i); makers[i] == nil {
			return nil
		}
	}
	r.in = r.operands(r.builder, r.loop)
	r.results = r.forward(&r.layer, r.in, false)
	final := make([]*engine.Tensor, len(makers))
	for i, maker := range makers {
		final[i] = maker()
	}
	if engine.FirstError(final) != nil {
		return nil
	}
	return final
}

// explain returns a function that makes a variable's final value, or nil.
func (r *replacement) explain(i int) func() *engine.Tensor {
	switch v := r.vars[i]; {
	case !r.varies(v):
		return func() *engine.Tensor { return v }
	case r.isCounter(v):
		return func() *engine.Tensor { return r.count }
	case slices.Contains(r.states, i):
		return func() *engine.Tensor { return r.results[slices.Index(r.states, i)] }
	case v.DType() != engine.Variant:
		return r.explainLast(r.next[i])
	}
	set, reserved := madeBy(r.next[i], "TensorListSetItem"), madeBy(r.initial[i], "TensorListReserve")
	if set == nil || reserved == nil || !same(set[0], r.vars[i]) {
		return nil
	}
	if !r.varies(set[1]) && isInt(set[1], 0) && isInt(reserved[1], 1) { // Keras keeps only the last output so
		if last := r.explainLast(set[2]); last != nil {
			return func() *engine.Tensor { return r.listOf(r.op("ExpandDims", last(), engine.Int32Scalar(0))) }
		}
	}
	hidden, ok := r.outputKind(set[2])
	if !ok || !r.isCounter(set[1]) || sizeInScalar(reserved[1]) != sizeInScalar(r.count) || r.layer.Sequences && r.layer.Hidden != hidden {
		return nil
	}
	r.layer.Sequences, r.layer.Hidden = true, hidden
	return func() *engine.Tensor { return r.listOf(r.results[len(r.states)]) }
}

// outputKind reports whether t is the cell's output, and what it is in a hidden step.
func (r *replacement) outputKind(t *engine.Tensor) (Hidden, bool) {
	c := r.choiceOf(t)
	switch {
	case !same(c.shown, r.output) || !r.sharesMask(c):
		return 0, false
	case c.mask == nil || same(c.hidden, r.vars[r.states[0]]):
		return HiddenState, true
	case !r.varies(c.hidden):
		return HiddenZeros, r.isZeroOutput(c.hidden)
	}
	previous := r.variable(c.hidden)
	return HiddenPrevious, previous >= 0 && same(r.next[previous], t) && r.isZeroOutput(r.initial[previous])
}

func (r *replacement) isZeroOutput(t *engine.Tensor) bool {
	return isFilledWith(t, 0) && t.Shape().Equal(r.output.Shape())
}

// explainLast is explain for the value that a tensor has in the last iteration.
func (r *replacement) explainLast(t *engine.Tensor) func() *engine.Tensor {
	hidden, ok := r.outputKind(t)
	if !ok {
		return nil
	}
	r.layer.needsSteps = true
	return func() *engine.Tensor {
		h, steps := r.results[0], engine.Int32Scalar(0)
		var shown *engine.Tensor
		switch hidden {
		case HiddenState:
			return h
		case HiddenPrevious:
			shown = r.op("Any", r.in.Mask[0], steps)
		case HiddenZeros:
			shown = r.op("GatherV2", r.in.Mask[0], r.op("Sub", r.count, engine.Int32Scalar(1)), steps)
		}
		return r.op("Select", shown, h, r.op("ZerosLike", h))
	}
}

func (r *replacement) listOf(rows *engine.Tensor) *engine.Tensor {
	list := r.op("TensorListFromTensor", rows, engine.Int32s(rows.Shape().Dim(1), r.units))
	r.stacks[list.ID()] = rows
	return list
}
