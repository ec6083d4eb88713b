package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// unwrapped follows a tensor back through the ops that only pass it on.
func unwrapped(t *engine.Tensor) *engine.Tensor {
	for {
		n, index := t.Producer()
		if n == nil || n.Payload == (loopVariable{}) || n.Op != "Identity" && n.Op != "IdentityN" && n.Op != "EnsureShape" {
			return t
		}
		t = n.Inputs[index]
	}
}

func same(a, b *engine.Tensor) bool { return unwrapped(a).ID() == unwrapped(b).ID() }

// madeBy returns the inputs of the node that makes t, if its op is one of these, and otherwise nil.
func madeBy(t *engine.Tensor, ops ...string) []*engine.Tensor {
	if n, _ := unwrapped(t).Producer(); n != nil && slices.Contains(ops, n.Op) {
		return n.Inputs
	}
	return nil
}

// eitherOrder reports whether two operands, which may be nil, fit in one of their orders.
func eitherOrder(operands []*engine.Tensor, fit func(a, b *engine.Tensor) bool) bool {
	return len(operands) == 2 && (fit(operands[0], operands[1]) || fit(operands[1], operands[0]))
}

// staticInts returns the integers of a tensor that no loop variable affects, if they are known.
func staticInts(t *engine.Tensor) []int {
	if static := t.Static(); static != nil {
		values, _ := static.Ints()
		return values
	}
	return nil
}

func isInt(t *engine.Tensor, value int) bool { return slices.Equal(staticInts(t), []int{value}) }

// isFilledWith reports whether every element of a float32 tensor is that number.
func isFilledWith(t *engine.Tensor, value float32) bool {
	if t = unwrapped(t); t.DType() != engine.Float32 {
		return false
	}
	if t.IsSymbolic() {
		fill := madeBy(t, "Fill")
		return fill != nil && isFilledWith(fill[1], value) || value == 0 && madeBy(t, "ZerosLike") != nil || value == 1 && madeBy(t, "OnesLike") != nil
	}
	filled := false
	err := t.View(func(data []byte) {
		filled = slices.Equal(data, slices.Repeat(base.AsBytes([]float32{value}), t.Shape().Size()))
	})
	return err == nil && filled
}

// A size is a number that is known, or is that of an axis, or is in a scalar.
// Two that are equal as Go values are equal in every call.
type size struct {
	known int
	of    engine.ID
	axis  int
}

const inScalar = -1

func sizeOfAxis(t *engine.Tensor, axis int) size {
	if known := t.Shape().Dim(axis); known >= 0 {
		return size{known: known}
	}
	t = unwrapped(t)
	n, _ := t.Producer()
	switch {
	case n == nil || n.Payload == (loopVariable{}):
	case n.Op == "ReverseV2" || n.Op == "OnesLike":
		return sizeOfAxis(n.Inputs[0], axis)
	case n.Op == "Transpose" && axis < len(staticInts(n.Inputs[1])):
		return sizeOfAxis(n.Inputs[0], staticInts(n.Inputs[1])[axis])
	case n.Op == "Reshape" || n.Op == "BroadcastTo":
		if s, ok := sizeInVector(n.Inputs[1], axis); ok && s.known >= 0 && s.axis != inScalar { // those may be -1
			return s
		}
	}
	return size{of: t.ID(), axis: axis}
}

func sizeInScalar(t *engine.Tensor) size {
	if known := staticInts(t); len(known) == 1 {
		return size{known: known[0]}
	}
	t = unwrapped(t)
	n, _ := t.Producer()
	picks := n != nil && (n.Op == "GatherV2" || n.Op == "StridedSlice" && n.Int("shrink_axis_mask") == 1 && n.Int("begin_mask") == 0)
	if picks && t.Shape().Rank() == 0 && n.Inputs[0].Shape().Rank() == 1 {
		if index := staticInts(n.Inputs[1]); len(index) == 1 && index[0] >= 0 {
			if s, ok := sizeInVector(n.Inputs[0], index[0]); ok {
				return s
			}
		}
	}
	return size{of: t.ID(), axis: inScalar}
}

func sizeInVector(vector *engine.Tensor, index int) (size, bool) {
	if of := madeBy(vector, "Shape"); of != nil && index < of[0].Shape().Rank() {
		return sizeOfAxis(of[0], index), true
	}
	if scalars := madeBy(vector, "Pack"); index < len(scalars) {
		return sizeInScalar(scalars[index]), true
	}
	return size{}, false
}
