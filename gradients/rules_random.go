package gradients

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A sample moves with its distribution's parameters so that its quantile stays
// the same (Figurnov et al., Implicit Reparameterization Gradients, 2018).
var randomRules = ruleSet{
	"RandomGamma":                           gammaGrad,
	"StatelessRandomGammaV2":                gammaGrad,
	"StatelessRandomGammaV3":                gammaGrad,
	"StatelessParameterizedTruncatedNormal": truncatedNormalGrad,
}

func gammaGrad(b *Backward) tensors {
	last := len(b.Inputs()) - 1
	alpha, sample := b.Input(last), b.Output(0)
	d := b.Grad(0).Mul(op.RandomGammaGrad(alpha, sample))
	return append(make(tensors, last), sumTo(d, alpha, sample.Shape()))
}

func truncatedNormalGrad(b *Backward) tensors {
	sample := b.Output(0)
	standard := func(x *tf.Tensor) *tf.Tensor { return x.Sub(b.Input(2)).Div(b.Input(3)) }
	cdf := func(z *tf.Tensor) *tf.Tensor { return op.Erfc(z.Mul(-1 / math.Sqrt2)) } // doubled
	z, low, high := standard(sample), standard(b.Input(4)), standard(b.Input(5))
	quantile := cdf(z).Sub(cdf(low)).Div(cdf(high).Sub(cdf(low))).Clip(0, 1)
	// The density at a bound over that at the sample, weighted by nearness.
	pull := func(bound, weight *tf.Tensor) *tf.Tensor {
		return z.Square().Sub(bound.Square()).Mul(0.5).Add(weight.Log()).Exp()
	}
	dLow, dHigh := pull(low, oneMinus(quantile)), pull(high, quantile)
	dMean := oneMinus(dLow).Sub(dHigh)
	dDeviation := z.Sub(op.MulNoNan(low, dLow)).Sub(op.MulNoNan(high, dHigh))
	result := make(tensors, 6)
	for i, d := range (tensors{2: dMean, dDeviation, dLow, dHigh}) {
		if d != nil && b.Needs(i) {
			result[i] = sumTo(b.Grad(0).Mul(d), b.Input(i), sample.Shape())
		}
	}
	return result
}
