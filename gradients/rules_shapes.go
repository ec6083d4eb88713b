package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Rules use what is known of shapes while tracing, and add ops only for the rest.

// staticInts returns the values of an integer tensor, if they are known now.
func staticInts(t *tf.Tensor) ([]int, bool) {
	return (*engine.Tensor)(t).Ints()
}

// staticAxes returns the axes of x that a tensor names, counted from the front
// and sorted, if they and the rank of x are known now.
func staticAxes(axes, x *tf.Tensor) ([]int, bool) {
	values, ok := staticInts(axes)
	if !ok || x.Rank() < 0 {
		return nil, false
	}
	for i, axis := range values {
		if axis < 0 {
			values[i] += x.Rank()
		}
	}
	slices.Sort(values)
	return slices.Compact(values), true
}

// failNotStatic fails a rule that cannot leave something until the trace runs.
func (b *Backward) failNotStatic(what string) tensors {
	return b.Fail("%s must be known while tracing; use constants, or EnsureShape", what)
}

// dimOf is the size of an axis: an int if it is known now, or a tensor.
func dimOf(x *tf.Tensor, axis int) tf.Operand {
	if size := x.Shape().Dim(axis); size != tf.Unknown {
		return size
	}
	return x.DynamicDim(axis)
}

// dimsOf is dimOf for each of the axes.
func dimsOf(x *tf.Tensor, axes []int) []tf.Operand {
	return xslices.Map(axes, func(axis int) tf.Operand { return dimOf(x, axis) })
}

// rowShape is the shape of x without its first axis.
func rowShape(x *tf.Tensor) *tf.Tensor {
	if shape := x.Shape(); len(shape) > 0 && shape[1:].Known() {
		return int32s(shape[1:]...)
	}
	return x.DynamicShape().Slice(tf.From(1))
}

// reshapeLike gives g, which has as many elements as x, the shape of x.
func reshapeLike(g, x *tf.Tensor) *tf.Tensor {
	shape := x.Shape()
	first := slices.Index(shape, tf.Unknown)
	if shape == nil || first >= 0 && (slices.Contains(shape[first+1:], tf.Unknown) || slices.Contains(shape, 0)) {
		return op.Reshape(g, x.DynamicShape())
	}
	if slices.Equal(g.Shape(), shape) && g.Rank() >= 0 {
		return g
	}
	return op.Reshape(g, int32s(shape...))
}

// broadcastLike repeats g up to the shape of x.
func broadcastLike(g, x *tf.Tensor) *tf.Tensor {
	if shape := x.Shape(); shape.Known() && g.Shape().Equal(shape) {
		return g
	}
	return op.BroadcastTo(g, x.DynamicShape())
}

// unbroadcast sums g down to input i, for an op that broadcasts all its inputs.
func (b *Backward) unbroadcast(g *tf.Tensor, i int) *tf.Tensor {
	x := b.Input(i)
	var others []tf.Shape
	for _, input := range b.Inputs() {
		if (*engine.Tensor)(input).ID() != (*engine.Tensor)(x).ID() {
			others = append(others, input.Shape())
		}
	}
	return sumTo(g, x, others...)
}

// sumTo sums g down to the shape of x, which was broadcast against others.
func sumTo(g, x *tf.Tensor, others ...tf.Shape) *tf.Tensor {
	axes, ok := repeatedAxes(x.Shape(), others)
	switch {
	case x.Rank() == 0 && g.Rank() != 0:
		return g.Sum()
	case !ok:
		shape := x.DynamicShape()
		dynamic, _ := op.BroadcastGradientArgs(shape, g.DynamicShape())
		return op.Reshape(op.Sum(g, dynamic), shape)
	case len(axes) == 0:
		return g
	case len(axes) == g.Rank()-x.Rank():
		return op.Sum(g, int32s(axes...))
	case g.Rank() == x.Rank():
		return op.Sum(g, int32s(axes...), op.SumKeepDims(true))
	}
	return reshapeLike(op.Sum(g, int32s(axes...)), x)
}

// repeatedAxes lists the axes of the broadcast shape along which x is missing
// or repeated. It fails if that depends on a size that is not known: such a
// size may turn out to be 1, even beside another unknown one.
func repeatedAxes(x tf.Shape, others []tf.Shape) (axes []int, ok bool) {
	rank := len(x)
	for _, other := range others {
		if other == nil || x == nil && len(other) > 0 {
			return nil, false
		}
		rank = max(rank, len(other))
	}
	for axis := range rank {
		fromEnd := rank - axis
		stretches := slices.ContainsFunc(others, func(other tf.Shape) bool {
			return fromEnd <= len(other) && other[len(other)-fromEnd] != 1
		})
		switch {
		case fromEnd > len(x), stretches && x[len(x)-fromEnd] == 1:
			axes = append(axes, axis)
		case stretches && x[len(x)-fromEnd] == tf.Unknown:
			return nil, false
		}
	}
	return axes, true
}

// zeroIfEmpty is for the kernels that leave their result uninitialized when the
// tensor that they sum over is empty.
func zeroIfEmpty(summed, result *tf.Tensor) *tf.Tensor {
	if shape := summed.Shape(); shape.Known() && shape.Size() > 0 {
		return result
	}
	return op.MulNoNan(result, summed.DynamicSize().Greater(0).Cast(result.DType()))
}
