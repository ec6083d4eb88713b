package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// resolveAxes counts negative axes from the end of an input, whose rank it pins.
func (b *Builder) resolveAxes(input int, axes []int) []int {
	if b.RankAtLeast(input, 0); b.err != nil {
		return nil
	}
	shape := b.made.Inputs[input].Shape
	b.Rank(input, len(shape))
	var resolved []int
	for _, axis := range axes {
		if axis < 0 {
			axis += len(shape)
		}
		if axis < 0 || axis >= len(shape) || slices.Contains(resolved, axis) {
			b.fail(invalid("want distinct axes of shape %v, got %v", shape, axes))
			return nil
		}
		resolved = append(resolved, axis)
	}
	if len(resolved) == 0 {
		b.fail(invalid("want at least one axis"))
	}
	return resolved
}

func keepingDims(axes []int) []int { return append(slices.Clip(axes), tf.KeepDims) }

// sizesOf returns the sizes of x along the axes: an int where it is known, and else a tensor.
func sizesOf(x *tf.Tensor, axes ...int) (sizes []tf.Operand) {
	for _, axis := range axes {
		if size := x.Shape().Dim(axis); size != tf.Unknown {
			sizes = append(sizes, size)
		} else {
			sizes = append(sizes, x.DynamicDim(axis))
		}
	}
	return sizes
}

// reshapeLeading gives y the first sizes of another tensor, and then the known
// ones. While at most one is unknown, that takes no ops to work out the shape.
func reshapeLeading(y, like *tf.Tensor, leading int, known ...int) *tf.Tensor {
	if like.Err() != nil {
		return like
	}
	shape := slices.Concat(like.Shape()[:leading], known)
	if free := slices.Index(shape, tf.Unknown); free < 0 || shape[free+1:].Known() && !slices.Contains(shape, 0) {
		return y.Reshape(shape...)
	}
	sizes := sizesOf(like, xslices.Range(0, leading)...)
	for _, size := range known {
		sizes = append(sizes, size)
	}
	return y.ReshapeTo(tf.ShapeOf(sizes...))
}
