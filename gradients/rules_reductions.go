package gradients

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var reductionRules = ruleSet{
	"Sum":                 func(b *Backward) tensors { return tensors{broadcastLike(b.unreduce(b.Grad(0)), b.Input(0))} },
	"Mean":                meanGrad,
	"Max":                 extremeGrad,
	"Min":                 extremeGrad,
	"Prod":                prodGrad,
	"EuclideanNorm":       euclideanNormGrad,
	"L2Loss":              slope(func(x, _ *tf.Tensor) *tf.Tensor { return x }),
	"Cumsum":              func(b *Backward) tensors { return tensors{b.cumsumBack(b.Grad(0))} },
	"Cumprod":             cumprodGrad,
	"CumulativeLogsumexp": cumulativeLogsumexpGrad,
	"ApproxTopK":          approxTopKGrad,
	"TopKV2":              topKGrad,
	"NthElement":          nthElementGrad,
}

// unreduce makes y, which has the shape of a reduction's output, broadcast
// against the reduction's input.
func (b *Backward) unreduce(y *tf.Tensor) *tf.Tensor {
	if b.Bool("keep_dims") || y.Rank() == 0 {
		return y
	}
	x := b.Input(0)
	axes, ok := staticAxes(b.Input(1), x)
	if !ok {
		return op.Reshape(y, keptShape(x.DynamicShape(), b.Input(1)))
	}
	// Broadcasting supplies the leading axes by itself.
	leading := 0
	for i, axis := range axes {
		if axis == i {
			leading++
		} else {
			y = y.ExpandDims(axis - leading)
		}
	}
	return y
}

// keptShape is shape with ones at the given axes.
func keptShape(shape, axes *tf.Tensor) *tf.Tensor {
	at := op.FloorMod(axes.Cast(shape.DType()).Reshape(-1, 1), shape.DynamicSize().Cast(shape.DType()))
	return op.TensorScatterUpdate(shape, at, at.Reshape(-1).OnesLike())
}

func meanGrad(b *Backward) tensors {
	g, x := b.Grad(0), b.Input(0)
	wide := g.DType()
	if wide == tf.Float16 {
		wide = tf.Float32 // the count may be past float16's range
	}
	share := b.unreduce(g).Cast(wide).Div(b.reducedCount().Cast(wide)).Cast(g.DType())
	return tensors{broadcastLike(share, x)}
}

// reducedCount is how many elements go into each output of a reduction.
func (b *Backward) reducedCount() *tf.Tensor {
	x := b.Input(0)
	axes, ok := staticAxes(b.Input(1), x)
	if !ok {
		return x.DynamicSize().FloorDiv(b.Output(0).DynamicSize().Maximum(1))
	}
	if len(axes) == x.Rank() {
		return x.DynamicSize()
	}
	return tf.ShapeOf(dimsOf(x, axes)...).Prod()
}

// extremeGrad shares the gradient equally among ties.
func extremeGrad(b *Backward) tensors {
	g := b.Grad(0)
	chosen := b.Input(0).Equal(b.unreduce(b.Output(0))).Cast(g.DType())
	ties := op.Sum(chosen, b.Input(1), op.SumKeepDims(true))
	return tensors{chosen.Mul(b.unreduce(g).Div(ties))}
}

// prodGrad multiplies all the other elements rather than dividing by one, which
// may be zero.
func prodGrad(b *Backward) tensors {
	x := conj(b.Input(0))
	axes, ok := staticAxes(b.Input(1), x)
	if !ok {
		return b.failNotStatic("the axes and the rank")
	}
	g := b.unreduce(b.Grad(0))
	for _, axis := range axes {
		before := op.Cumprod(x, int32Scalar(axis), op.CumprodExclusive(true))
		after := op.Cumprod(x, int32Scalar(axis), op.CumprodExclusive(true), op.CumprodReverse(true))
		g = g.Mul(before.Mul(after))
		x = x.Prod(axis, tf.KeepDims)
	}
	return tensors{g}
}

func euclideanNormGrad(b *Backward) tensors {
	return tensors{b.Input(0).Mul(b.unreduce(b.Grad(0).Div(b.Output(0))))}
}

// cumsumBack sums g in the direction opposite to this cumulative op's.
func (b *Backward) cumsumBack(g *tf.Tensor) *tf.Tensor {
	return op.Cumsum(g, b.Input(1), op.CumsumExclusive(b.Bool("exclusive")), op.CumsumReverse(!b.Bool("reverse")))
}

// cumprodGrad gives a zero element no gradient, as Python does.
func cumprodGrad(b *Backward) tensors {
	return tensors{b.cumsumBack(b.Grad(0).Mul(conj(b.Output(0)))).DivNoNaN(conj(b.Input(0)))}
}

// cumulativeLogsumexpGrad sums in log space, so the positive and the negative
// part of the gradient go separately.
func cumulativeLogsumexpGrad(b *Backward) tensors {
	x, y := b.Input(0), b.Output(0)
	lowest := -math.MaxFloat32
	if x.DType() == tf.Float16 {
		lowest = -65504
	}
	part := func(g *tf.Tensor) *tf.Tensor {
		logs := op.SelectV2(g.Greater(0), logOrZero(g).Sub(y), g.ZerosLike().Add(lowest))
		sums := op.CumulativeLogsumexp(logs, b.Input(1),
			op.CumulativeLogsumexpExclusive(b.Bool("exclusive")), op.CumulativeLogsumexpReverse(!b.Bool("reverse")))
		return sums.Add(x).Exp()
	}
	return tensors{part(b.Grad(0)).Sub(part(b.Grad(0).Neg()))}
}

func topKGrad(b *Backward) tensors {
	x := b.Input(0)
	if x.Rank() < 0 {
		return b.failNotStatic("the rank")
	}
	return tensors{ungather(b.Grad(0), x, b.Output(1), x.Rank()-1, x.Rank()-1)}
}

func approxTopKGrad(b *Backward) tensors {
	x, axis := b.Input(0), b.Int("reduction_dimension")
	if x.Rank() < 0 {
		return b.failNotStatic("the rank")
	}
	last := func(t *tf.Tensor) *tf.Tensor { return t.MoveAxis(axis, -1) }
	return tensors{ungather(last(b.Grad(0)), last(x), last(b.Output(1)), x.Rank()-1, x.Rank()-1).MoveAxis(-1, axis)}
}

func nthElementGrad(b *Backward) tensors {
	g := b.Grad(0)
	chosen := b.Input(0).Equal(b.Output(0).ExpandDims(-1)).Cast(g.DType())
	return tensors{chosen.Mul(g.Div(chosen.Sum(-1)).ExpandDims(-1))}
}
