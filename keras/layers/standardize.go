package layers

import (
	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/tf"
)

// standardize brings x to mean 0 and variance 1 along the axes. Its gradient
// walks x half as often as that of the same ops, taken one by one.
func standardize(s *tf.Scope, x *tf.Tensor, axes []int, epsilon float64) *tf.Tensor {
	mean := func(t *tf.Tensor) *tf.Tensor { return t.Mean(keepingDims(axes)...) }
	count := 1
	for _, axis := range axes {
		count *= x.Shape().Dim(axis)
	}
	forward := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		centered, scale := deviations(in[0], axes, epsilon)
		return []*tf.Tensor{centered.Mul(scale), scale}, nil
	}
	backward := func(b *gradients.Backward) []*tf.Tensor {
		g, y, scale := b.Grad(0), b.Output(0), b.Output(1)
		along := mean(g.Mul(y))
		if b.HasGrad(1) { // in a gradient of this gradient
			along = along.Add(b.Grad(1).Mul(scale).Div(count))
		}
		return []*tf.Tensor{g.Sub(mean(g)).Sub(y.Mul(along)).Mul(scale)}
	}
	outputs, err := gradients.Custom(s, forward, backward, x)
	if err != nil {
		return tf.Failed(err)
	}
	return outputs[0]
}
