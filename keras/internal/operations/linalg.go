package operations

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the classes for products and decompositions of matrices.

func ofPair(f func(x, y *tensor) *tensor) definition {
	return binary(func(x *tensor, y tf.Operand) *tensor { return f(x, y.(*tensor)) })
}

func transposed(x *tensor) *tensor { return x.SwapAxes(-1, -2) }

// solving is for a solver of matrices, and lets b be a vector.
func solving(settings string, solve func(a *arguments, matrix, b *tensor) *tensor) definition {
	return definition{operands: "a b", settings: settings, run: func(a *arguments) *tensor {
		pair := a.promoted("a", "b")
		if pair[1].Rank() == pair[0].Rank()-1 {
			return solve(a, pair[0], pair[1].ExpandDims(-1)).Squeeze(-1)
		}
		return solve(a, pair[0], pair[1])
	}}
}

func init() {
	define("numpy", map[string]definition{
		"Outer": ofPair(func(x, y *tensor) *tensor { return x.Reshape(-1, 1).Mul(y.Reshape(1, -1)) }),
		"Vdot":  ofPair(func(x, y *tensor) *tensor { return conjugate(x).Reshape(-1).Mul(y.Reshape(-1)).Sum() }),
		"Inner": ofPair(func(x, y *tensor) *tensor {
			if x.Rank() == 0 || y.Rank() == 0 {
				return x.Mul(y)
			}
			return tf.Tensordot(x, y, []int{x.Rank() - 1}, []int{y.Rank() - 1})
		}),
		"Kron":      ofPair(kron),
		"Cross":     {operands: "x1 x2", settings: "axisa=-1 axisb=-1 axisc=-1 axis=None", run: cross},
		"Correlate": {operands: "x1 x2", settings: "mode=valid", run: correlate},
		"Slogdet":   {operands: "x", runMany: func(a *arguments) []*tensor { sign, logarithm := a.x().LogDet(); return []*tensor{sign, logarithm} }},
	})
	define("math", map[string]definition{
		"Logdet": onFloats(func(x *tensor) *tensor { return x.Cholesky().DiagPart().Log().Sum(-1).Mul(2) }),
		"CDist": {operands: "x y", run: func(a *arguments) *tensor {
			pair := a.promoted("x", "y")
			return floating(pair[0]).ExpandDims(-2).SquaredDifference(floating(pair[1]).ExpandDims(-3)).Sum(-1).Sqrt()
		}},
	})
	define("linalg", map[string]definition{
		"Det": onFloats((*tensor).Det), "Inv": onFloats((*tensor).Inverse),
		"Cholesky": shaped("upper=False", func(a *arguments) *tensor {
			if setting(a, "upper", false) {
				return a.x().Cholesky().Adjoint()
			}
			return a.x().Cholesky()
		}),
		"CholeskyInverse": shaped("upper=False", func(a *arguments) *tensor {
			factor := a.x()
			if setting(a, "upper", false) {
				factor = transposed(factor)
			}
			inverse := factor.BandPart(-1, 0).Inverse()
			return transposed(inverse).MatMul(inverse)
		}),
		"Solve": solving("", func(_ *arguments, matrix, b *tensor) *tensor { return matrix.Solve(b) }),
		"SolveTriangular": solving("lower=False", func(a *arguments, matrix, b *tensor) *tensor {
			return op.MatrixTriangularSolve(matrix, b, op.MatrixTriangularSolveLower(setting(a, "lower", false)))
		}),
		"Lstsq": solving("rcond=None", func(a *arguments, matrix, b *tensor) *tensor { return pseudoInverse(a, matrix, 1).MatMul(b) }),
		"Pinv":  shaped("rcond=None", func(a *arguments) *tensor { return pseudoInverse(a, a.x(), 10) }),
		"MatrixRank": shaped("tol=None", func(a *arguments) *tensor {
			s, _, _ := a.x().SVD()
			least := s.Max(-1, tf.KeepDims).Mul(roundingOf(a.x()))
			if a.has("tol") {
				least = a.as("tol", s.DType())
			}
			return s.Greater(least).Cast(tf.Int32).Sum(-1)
		}),
		"MatrixPower": shaped("n", matrixPower),
		"Eigh":        {operands: "x", runMany: func(a *arguments) []*tensor { values, vectors := a.x().Eigh(); return []*tensor{values, vectors} }},
		"Eig": {operands: "x", runMany: func(a *arguments) []*tensor {
			x := floating(a.x())
			values, vectors := op.Eig(x, ifComplex(x, same, func(x *tensor) *tensor { return tf.Complex(x, x) }).DType())
			return []*tensor{values, vectors}
		}},
		"LuFactor": {operands: "x", runMany: func(a *arguments) []*tensor {
			factors, order := op.Lu(a.x())
			return []*tensor{factors, op.InvertPermutation(order)}
		}},
		"Qr": {operands: "x", settings: "mode=reduced", runMany: func(a *arguments) []*tensor {
			q, r := op.Qr(a.x(), op.QrFullMatrices(choice(a, "mode", map[string]bool{"reduced": false, "complete": true})))
			return []*tensor{q, r}
		}},
		"SVD": {operands: "x", settings: "full_matrices=True compute_uv=True", runMany: func(a *arguments) []*tensor {
			s, u, v := op.Svd(a.x(), op.SvdFullMatrices(setting(a, "full_matrices", true) && setting(a, "compute_uv", true)))
			if !setting(a, "compute_uv", true) {
				return []*tensor{s}
			}
			return []*tensor{u, s, v.Adjoint()}
		}},
	})
}

// roundingOf returns the share of the largest singular value that rounding alone may give another.
func roundingOf(x *tensor) *tensor {
	unit := 0x1p-23
	if x.DType() == tf.Float64 {
		unit = 0x1p-52
	}
	return x.DynamicDim(-1).Maximum(x.DynamicDim(-2)).Cast(x.DType()).Mul(unit)
}

// pseudoInverse leaves out the singular values below rcond, which by default is a multiple of the rounding.
func pseudoInverse(a *arguments, x *tensor, multiple float64) *tensor {
	s, u, v := x.SVD()
	share := roundingOf(x).Mul(multiple)
	if a.has("rcond") {
		share = a.as("rcond", s.DType())
	}
	kept := tf.Where(s.Greater(s.Max(-1, tf.KeepDims).Mul(share)), s, math.Inf(1))
	return v.Div(kept.ExpandDims(-2)).MatMul(u.Adjoint())
}

func matrixPower(a *arguments) *tensor {
	x, n := a.x(), setting(a, "n", 0)
	if n < 0 {
		x, n = x.Inverse(), -n
	}
	y := x.ZerosLike().SetDiag(x.DiagPart().OnesLike())
	for ; n > 0; n, x = n/2, x.MatMul(x) {
		if n%2 == 1 {
			y = y.MatMul(x)
		}
	}
	return y
}

func kron(x, y *tensor) *tensor {
	rank := max(x.Rank(), y.Rank())
	var left, right, merged []tf.Operand
	sizeOf := func(t *tensor, axis int) *tensor {
		if axis -= rank - t.Rank(); axis < 0 {
			return tf.Scalar[int32](1)
		}
		return t.DynamicDim(axis)
	}
	for axis := range rank {
		m, n := sizeOf(x, axis), sizeOf(y, axis)
		left, right, merged = append(left, m, 1), append(right, 1, n), append(merged, m.Mul(n))
	}
	return x.ReshapeTo(tf.ShapeOf(left...)).Mul(y.ReshapeTo(tf.ShapeOf(right...))).ReshapeTo(tf.ShapeOf(merged...))
}

// cross takes a vector of two for one whose third element is zero.
func cross(a *arguments) *tensor {
	axis := func(name string) int { return setting(a, "axis", setting(a, name, -1)) }
	pair := a.promoted("x1", "x2")
	x, y := pair[0].MoveAxis(axis("axisa"), -1), pair[1].MoveAxis(axis("axisb"), -1)
	flat := x.Shape().Dim(-1) == 2 && y.Shape().Dim(-1) == 2
	turned := func(v *tensor, by int) *tensor {
		if v.Shape().Dim(-1) == 2 {
			v = tf.Concat(-1, v, between(v, -1, nil, 1).ZerosLike())
		}
		return v.Roll(-by, -1)
	}
	product := turned(x, 1).Mul(turned(y, 2)).Sub(turned(x, 2).Mul(turned(y, 1)))
	if flat {
		return product.Slice(tf.Ellipsis, tf.At(2))
	}
	return product.MoveAxis(-1, axis("axisc"))
}

func correlate(a *arguments) *tensor {
	pair := a.promoted("x1", "x2")
	x, y := floating(pair[0]), floating(pair[1])
	n, m := x.DynamicDim(0), y.DynamicDim(0)
	padded := op.Pad(x, tf.ShapeOf(m.Sub(1), m.Sub(1)).Reshape(1, 2))
	full := nn.Conv(padded.Reshape(1, -1, 1), y.Reshape(-1, 1, 1), nn.ConvOptions{}).Reshape(-1)
	shorter, longer := n.Minimum(m), n.Maximum(m)
	middle := shorter.Sub(1).Add(n.Less(m).Cast(tf.Int32)).FloorDiv(2)
	return full.Slice(choice(a, "mode", map[string]tf.Index{"full": tf.All, "valid": tf.Span(shorter.Sub(1), longer), "same": tf.Span(middle, middle.Add(longer))}))
}
