package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// StackedRNNCells is a [Cell] made of others, of which each takes the output of the
// one before. Its state is theirs, in order.
type StackedRNNCells struct {
	Base
	Cells []Layer `keras:"cells,required"` // each must be a [Cell]
}

// StateSizes implements [Cell].
func (l *StackedRNNCells) StateSizes() (sizes []int) {
	for _, layer := range l.Cells {
		if cell, ok := layer.(Cell); ok && !isNil(layer) {
			sizes = append(sizes, cell.StateSizes()...)
		}
	}
	return sizes
}

// OutputSize implements [Cell].
func (l *StackedRNNCells) OutputSize() (size int) {
	for _, layer := range l.Cells {
		if cell, ok := layer.(Cell); ok && !isNil(layer) {
			size = cell.OutputSize()
		}
	}
	return size
}

// Build implements [Layer].
func (l *StackedRNNCells) Build(b *Builder) error {
	if len(l.Cells) == 0 {
		return invalid("want at least one cell")
	}
	if err := b.cellInputs(l); err != nil {
		return err
	}
	b.Sublayers("cells", l.Cells...)
	x := b.Inputs()[0]
	for _, cell := range l.Cells {
		shapes, err := stateShapes(cell)
		if err != nil {
			return err
		}
		if _, err := build(cell, b.policy, cellInputs(x, b.DType(), shapes), nil); err != nil {
			return err
		}
		x = tf.Spec{DType: b.DType(), Shape: tf.Shape{x.Shape[0], cell.(Cell).OutputSize()}}
	}
	return nil
}

// Call implements [Layer].
func (l *StackedRNNCells) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	results, rest := inputs[:1:1], inputs[1:]
	for _, cell := range l.Cells {
		count := len(cell.(Cell).StateSizes())
		outputs, err := c.ApplyWith(cell, nil, slices.Concat(results[:1], rest[:count])...)
		if err != nil {
			return nil, err
		}
		results[0], rest = outputs[0], rest[count:]
		results = append(results, outputs[1:]...)
	}
	return results, nil
}

// runSequence lets each cell finish the sequence before the next one starts.
func (l *StackedRNNCells) runSequence(c *Call, in sequence) (out sequenceResult, err error) {
	var state []*tf.Tensor
	for i, cell := range l.Cells {
		own, count := in, len(cell.(Cell).StateSizes())
		own.state, own.wantsOutputs = in.state[:count], in.wantsOutputs || i < len(l.Cells)-1
		if out, err = runCell(c, cell, own); err != nil {
			return out, err
		}
		in.x, in.state, state = out.outputs, in.state[count:], append(state, out.state...)
	}
	out.state = state
	return out, nil
}
