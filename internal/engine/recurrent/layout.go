package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// A layout says how a sequence with the steps first is made from a stored one. The kernels read
// that one in place, and what they give back is moved by ops that cancel those that follow.
type layout struct {
	stored            *engine.Tensor
	swapped, reversed bool
}

func layoutOf(x *engine.Tensor) layout {
	l := layout{stored: x}
	l.stored, l.reversed = reversal.undo(l.stored)
	l.stored, l.swapped = swap.undo(l.stored)
	return l
}

// A move is an op on a sequence that is its own inverse.
type move struct {
	op   string
	axes []int
}

var (
	swap     = move{"Transpose", []int{1, 0, 2}}
	reversal = move{"ReverseV2", []int{0}}
)

func (m move) is(op string, inputs []*engine.Tensor) bool {
	return op == m.op && slices.Equal(staticInts(inputs[1]), m.axes)
}

// undo returns what t was before the move, or else t and false.
func (m move) undo(t *engine.Tensor) (*engine.Tensor, bool) {
	if n, _ := unwrapped(t).Producer(); n != nil && m.is(n.Op, n.Inputs) {
		return n.Inputs[0], true
	}
	return t, false
}

func (b builder) move(m move, t *engine.Tensor) *engine.Tensor {
	if before, ok := m.undo(t); ok {
		return before
	}
	return b.op(m.op, t, engine.Int32s(m.axes...))
}

func (b builder) swapIf(swapped bool, t *engine.Tensor) *engine.Tensor {
	if !swapped {
		return t
	}
	return b.move(swap, t)
}

func (b builder) reverseIf(reversed bool, t *engine.Tensor) *engine.Tensor {
	if !reversed {
		return t
	}
	return b.move(reversal, t)
}

// shortcut returns the result of an op that only undoes the one before it, and otherwise nil.
func shortcut(op string, inputs []*engine.Tensor) *engine.Tensor {
	for _, m := range []move{swap, reversal} {
		if m.is(op, inputs) {
			if before, ok := m.undo(inputs[0]); ok {
				return before
			}
		}
	}
	return nil
}
