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
func sizesOf(x *tf.Tensor, axes ...int) []tf.Operand {
	return xslices.Map(axes, func(axis int) tf.Operand { return sizeOf(x, axis) })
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
	return y.ReshapeTo(shapeAfter(like, leading, operands(known)...))
}

// flattenAxes makes one axis of those from start up to but without stop.
func flattenAxes(x *tf.Tensor, start, stop int) *tf.Tensor {
	switch {
	case x.Err() != nil || stop == start+1:
		return x
	case stop == start:
		return x.ExpandDims(start)
	}
	size := x.DynamicDim(start)
	for axis := start + 1; axis < stop; axis++ {
		size = size.Mul(x.DynamicDim(axis))
	}
	before, after := sizesOf(x, xslices.Range(0, start)...), sizesOf(x, xslices.Range(stop, x.Rank())...)
	return x.ReshapeTo(tf.ShapeOf(slices.Concat(before, []tf.Operand{size}, after)...))
}
