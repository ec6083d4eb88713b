package gradients

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var mathRules = ruleSet{
	"Add":   addGrad,
	"AddV2": addGrad,
	"AddN":  addNGrad,
	"Sub":   subGrad,
	"Neg":   adjoint("Neg"),
	"Mul":   binary(timesRight, timesLeft),
	"MulNoNan": binary(
		func(g, _, y, _ *tf.Tensor) *tf.Tensor { return op.MulNoNan(g, conj(y)) },
		func(g, x, _, _ *tf.Tensor) *tf.Tensor { return op.MulNoNan(conj(x), g) }),
	"Div":      binary(quotientPartials(op.RealDiv)),
	"RealDiv":  binary(quotientPartials(op.RealDiv)),
	"DivNoNan": binary(quotientPartials(op.DivNoNan)),
	"FloorMod": binary(unchanged,
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.FloorDiv(x, y).Neg()) }),
	"Pow": binary(
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(conj(y.Mul(x.Pow(y.Sub(1))))) },
		func(g, x, _, z *tf.Tensor) *tf.Tensor { return g.Mul(conj(z.Mul(logOrZero(x)))) }),
	"SquaredDifference": squaredDifferenceGrad,
	"Maximum":           choiceGrad(op.GreaterEqual),
	"Minimum":           choiceGrad(op.LessEqual),
	"ClipByValue":       clipGrad,
	"Select":            selectGrad,
	"SelectV2":          selectV2Grad,
	"Cast":              castGrad,
	"NextAfter":         binary(unchanged, func(g, _, _, _ *tf.Tensor) *tf.Tensor { return g.ZerosLike() }),
	"Atan2": binary(
		func(g, y, x, _ *tf.Tensor) *tf.Tensor { return g.Mul(x).Div(x.Square().Add(y.Square())) },
		func(g, y, x, _ *tf.Tensor) *tf.Tensor { return g.Mul(y.Neg()).Div(x.Square().Add(y.Square())) }),
	"Xlogy": binary(
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xlogy(oneUnlessZero(x), y)) },
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xdivy(x, y)) }),
	"Xlog1py": binary(
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xlog1py(oneUnlessZero(x), y)) },
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xdivy(x, y.Add(1))) }),
	"Xdivy": binary(
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xdivy(oneUnlessZero(x), y)) },
		func(g, x, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(op.Xdivy(x.Neg(), y.Square())) }),

	"Abs":    slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Sign() }),
	"Sign":   unary(func(_, x, _ *tf.Tensor) *tf.Tensor { return x.ZerosLike() }),
	"Square": slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Mul(2) }),
	"Exp":    slope(func(_, y *tf.Tensor) *tf.Tensor { return y }),
	"Expm1":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Exp() }),
	"Log":    unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return g.Div(conj(x)) }),
	"Log1p":  unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return g.Div(conj(x).Add(1)) }),
	"Sin":    slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Cos(x) }),
	"Cos":    slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Sin(x).Neg() }),
	"Tan":    slope(func(_, y *tf.Tensor) *tf.Tensor { return y.Square().Add(1) }),
	"Asin":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return oneMinus(x.Square()).Rsqrt() }),
	"Acos":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return oneMinus(x.Square()).Rsqrt().Neg() }),
	"Atan":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Square().Add(1).Reciprocal() }),
	"Sinh":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Cosh(x) }),
	"Cosh":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return op.Sinh(x) }),
	"Asinh":  slope(func(_, y *tf.Tensor) *tf.Tensor { return op.Cosh(y).Reciprocal() }),
	"Acosh":  slope(func(_, y *tf.Tensor) *tf.Tensor { return op.Sinh(y).Reciprocal() }),
	"Atanh":  slope(func(x, _ *tf.Tensor) *tf.Tensor { return oneMinus(x.Square()).Reciprocal() }),
	"Erf":    slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Square().Neg().Exp().Mul(2 / math.SqrtPi) }),
	"Erfc":   slope(func(x, _ *tf.Tensor) *tf.Tensor { return x.Square().Neg().Exp().Mul(-2 / math.SqrtPi) }),

	"Sqrt":           outputKernel(op.SqrtGrad),
	"Rsqrt":          outputKernel(op.RsqrtGrad),
	"Reciprocal":     outputKernel(op.ReciprocalGrad),
	"Inv":            outputKernel(op.ReciprocalGrad),
	"Tanh":           outputKernel(conjugating(op.TanhGrad)),
	"Sigmoid":        outputKernel(conjugating(op.SigmoidGrad)),
	"SqrtGrad":       outputKernelGrad(op.SqrtGrad, func(y *tf.Tensor) *tf.Tensor { return number(-0.5, y).Div(y.Square()) }),
	"RsqrtGrad":      outputKernelGrad(op.RsqrtGrad, func(y *tf.Tensor) *tf.Tensor { return y.Square().Mul(-1.5) }),
	"ReciprocalGrad": outputKernelGrad(op.ReciprocalGrad, minusTwice),
	"InvGrad":        outputKernelGrad(op.ReciprocalGrad, minusTwice),
	"TanhGrad":       plainKernelGrad(op.TanhGrad, minusTwice),
	"SigmoidGrad":    plainKernelGrad(op.SigmoidGrad, func(y *tf.Tensor) *tf.Tensor { return minusTwice(y).Add(1) }),
}

var addGrad = binary(unchanged, unchanged)

func unchanged(g, _, _, _ *tf.Tensor) *tf.Tensor { return g }

func oneUnlessZero(x *tf.Tensor) *tf.Tensor { return x.NotEqual(0).Cast(x.DType()) }

func minusTwice(y *tf.Tensor) *tf.Tensor { return y.Mul(-2) }

func addNGrad(b *Backward) tensors { return slices.Repeat(tensors{b.Grad(0)}, len(b.Inputs())) }

func subGrad(b *Backward) tensors { return differenceGrad(b, b.Grad(0)) }

func squaredDifferenceGrad(b *Backward) tensors {
	return differenceGrad(b, b.Grad(0).Mul(2).Mul(b.Input(0).Sub(b.Input(1))))
}

// differenceGrad turns the gradient of x-y into those of x and y.
func differenceGrad(b *Backward, g *tf.Tensor) tensors {
	return b.each(
		func() *tf.Tensor { return b.unbroadcast(g, 0) },
		func() *tf.Tensor { return b.unbroadcast(g, 1).Neg() })
}

func timesRight(g, _, y, _ *tf.Tensor) *tf.Tensor { return g.Mul(conj(y)) }

func timesLeft(g, x, _, _ *tf.Tensor) *tf.Tensor { return g.Mul(conj(x)) }

func quotientPartials(divide func(x, y *tf.Tensor) *tf.Tensor) (dx, dy binaryPartial) {
	return func(g, _, y, _ *tf.Tensor) *tf.Tensor { return divide(g, conj(y)) },
		func(g, _, y, z *tf.Tensor) *tf.Tensor { return g.Mul(conj(divide(z, y.Neg()))) }
}

// logOrZero is log(x) where x has a logarithm, and zero elsewhere.
func logOrZero(x *tf.Tensor) *tf.Tensor {
	if x.DType().IsComplex() {
		return op.SelectV2(x.NotEqual(0), x, x.OnesLike()).Log()
	}
	return op.SelectV2(x.Greater(0), x, x.OnesLike()).Log()
}

// choiceGrad gives all of the gradient to the operand that was chosen, which at
// a tie is the first.
func choiceGrad(firstWins func(x, y *tf.Tensor) *tf.Tensor) Rule {
	return func(b *Backward) tensors {
		g, first := b.Grad(0), firstWins(b.Input(0), b.Input(1))
		return b.each(
			func() *tf.Tensor { return b.unbroadcast(onlyWhere(first, g), 0) },
			func() *tf.Tensor { return b.unbroadcast(exceptWhere(first, g), 1) })
	}
}

func clipGrad(b *Backward) tensors {
	g, below, above := b.Grad(0), b.Input(0).Less(b.Input(1)), b.Input(0).Greater(b.Input(2))
	return b.each(
		func() *tf.Tensor { return b.unbroadcast(exceptWhere(below.Or(above), g), 0) },
		func() *tf.Tensor { return b.unbroadcast(onlyWhere(below, g), 1) },
		func() *tf.Tensor { return b.unbroadcast(onlyWhere(above, g), 2) })
}

func selectGrad(b *Backward) tensors {
	g, cond := b.Grad(0), b.Input(0)
	return b.each(nil,
		func() *tf.Tensor { return op.Select(cond, g, g.ZerosLike()) },
		func() *tf.Tensor { return op.Select(cond, g.ZerosLike(), g) })
}

func selectV2Grad(b *Backward) tensors {
	g, cond := b.Grad(0), b.Input(0)
	return b.each(nil,
		func() *tf.Tensor { return b.unbroadcast(onlyWhere(cond, g), 1) },
		func() *tf.Tensor { return b.unbroadcast(exceptWhere(cond, g), 2) })
}

func castGrad(b *Backward) tensors {
	from, to := b.Input(0).DType(), b.Output(0).DType()
	if !from.IsFloat() && !from.IsComplex() || !to.IsFloat() && !to.IsComplex() {
		return nil
	}
	return tensors{b.Grad(0).Cast(from)}
}

type gradientKernel = func(y, g *tf.Tensor) *tf.Tensor

// conjugating adapts the kernels that, unlike the rest, do not conjugate y.
func conjugating(kernel gradientKernel) gradientKernel {
	return func(y, g *tf.Tensor) *tf.Tensor { return kernel(conj(y), g) }
}

// plainKernelGrad is the rule of kernel(y, dy) = dy * h(y), given h's derivative.
func plainKernelGrad(kernel gradientKernel, derivative transform) Rule {
	return binary(
		func(g, y, dy, _ *tf.Tensor) *tf.Tensor { return g.Mul(conj(dy.Mul(derivative(y)))) },
		func(g, y, _, _ *tf.Tensor) *tf.Tensor { return kernel(conj(y), g) })
}

// outputKernel is the rule of y = f(x) whose gradient is one kernel(y, g).
func outputKernel(kernel gradientKernel) Rule {
	return unary(func(g, _, y *tf.Tensor) *tf.Tensor { return kernel(y, g) })
}

// outputKernelGrad is the rule of kernel(y, dy) = dy * h(conj(y)), given h's derivative.
func outputKernelGrad(kernel gradientKernel, derivative transform) Rule {
	return func(b *Backward) tensors {
		g, y := b.Grad(0), conj(b.Input(0))
		return b.each(
			func() *tf.Tensor { return conj(g).Mul(b.Input(1)).Mul(derivative(y)) },
			func() *tf.Tensor { return kernel(y, g) })
	}
}
