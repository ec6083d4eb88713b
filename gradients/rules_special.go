package gradients

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var specialRules = ruleSet{
	"Lgamma":     slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Digamma(x) }),
	"Digamma":    slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Polygamma(number(1, x), x) }),
	"Erfinv":     slope(func(_, y *tf.Tensor) *tf.Tensor { return y.Square().Exp().Mul(math.SqrtPi / 2) }),
	"Ndtri":      slope(func(_, y *tf.Tensor) *tf.Tensor { return y.Square().Mul(0.5).Exp().Mul(math.Sqrt2 * math.SqrtPi) }),
	"Dawsn":      slope(func(x, y *tf.Tensor) *tf.Tensor { return oneMinus(x.Mul(y).Mul(2)) }),
	"Expint":     slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Exp().Div(x) }),
	"FresnelCos": slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Square().Mul(math.Pi / 2).Cos() }),
	"FresnelSin": slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Square().Mul(math.Pi / 2).Sin() }),
	"Spence":     slope(func(x, _ *tf.Tensor) *tf.Tensor { return withLimit(x.Log().Div(oneMinus(x)), x, 1, -1) }),

	"BesselI0":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.BesselI1(x) }),
	"BesselI0e": slope(func(x, y *tf.Tensor) *tf.Tensor { return op.BesselI1e(x).Sub(x.Sign().Mul(y)) }),
	"BesselI1":  slope(func(x, y *tf.Tensor) *tf.Tensor { return withLimit(op.BesselI0(x).Sub(y.Div(x)), x, 0, 0.5) }),
	"BesselI1e": slope(func(x, y *tf.Tensor) *tf.Tensor {
		return withLimit(op.BesselI0e(x).Sub(y.Mul(x.Sign().Add(x.Reciprocal()))), x, 0, 0.5)
	}),
	"BesselJ0":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.BesselJ1(x).Neg() }),
	"BesselJ1":  slope(func(x, y *tf.Tensor) *tf.Tensor { return withLimit(op.BesselJ0(x).Sub(y.Div(x)), x, 0, 0.5) }),
	"BesselK0":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.BesselK1(x).Neg() }),
	"BesselK0e": slope(func(x, y *tf.Tensor) *tf.Tensor { return y.Sub(op.BesselK1e(x)) }),
	"BesselK1":  slope(func(x, y *tf.Tensor) *tf.Tensor { return op.BesselK0(x).Add(y.Div(x)).Neg() }),
	"BesselK1e": slope(func(x, y *tf.Tensor) *tf.Tensor { return y.Sub(y.Div(x)).Sub(op.BesselK0e(x)) }),
	"BesselY0":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.BesselY1(x).Neg() }),
	"BesselY1":  slope(func(x, y *tf.Tensor) *tf.Tensor { return op.BesselY0(x).Sub(y.Div(x)) }),

	"Igamma":  incompleteGammaGrad(1),
	"Igammac": incompleteGammaGrad(-1),
	"Betainc": betaincGrad,
	"Zeta": binary(nil, func(g, s, q, _ *tf.Tensor) *tf.Tensor {
		return g.Mul(s.Neg()).Mul(op.Zeta(s.Add(1), q))
	}),
	"Polygamma": binary(nil, func(g, n, x, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Polygamma(n.Add(1), x)) }),
}

// withLimit fills in a formula's removable singularity at x = at.
func withLimit(formula, x *tf.Tensor, at, limit float64) *tf.Tensor {
	return op.SelectV2(x.Equal(at), x.OnesLike().Mul(limit), formula)
}

func incompleteGammaGrad(sign float64) Rule {
	return binary(
		func(g, a, x, _ *tf.Tensor) *tf.Tensor { return g.Mul(sign).Mul(op.IgammaGradA(a, x)) },
		func(g, a, x, _ *tf.Tensor) *tf.Tensor {
			return g.Mul(sign).Mul(a.Sub(1).Mul(x.Log()).Sub(x).Sub(op.Lgamma(a)).Exp())
		})
}

// betaincGrad has, like Python's, no gradient for the two parameters.
func betaincGrad(b *Backward) tensors {
	p, q, x := b.Input(0), b.Input(1), b.Input(2)
	return b.each(nil, nil, func() *tf.Tensor {
		logBeta := op.Lgamma(p).Add(op.Lgamma(q)).Sub(op.Lgamma(p.Add(q)))
		density := op.Xlogy(p.Sub(1), x).Add(op.Xlog1py(q.Sub(1), x.Neg())).Sub(logBeta).Exp()
		return b.unbroadcast(b.Grad(0).Mul(density), 2)
	})
}
