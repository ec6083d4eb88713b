package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Dot multiplies two inputs sample by sample, and sums along an axis of each.
// The output has the other axes of the first, and then those of the second.
type Dot struct {
	Base
	Axes      []int `keras:"axes,required,scalar"` // one for each input, or one for both
	Normalize bool  `keras:"normalize"`            // scale to length 1 first, which gives cosines

	axes [2]int
}

// Build implements [Layer].
func (l *Dot) Build(b *Builder) error {
	inputs := b.Inputs()
	if len(inputs) != 2 || len(l.Axes) < 1 || len(l.Axes) > 2 {
		return invalid("want 2 inputs and 1 or 2 Axes, got %d and %v", len(inputs), l.Axes)
	}
	var sizes [2]tf.Shape
	for i, input := range inputs {
		axes := b.resolveAxes(i, []int{l.Axes[i%len(l.Axes)]})
		if b.Err() != nil {
			return b.Err()
		}
		l.axes[i], sizes[i] = axes[0], tf.Shape{input.Shape[axes[0]]}
	}
	if slices.Contains(l.axes[:], 0) || !sizes[0].Compatible(sizes[1]) {
		return invalid("want axes of one size that are not the batch axis, got %v for shapes %v and %v", l.Axes, inputs[0].Shape, inputs[1].Shape)
	}
	return nil
}

// Call implements [Layer].
func (l *Dot) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	inputs = commonDType(c, inputs)
	outputSizes := sizesOf(inputs[0], 0)
	var matrices [2]*tf.Tensor
	for i, x := range inputs {
		if l.Normalize {
			x = unitLength(x, []int{l.axes[i]}, 1e-7)
		}
		x = x.MoveAxis(l.axes[i], -1)
		outputSizes = append(outputSizes, sizesOf(x, xslices.Range(1, x.Rank()-1)...)...)
		matrices[i] = flattenAxes(x, 1, x.Rank()-1)
	}
	if len(outputSizes) == 1 {
		return one(matrices[0].Mul(matrices[1]).Sum(-1))
	}
	return one(matMulTransposed(matrices[0], matrices[1]).ReshapeTo(tf.ShapeOf(outputSizes...)))
}

// matMulTransposed multiplies batches of matrices, each of b transposed.
func matMulTransposed(a, b *tf.Tensor) *tf.Tensor {
	return op.BatchMatMulV2(a, b, op.BatchMatMulV2AdjY(true))
}
