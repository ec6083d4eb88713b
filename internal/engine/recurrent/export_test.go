package recurrent

import "github.com/tfgopher/tfgopher/internal/engine"

// WithLanes returns the layer in the widest form that has at most so many floats in a vector.
func (l *Layer) WithLanes(lanes int) *Layer {
	narrowed := *l
	narrowed.lanes = lanes
	return &narrowed
}

// BothPasses returns the error of each pass under a ticket. Kept is that of an earlier forward pass.
func (l *Layer) BothPasses(ticket *engine.Tensor, in Operands, kept *engine.Tensor) []error {
	b := builder{ticket: ticket}
	return []error{engine.FirstError(b.forward(l, in, false)), engine.FirstError(b.backward(l, in, kept, in.State, true))}
}
