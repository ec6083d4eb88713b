package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// loopVariable is the payload of the Identity that stands for a variable that changes.
type loopVariable struct{}

// A loop is one iteration of a While, traced beside it. So whatever does not change from one iteration to
// the next, such as a slice of a weight, is a tensor that a kernel can take. The rest is pruned.
type loop struct {
	initial, vars, next []*engine.Tensor
	varying             map[engine.ID]bool
	count               *engine.Tensor // of its iterations
}

// openLoop returns nil unless the loop changes nothing and counts up from zero to a fixed number.
func openLoop(s *engine.Scope, n *engine.Node, initial []*engine.Tensor) *loop {
	body := calleeOf(n, "body")
	if n.ChangesState() || !hasTanh(body) {
		return nil
	}
	l := &loop{initial: initial, vars: slices.Clone(initial), varying: map[engine.ID]bool{}}
	for _, i := range changingVariables(body) {
		l.vars[i] = standIn(s, initial[i])
		l.varying[l.vars[i].ID()] = true
	}
	var err error
	if l.next, err = l.trace(s, body); err != nil {
		return nil
	}
	if holds, err := l.trace(s, calleeOf(n, "cond")); err != nil || !l.findCount(holds[0]) {
		return nil
	}
	return l
}

// standIn returns a tensor like t, of whose value shape inference knows nothing.
func standIn(s *engine.Scope, t *engine.Tensor) *engine.Tensor {
	if t.DType().IsInteger() {
		t = engine.Call{Op: "PlaceholderWithDefault", Scope: s, Inputs: []*engine.Tensor{t}, Attrs: []engine.Attr{{Name: "shape", Value: t.Shape()}}}.One()
	}
	return engine.Call{Op: "Identity", Scope: s, Inputs: []*engine.Tensor{t}, Payload: loopVariable{}}.One()
}

func (l *loop) trace(s *engine.Scope, c *engine.Concrete) ([]*engine.Tensor, error) {
	return c.ReplayWith(s, l.vars, func(n *engine.Node, inputs []*engine.Tensor) ([]*engine.Tensor, error) { return n.Rerun(s, inputs) })
}

// varies reports whether t may differ between iterations.
func (l *loop) varies(t *engine.Tensor) bool {
	varies, known := l.varying[t.ID()]
	if n, _ := t.Producer(); !known && n != nil {
		varies = slices.ContainsFunc(n.Inputs, l.varies)
		l.varying[t.ID()] = varies
	}
	return varies
}

// variable returns the position of a variable that changes, or -1 for any other tensor.
func (l *loop) variable(t *engine.Tensor) int {
	return slices.IndexFunc(l.vars, func(v *engine.Tensor) bool { return l.varies(v) && same(v, t) })
}

// isCounter reports whether t is the number of the iteration.
func (l *loop) isCounter(t *engine.Tensor) bool {
	i := l.variable(t)
	return i >= 0 && t.DType() == engine.Int32 && t.Shape().Rank() == 0 && isInt(l.initial[i], 0) &&
		eitherOrder(madeBy(l.next[i], "AddV2", "Add"), func(a, b *engine.Tensor) bool { return same(a, t) && !l.varies(b) && isInt(b, 1) })
}

// findCount reports whether a condition only compares counters with one fixed number.
func (l *loop) findCount(holds *engine.Tensor) bool {
	if both := madeBy(holds, "LogicalAnd"); both != nil {
		return l.findCount(both[0]) && l.findCount(both[1])
	}
	less := madeBy(holds, "Less")
	if less == nil || !l.isCounter(less[0]) || l.varies(less[1]) || less[1].Shape().Rank() != 0 {
		return false
	}
	if l.count == nil {
		l.count = less[1]
	}
	return sizeInScalar(less[1]) == sizeInScalar(l.count)
}

// sequenceOf returns the tensor of which t is this iteration's row, or nil.
func (l *loop) sequenceOf(t *engine.Tensor) *engine.Tensor {
	item := madeBy(t, "TensorListGetItem")
	if item == nil || l.varies(item[0]) || !l.isCounter(item[1]) {
		return nil
	}
	if list := madeBy(item[0], "TensorListFromTensor"); list != nil {
		return list[0]
	}
	return nil
}

// hasRowPerIteration reports whether the loop takes all rows of a sequence of matrices.
func (l *loop) hasRowPerIteration(sequence *engine.Tensor) bool {
	return sequence.Shape().Rank() == 3 && sizeOfAxis(sequence, 0) == sizeInScalar(l.count)
}

// A choice is a tensor that takes the rows of shown where this iteration's mask is true, and else those of hidden.
type choice struct{ mask, shown, hidden *engine.Tensor }

// choiceOf returns t as a choice. Its mask is a sequence, and is nil if t is simply shown.
func (l *loop) choiceOf(t *engine.Tensor) choice {
	operands := madeBy(t, "Select", "SelectV2")
	if operands == nil {
		return choice{shown: t}
	}
	rows, rank := operands[0], 3 // that the mask must have
	if tile := madeBy(rows, "Tile"); tile != nil && !l.varies(tile[1]) && len(staticInts(tile[1])) == 2 && staticInts(tile[1])[0] == 1 {
		rows = tile[0]
	} else if madeBy(t, "Select") != nil {
		rank = 2
	}
	mask := l.sequenceOf(rows)
	if mask == nil || mask.Shape().Rank() != rank || rank == 3 && mask.Shape()[2] != 1 {
		return choice{shown: t}
	}
	return choice{mask, operands[1], operands[2]}
}
