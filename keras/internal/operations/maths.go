package operations

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

type tensor = tf.Tensor

func unary(f func(*tensor) *tensor) definition {
	return definition{operands: "x", run: func(a *arguments) *tensor { return f(a.x()) }}
}

// onFloats is unary for a function whose result is a float.
func onFloats(f func(*tensor) *tensor) definition {
	return unary(func(x *tensor) *tensor { return f(floating(x)) })
}

func binary(f func(*tensor, tf.Operand) *tensor) definition {
	return definition{operands: "x1 x2", run: func(a *arguments) *tensor {
		pair := a.promoted("x1", "x2")
		return f(pair[0], pair[1])
	}}
}

// converted is binary with a conversion of both operands first.
func converted(convert func(*tensor) *tensor, f func(*tensor, tf.Operand) *tensor) definition {
	return binary(func(x *tensor, y tf.Operand) *tensor { return f(convert(x), convert(y.(*tensor))) })
}

func truth(x *tensor) *tensor { return x.Cast(tf.Bool) }

func reduction(convert func(*tensor) *tensor, f func(*tensor, ...int) *tensor) definition {
	return definition{operands: "x", settings: "axis=None keepdims=False", run: func(a *arguments) *tensor {
		return f(a.cast(convert(a.x())), a.axes()...)
	}}
}

// with returns the definition with further settings.
func (d definition) with(settings string) definition {
	d.settings += " " + settings
	return d
}

// named returns the definition with names for its function.
func (d definition) named(names string) definition {
	d.names = names
	return d
}

func same(x *tensor) *tensor { return x }

func position(f func(*tensor, int) *tensor) definition {
	return definition{operands: "x", settings: "axis=None keepdims=False", run: func(a *arguments) *tensor {
		x, axis := a.along()
		y := f(x, axis).Cast(tf.Int32)
		switch {
		case !setting(a, "keepdims", false):
			return y
		case a.has("axis"):
			return y.ExpandDims(axis)
		}
		return y.Reshape(slices.Repeat([]int{1}, max(a.x().Rank(), 0))...)
	}}
}

func cumulative(f func(*tensor, int) *tensor) definition {
	return definition{operands: "x", settings: "axis=None dtype=None", run: func(a *arguments) *tensor {
		x, axis := a.along()
		return f(a.cast(countable(x)), axis)
	}}
}

func init() {
	define("numpy", map[string]definition{
		"Abs": unary((*tensor).Abs), "Absolute": unary((*tensor).Abs), "Negative": unary((*tensor).Neg), "Sign": unary((*tensor).Sign),
		"Square": unary((*tensor).Square), "Sqrt": onFloats((*tensor).Sqrt), "Reciprocal": onFloats((*tensor).Reciprocal),
		"Exp": onFloats((*tensor).Exp), "Expm1": onFloats((*tensor).Expm1), "Log": onFloats((*tensor).Log), "Log1p": onFloats((*tensor).Log1p),
		"Log2":  onFloats(func(x *tensor) *tensor { return x.Log().Div(math.Ln2) }),
		"Log10": onFloats(func(x *tensor) *tensor { return x.Log().Div(math.Ln10) }),
		"Exp2":  onFloats(func(x *tensor) *tensor { return tf.Constant(2, x.DType()).Pow(x) }),
		"Sin":   onFloats((*tensor).Sin), "Cos": onFloats((*tensor).Cos), "Tan": onFloats((*tensor).Tan),
		"Sinh": onFloats((*tensor).Sinh), "Cosh": onFloats((*tensor).Cosh), "Tanh": onFloats((*tensor).Tanh),
		"Arcsin": onFloats((*tensor).Asin), "Arccos": onFloats((*tensor).Acos), "Arctan": onFloats((*tensor).Atan),
		"Arcsinh": onFloats((*tensor).Asinh), "Arccosh": onFloats((*tensor).Acosh), "Arctanh": onFloats((*tensor).Atanh),
		"Floor": onFloats((*tensor).Floor), "Ceil": onFloats((*tensor).Ceil), "Copy": unary(same),
		"Isnan": onFloats((*tensor).IsNaN), "Isinf": onFloats((*tensor).IsInf), "Isfinite": onFloats((*tensor).IsFinite),
		"LogicalNot": unary(func(x *tensor) *tensor { return truth(x).Not() }),

		"Add": binary((*tensor).Add), "Subtract": binary((*tensor).Sub), "Multiply": binary((*tensor).Mul), "Power": binary((*tensor).Pow),
		"Divide": converted(floating, (*tensor).Div), "TrueDivide": converted(floating, (*tensor).Div),
		"DivideNoNan": converted(floating, (*tensor).DivNoNaN), "Arctan2": converted(floating, (*tensor).Atan2),
		"FloorDivide": binary((*tensor).FloorDiv), "Mod": binary((*tensor).Mod),
		"Maximum": binary((*tensor).Maximum), "Minimum": binary((*tensor).Minimum),
		"Equal": binary((*tensor).Equal), "NotEqual": binary((*tensor).NotEqual), "Less": binary((*tensor).Less),
		"LessEqual": binary((*tensor).LessEqual), "Greater": binary((*tensor).Greater), "GreaterEqual": binary((*tensor).GreaterEqual),
		"LogicalAnd": converted(truth, (*tensor).And), "LogicalOr": converted(truth, (*tensor).Or), "LogicalXor": converted(truth, (*tensor).NotEqual),
		"Matmul": binary(matmul), "Dot": binary(dot), "Logaddexp": converted(floating, logAddExp),

		"Sum": reduction(summable, (*tensor).Sum), "Mean": reduction(floating, (*tensor).Mean), "Prod": reduction(summable, (*tensor).Prod).with("dtype=None"),
		"Max": reduction(same, (*tensor).Max).with("initial==None"), "Amax": reduction(same, (*tensor).Max).with("initial==None"),
		"Min": reduction(same, (*tensor).Min).with("initial==None"), "Amin": reduction(same, (*tensor).Min).with("initial==None"),
		"Var": reduction(floating, (*tensor).Variance), "Std": reduction(floating, (*tensor).Std),
		"All": reduction(truth, (*tensor).All), "Any": reduction(truth, (*tensor).Any),
		"CountNonzero": {operands: "x", settings: "axis=None", run: func(a *arguments) *tensor { return a.x().CountNonzero(a.axes()...).Cast(tf.Int32) }},
		"Average":      {operands: "x weights=None", settings: "axis=None", signature: "x axis=None weights=None", run: average},
		"Argmax":       position((*tensor).ArgMax), "Argmin": position((*tensor).ArgMin),
		"Cumsum": cumulative((*tensor).CumSum), "Cumprod": cumulative((*tensor).CumProd),

		"Round": {operands: "x", settings: "decimals=0", run: func(a *arguments) *tensor {
			if setting(a, "decimals", 0) == 0 && a.x().DType().IsFloat() {
				return a.x().Round()
			}
			factor := math.Pow10(setting(a, "decimals", 0))
			return floating(a.x()).Mul(factor).Round().Div(factor).Cast(a.x().DType())
		}},
		"Clip": {operands: "x", settings: "x_min x_max", run: func(a *arguments) *tensor {
			all := a.promoted("x", "x_min", "x_max")
			return all[0].Clip(all[1], all[2])
		}},
		"Where": {operands: "condition x1=None x2=None", run: func(a *arguments) *tensor {
			pair := a.promoted("x1", "x2")
			return tf.Where(truth(a.tensor("condition")), pair[0], pair[1])
		}},
		"Einsum": {operands: "*operands", settings: "subscripts", signature: "subscripts *operands", run: func(a *arguments) *tensor {
			return tf.Einsum(setting(a, "subscripts", ""), a.list("*operands")...)
		}},
		"Tensordot": {operands: "x1 x2", settings: "axes=2", run: tensordot},
	})
	define("math", map[string]definition{
		"Rsqrt": onFloats((*tensor).Rsqrt), "Erf": onFloats((*tensor).Erf), "Erfc": onFloats((*tensor).Erfc), "Erfinv": onFloats((*tensor).Erfinv),
		"Logsumexp": reduction(floating, (*tensor).LogSumExp),
		"TopK": {operands: "x", settings: "k sorted=True is_stable=True", runMany: func(a *arguments) []*tensor {
			values, indices := a.x().TopK(setting(a, "k", 1))
			return []*tensor{values, indices}
		}},
	})
	define("linalg", map[string]definition{"Norm": {operands: "x", settings: "ord=None axis=None keepdims=False", run: norm}})
}

// matmul takes a vector for a matrix of one row or column, as NumPy does.
func matmul(x *tensor, operand tf.Operand) *tensor {
	y := operand.(*tensor)
	switch {
	case y.Rank() == 1:
		return x.Mul(y).Sum(-1)
	case x.Rank() == 1:
		return x.ExpandDims(0).MatMul(y).Squeeze(-2)
	}
	return x.MatMul(y)
}

func dot(x *tensor, operand tf.Operand) *tensor {
	y := operand.(*tensor)
	if x.Rank() == 0 || y.Rank() == 0 {
		return x.Mul(y)
	}
	return tf.Tensordot(x, y, []int{x.Rank() - 1}, []int{max(y.Rank()-2, 0)})
}

func logAddExp(x *tensor, y tf.Operand) *tensor {
	return x.Maximum(y).Add(x.Sub(y).Abs().Neg().Exp().Log1p())
}

func tensordot(a *arguments) *tensor {
	pair := a.promoted("x1", "x2")
	var axes [2][]int
	if _, listed := config.Unwrap(a.plain(a.values["axes"])).([]any); listed {
		axes = setting(a, "axes", axes)
	} else if n := setting(a, "axes", 2); n > pair[0].Rank() {
		return a.fail("cannot sum over %d axes of shape %v", n, pair[0].Shape())
	} else {
		for i := range n {
			axes[0], axes[1] = append(axes[0], pair[0].Rank()-n+i), append(axes[1], i)
		}
	}
	return tf.Tensordot(pair[0], pair[1], axes[0], axes[1])
}

func average(a *arguments) *tensor {
	if !a.has("weights") {
		return floating(a.x()).Mean(a.axes()...)
	}
	pair, axes := a.promoted("x", "weights"), a.axes()
	x, weights := floating(pair[0]), floating(pair[1])
	if weights.Rank() == 1 && len(axes) == 1 {
		return x.MoveAxis(axes[0], -1).Mul(weights).Sum(-1).Div(weights.Sum())
	}
	return x.Mul(weights).Sum(axes...).Div(weights.Sum(axes...))
}

func norm(a *arguments) *tensor {
	x, order := floating(a.x()), a.values["ord"]
	if order == nil || order == "fro" || order == "euclidean" {
		return x.Square().Sum(a.axes()...).Sqrt()
	}
	if axes := setting[[]int](a, "axis", nil); len(axes) > 1 || axes == nil && x.Rank() > 1 {
		return a.fail("setting \"ord\": it is implemented for one axis alone")
	}
	switch p := setting(a, "ord", 2.0); {
	case math.IsInf(p, 1):
		return x.Abs().Max(a.axes()...)
	case math.IsInf(p, -1):
		return x.Abs().Min(a.axes()...)
	case p == 1:
		return x.Abs().Sum(a.axes()...)
	case p == 2:
		return x.Square().Sum(a.axes()...).Sqrt()
	case p == 0:
		return x.CountNonzero(a.axes()...).Cast(x.DType())
	default:
		return x.Abs().Pow(p).Sum(a.axes()...).Pow(1 / p)
	}
}
