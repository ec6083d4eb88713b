package operations

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the rarer classes that work element by element.

func onTwoFloats(f func(x, y *tensor) *tensor) definition {
	return converted(floating, func(x *tensor, y tf.Operand) *tensor { return f(x, y.(*tensor)) })
}

func bitwise(f func(x, y *tensor) *tensor) definition {
	return definition{operands: "x y", run: func(a *arguments) *tensor {
		pair := a.promoted("x", "y")
		both := pair[0].ZerosLike().Add(pair[1].ZerosLike()) // the shifts do not broadcast everywhere
		return f(pair[0].Add(both), pair[1].Add(both))
	}}
}

// withThreshold is for an activation with one number as its setting.
func withThreshold(name string, f func(x *tensor, threshold float64) *tensor) definition {
	return shaped(name, func(a *arguments) *tensor { return f(floating(a.x()), setting(a, parseSignature(name)[0].name, 0.0)) })
}

func init() {
	define("numpy", map[string]definition{
		"Fabs":    onFloats((*tensor).Abs),
		"Cbrt":    onFloats(func(x *tensor) *tensor { return x.Sign().Mul(x.Abs().Pow(1.0 / 3)) }),
		"Trunc":   unary(truncate),
		"Deg2rad": onFloats(func(x *tensor) *tensor { return x.Mul(math.Pi / 180) }),
		"Rad2deg": onFloats(func(x *tensor) *tensor { return x.Mul(180 / math.Pi) }),
		"I0":      onFloats(op.BesselI0),
		"Sinc": onFloats(func(x *tensor) *tensor {
			angle := tf.Where(x.Equal(0), 1, x).Mul(math.Pi)
			return tf.Where(x.Equal(0), 1, angle.Sin().Div(angle))
		}),
		"Signbit":  onFloats(signBit),
		"Isneginf": onFloats(func(x *tensor) *tensor { return x.Equal(math.Inf(-1)) }),
		"Isposinf": onFloats(func(x *tensor) *tensor { return x.Equal(math.Inf(1)) }),
		"NanToNum": shaped("nan=0.0 posinf=None neginf=None", func(a *arguments) *tensor {
			x := a.x()
			if !x.DType().IsFloat() {
				return x
			}
			largest := largestOf(x.DType())
			y := tf.Where(x.Equal(math.Inf(1)), setting(a, "posinf", largest), x)
			y = tf.Where(x.Equal(math.Inf(-1)), setting(a, "neginf", -largest), y)
			return tf.Where(x.IsNaN(), setting(a, "nan", 0.0), y)
		}),

		"Real":      unary(func(x *tensor) *tensor { return ifComplex(x, (*tensor).Real, same) }),
		"Imag":      unary(func(x *tensor) *tensor { return ifComplex(x, (*tensor).Imag, (*tensor).ZerosLike) }),
		"Conjugate": unary(conjugate), "Conj": unary(conjugate),
		"Isreal": unary(func(x *tensor) *tensor { return floating(ifComplex(x, (*tensor).Imag, (*tensor).ZerosLike)).Equal(0) }),
		"Angle": onFloats(func(x *tensor) *tensor {
			return ifComplex(x, (*tensor).Angle, func(x *tensor) *tensor { return x.Less(0).Cast(x.DType()).Mul(math.Pi) })
		}),

		"Hypot":      onTwoFloats(hypot),
		"FloatPower": converted(floating, (*tensor).Pow),
		"Copysign":   onTwoFloats(func(x, y *tensor) *tensor { return tf.Where(signBit(y), x.Abs().Neg(), x.Abs()) }),
		"Ldexp":      onTwoFloats(func(x, y *tensor) *tensor { return x.Mul(tf.Constant(2, x.DType()).Pow(y)) }),
		"Nextafter":  onTwoFloats(op.NextAfter),
		"Logaddexp2": onTwoFloats(func(x, y *tensor) *tensor { return logAddExp(x.Mul(math.Ln2), y.Mul(math.Ln2)).Div(math.Ln2) }),
		"Heaviside": onTwoFloats(func(x, y *tensor) *tensor {
			return tf.Where(x.Equal(0), y, tf.Where(x.IsNaN(), x, x.Greater(0).Cast(x.DType())))
		}),
		"Fmax": binary(ignoringNaN((*tensor).Maximum)), "Fmin": binary(ignoringNaN((*tensor).Minimum)),
		"Fmod": binary(func(x *tensor, y tf.Operand) *tensor { return x.Abs().Mod(y.(*tensor).Abs()).Mul(x.Sign()) }),
		"Gcd":  binary(gcd),
		"Lcm":  binary(func(x *tensor, y tf.Operand) *tensor { return x.FloorDiv(gcd(x, y).Maximum(1)).Mul(y).Abs() }),
		"Isclose": {
			operands: "x1 x2 rtol=1e-05 atol=1e-08", settings: "equal_nan=False", run: isClose,
		},
		"AllClose": {operands: "x1 x2", settings: "rtol=1e-05 atol=1e-08 equal_nan=False", run: func(a *arguments) *tensor { return isClose(a).All() }},
		"IsIn": {operands: "x1 x2", settings: "assume_unique=False invert=False", run: func(a *arguments) *tensor {
			pair := a.promoted("x1", "x2")
			return pair[0].ExpandDims(-1).Equal(pair[1].Reshape(-1)).Any(-1).NotEqual(setting(a, "invert", false))
		}},
		"Select": {operands: "condlist choicelist default=0", run: func(a *arguments) *tensor {
			conditions := a.list("condlist")
			choices := promote(append(anys(a.list("choicelist")), a.values["default"]))
			if len(choices) != len(conditions)+1 {
				return a.fail("want a choice for each of %d conditions, got %d", len(conditions), len(choices)-1)
			}
			y := choices[len(conditions)]
			for i := len(conditions) - 1; i >= 0; i-- {
				y = tf.Where(truth(conditions[i]), choices[i], y)
			}
			return y
		}},

		"BitwiseAnd": bitwise(op.BitwiseAnd), "BitwiseOr": bitwise(op.BitwiseOr), "BitwiseXor": bitwise(op.BitwiseXor),
		"BitwiseLeftShift": bitwise(op.LeftShift), "LeftShift": bitwise(op.LeftShift),
		"BitwiseRightShift": bitwise(op.RightShift), "RightShift": bitwise(op.RightShift),
		"BitwiseInvert": unary(op.Invert), "BitwiseNot": unary(op.Invert),
	})
	define("math", map[string]definition{"Lgamma": onFloats((*tensor).Lgamma), "Gammainc": onTwoFloats(op.Igamma)})
	define("nn", map[string]definition{
		"SoftShrink": withThreshold("threshold=0.5", func(x *tensor, threshold float64) *tensor { return x.Sub(x.Clip(-threshold, threshold)) }),
		"HardShrink": withThreshold("threshold=0.5", func(x *tensor, threshold float64) *tensor { return tf.Where(x.Abs().Greater(threshold), x, 0) }),
		"Squareplus": withThreshold("b=4", func(x *tensor, b float64) *tensor { return x.Add(x.Square().Add(b).Sqrt()).Div(2) }),
		"Threshold": shaped("threshold default_value", func(a *arguments) *tensor {
			x := a.x()
			return tf.Where(x.Greater(a.as("threshold", x.DType())), x, a.as("default_value", x.DType()))
		}),
	})
}

func truncate(x *tensor) *tensor {
	if !x.DType().IsFloat() {
		return x
	}
	return tf.Where(x.Less(0), x.Ceil(), x.Floor())
}

// signBit also tells the two zeros apart.
func signBit(x *tensor) *tensor { return x.Cast(tf.Float32).Bitcast(tf.Int32).Less(0) }

func largestOf(dtype tf.DType) float64 {
	return map[tf.DType]float64{tf.Float16: 65504, tf.BFloat16: 0x1.fep127, tf.Float32: math.MaxFloat32, tf.Float64: math.MaxFloat64}[dtype]
}

func ifComplex(x *tensor, then, otherwise func(*tensor) *tensor) *tensor {
	if x.DType().IsComplex() {
		return then(x)
	}
	return otherwise(x)
}

func conjugate(x *tensor) *tensor { return ifComplex(x, (*tensor).Conj, same) }

// hypot does not overflow where the squares would.
func hypot(x, y *tensor) *tensor {
	large, small := x.Abs().Maximum(y.Abs()), x.Abs().Minimum(y.Abs())
	return large.Mul(small.DivNoNaN(large).Square().Add(1).Sqrt())
}

func ignoringNaN(f func(*tensor, tf.Operand) *tensor) func(*tensor, tf.Operand) *tensor {
	return func(x *tensor, operand tf.Operand) *tensor {
		y := operand.(*tensor)
		if !x.DType().IsFloat() {
			return f(x, y)
		}
		return f(tf.Where(x.IsNaN(), y, x), tf.Where(y.IsNaN(), x, y))
	}
}

// gcd takes as many of Euclid's steps as the largest numbers of the dtype can need, which is under 1.5 for each bit.
func gcd(x *tensor, operand tf.Operand) *tensor {
	x, y := x.Abs(), operand.(*tensor).Abs()
	for range 12 * x.DType().Size() {
		x, y = tf.Where(y.Equal(0), x, y), x.Mod(y.Maximum(1))
	}
	return x
}

func isClose(a *arguments) *tensor {
	pair := a.promoted("x1", "x2")
	x, y := floating(pair[0]), floating(pair[1])
	near := x.Sub(y).Abs().LessEqual(y.Abs().Mul(setting(a, "rtol", 0.0)).Add(setting(a, "atol", 0.0))).And(y.IsFinite()).Or(x.Equal(y))
	if setting(a, "equal_nan", false) {
		return near.Or(x.IsNaN().And(y.IsNaN()))
	}
	return near
}
