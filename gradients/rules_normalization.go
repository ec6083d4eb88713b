package gradients

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

var normalizationRules = ruleSet{
	"FusedBatchNorm":       batchNormGrad("FusedBatchNormGrad"),
	"FusedBatchNormV2":     batchNormGrad("FusedBatchNormGradV2"),
	"FusedBatchNormV3":     batchNormGrad("FusedBatchNormGradV3"),
	"FusedBatchNormGrad":   batchNormGradGrad,
	"FusedBatchNormGradV2": batchNormGradGrad,
	"FusedBatchNormGradV3": batchNormGradGrad,
	"LRN":                  func(b *Backward) tensors { return tensors{b.run("LRNGrad", b.Grad(0), b.Input(0), b.Output(0))} },
}

// batchNormGrad follows the normalized output alone. As in Python, the batch's
// mean and variance are for moving averages and pass no gradient.
func batchNormGrad(kernel string) Rule {
	return func(b *Backward) tensors {
		g, x, scale := b.Grad(0), b.Input(0), b.Input(1)
		if b.Bool("is_training") {
			return b.like(kernel, append(tensors{g, x, scale}, b.Outputs()[3:]...)...)[:3]
		}
		// With fixed statistics the op is affine, and the fused kernel would
		// compute all three gradients, for channels-last data only.
		c := b.channels()
		g = g.Cast(scale.DType())
		inverse := b.Input(4).Add(b.Float("epsilon")).Rsqrt()
		return b.each(
			func() *tf.Tensor { return g.Mul(c.spread(scale.Mul(inverse))).Cast(x.DType()) },
			func() *tf.Tensor {
				return g.Mul(x.Cast(g.DType()).Sub(c.spread(b.Input(3)))).Sum(c.others...).Mul(inverse)
			},
			func() *tf.Tensor { return g.Sum(c.others...) })
	}
}

// channelLayout says where the channels of a batch of images or volumes are.
type channelLayout struct {
	others []int // the remaining axes
	shape  []int // of one value per channel, ready to broadcast
}

func (b *Backward) channels() channelLayout {
	format := b.Str("data_format")
	axis := strings.IndexByte(format, 'C')
	shape := slices.Repeat([]int{1}, len(format))
	shape[axis] = -1
	return channelLayout{others: slices.Delete(xslices.Range(0, len(format)), axis, axis+1), shape: shape}
}

func (c channelLayout) spread(perChannel *tf.Tensor) *tf.Tensor {
	return perChannel.Reshape(c.shape...)
}

// batchNormGradGrad differentiates the kernel's formula. In training the saved
// statistics are functions of x, so they are computed again.
func batchNormGradGrad(b *Backward) tensors {
	c, epsilon := b.channels(), b.Float("epsilon")
	return b.through(3, func(in tensors) tensors {
		scale := in[2]
		dy, x := in[0].Cast(scale.DType()), in[1].Cast(scale.DType())
		mean := func(t *tf.Tensor) *tf.Tensor { return c.spread(t.Mean(c.others...)) }
		var normal, inverse *tf.Tensor
		dx := dy
		if b.Bool("is_training") {
			centred := x.Sub(mean(x))
			inverse = mean(centred.Square()).Add(epsilon).Rsqrt()
			normal = centred.Mul(inverse)
			dx = dy.Sub(mean(dy)).Sub(normal.Mul(mean(dy.Mul(normal))))
		} else {
			inverse = c.spread(b.Input(4)).Add(epsilon).Rsqrt()
			normal = x.Sub(c.spread(b.Input(3))).Mul(inverse)
		}
		dx = dx.Mul(c.spread(scale).Mul(inverse)).Cast(in[1].DType())
		return tensors{dx, dy.Mul(normal).Sum(c.others...), dy.Sum(c.others...)}
	})
}
