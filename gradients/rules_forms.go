package gradients

import (
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The forms that many rules share. Throughout the rules, g is the gradient of an
// op's output, and the gradient of a complex value is taken as TensorFlow takes
// it: g times the conjugate of the derivative.

type tensors = []*tf.Tensor

// partial computes the gradient of one input.
type partial = func() *tf.Tensor

// each computes those partials that are needed. A nil partial has no gradient.
func (b *Backward) each(partials ...partial) tensors {
	result := make(tensors, len(partials))
	for i, compute := range partials {
		if compute != nil && b.Needs(i) {
			result[i] = compute()
		}
	}
	return result
}

// given is the partial whose value is already there.
func given(t *tf.Tensor) partial { return func() *tf.Tensor { return t } }

// passOn is the rule of an op that hands on its first input.
func passOn(b *Backward) tensors { return tensors{b.Grad(0)} }

// unary is the rule of y = f(x, ...), where only x has a gradient.
func unary(dx func(g, x, y *tf.Tensor) *tf.Tensor) Rule {
	return func(b *Backward) tensors {
		return b.each(func() *tf.Tensor { return dx(b.Grad(0), b.Input(0), b.Output(0)) })
	}
}

// slope is the rule of an elementwise y = f(x) with the given derivative.
func slope(derivative func(x, y *tf.Tensor) *tf.Tensor) Rule {
	return unary(func(g, x, y *tf.Tensor) *tf.Tensor { return g.Mul(derivative(conj(x), conj(y))) })
}

// adjoint is the rule of an op that is linear in its first input, and whose
// transpose is the named op with the same attributes and other inputs.
func adjoint(opType string) Rule {
	return func(b *Backward) tensors {
		return b.each(func() *tf.Tensor { return b.run(opType, append(tensors{b.Grad(0)}, b.Inputs()[1:]...)...) })
	}
}

// binaryPartial is one gradient of z = f(x, y), in the shape of z.
type binaryPartial func(g, x, y, z *tf.Tensor) *tf.Tensor

// binary is the rule of an elementwise z = f(x, y) that broadcasts.
func binary(dx, dy binaryPartial) Rule {
	return func(b *Backward) tensors {
		result := make(tensors, 2)
		x, y := b.Input(0), b.Input(1)
		for i, d := range []binaryPartial{dx, dy} {
			if d != nil && b.Needs(i) {
				result[i] = b.unbroadcast(d(b.Grad(0), x, y, b.Output(0)), i)
			}
		}
		return result
	}
}

// run is [Backward.like] for an op with one output.
func (b *Backward) run(opType string, inputs ...*tf.Tensor) *tf.Tensor {
	return b.like(opType, inputs...)[0]
}

// gradsOfOutputs returns the gradient of every output.
func (b *Backward) gradsOfOutputs() tensors {
	return xslices.Map(xslices.Range(0, len(b.outputs)), b.Grad)
}

// conj adds no op for real numbers.
func conj(x *tf.Tensor) *tf.Tensor {
	if x.DType().IsComplex() {
		return op.Conj(x)
	}
	return x
}

// number is a scalar of x's dtype.
func number(value float64, x *tf.Tensor) *tf.Tensor { return tf.Constant(value, x.DType()) }

func oneMinus(x *tf.Tensor) *tf.Tensor { return number(1, x).Sub(x) }

// onlyWhere is x where cond holds, and zero elsewhere. A scalar zero would
// defeat Grappler's layout optimizer.
func onlyWhere(cond, x *tf.Tensor) *tf.Tensor { return op.SelectV2(cond, x, x.ZerosLike()) }

// exceptWhere is zero where cond holds, and x elsewhere.
func exceptWhere(cond, x *tf.Tensor) *tf.Tensor { return op.SelectV2(cond, x.ZerosLike(), x) }

func int32s(values ...int) *tf.Tensor { return tf.Constant(append([]int{}, values...), tf.Int32) }

func int32Scalar(value int) *tf.Tensor { return tf.Constant(value, tf.Int32) }

// through differentiates formula, which computes this op's first outputs from
// its first n inputs with simpler ops.
func (b *Backward) through(n int, formula func(inputs tensors) tensors) tensors {
	tape := NewTape(b.Scope())
	defer tape.Close()
	inputs := b.Inputs()[:n]
	var sources []Source
	for i := range inputs {
		if b.Needs(i) {
			inputs[i] = tape.Watch(inputs[i])
			sources = append(sources, inputs[i])
		}
	}
	target := tf.Constant(0, tf.Float64)
	for i, output := range formula(inputs) {
		if b.HasGrad(i) {
			target = target.Add(output.Mul(b.Grad(i)).Sum().Cast(tf.Float64))
		}
	}
	found, err := tape.GradientWith(target, Options{Unconnected: Zeros}, sources...)
	if err != nil {
		return b.Fail("%w", err)
	}
	result := make(tensors, n)
	for i := range result {
		if b.Needs(i) {
			result[i], found = found[0].Values, found[1:]
		}
	}
	return result
}

// byPosition is the rule of an op that only copies elements of some inputs to
// one output.
func byPosition(opType string, output int, moved ...int) Rule {
	return func(b *Backward) tensors {
		return b.sendBack(output, moved, func(inputs tensors) *tf.Tensor { return b.like(opType, inputs...)[output] })
	}
}

// sendBack reruns the op on the positions of the moved inputs' elements, to see
// where each went. Positions count from 1, so that padding belongs to no input.
func (b *Backward) sendBack(output int, moved []int, rerun func(inputs tensors) *tf.Tensor) tensors {
	inputs := b.Inputs()
	bounds := tensors{tf.Constant(1, tf.Int64)}
	for n, i := range moved {
		bounds = append(bounds, tensorlist.OffHost(tensorlist.OnHost(inputs[i].DynamicSize()).Cast(tf.Int64).Add(bounds[n])))
		inputs[i] = reshapeLike(tf.Range(bounds[n], bounds[n+1], 1), inputs[i])
	}
	sums := op.UnsortedSegmentSum(b.Grad(output), rerun(inputs), bounds[len(moved)])
	result := make(tensors, len(inputs))
	for n, i := range moved {
		if b.Needs(i) {
			from := tensorlist.OnHost(bounds[n]).Reshape(1)
			count := from.Neg().Add(bounds[n+1])
			result[i] = reshapeLike(op.Slice(sums, tensorlist.OffHost(from), tensorlist.OffHost(count)), b.Input(i))
		}
	}
	return result
}
