package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var decompositionRules = ruleSet{
	"Cholesky":         unary(choleskyGrad),
	"Qr":               qrGrad,
	"SelfAdjointEigV2": selfAdjointEigGrad,
	"Eig":              eigGrad,
	"Svd":              svdGrad,
}

// lowerHalf is the lower triangle of x, with half of the diagonal.
func lowerHalf(x *tf.Tensor) *tf.Tensor {
	return triangle(op.MatrixSetDiag(x, op.MatrixDiagPart(x).Mul(0.5)), true)
}

// sandwich is left·middle·rightᴴ.
func sandwich(left, middle, right *tf.Tensor) *tf.Tensor {
	return left.MatMul(batchMatMul(middle, right, false, true))
}

// choleskyGrad is symmetric, as the input is taken to be.
func choleskyGrad(g, _, l *tf.Tensor) *tf.Tensor {
	inverse := solveTriangular(l, identityLike(l), true, true)
	return plusDagger(sandwich(inverse, lowerHalf(batchMatMul(l, g, true, false)), inverse)).Mul(0.5)
}

func qrGrad(b *Backward) tensors {
	x, q, r, dq, dr := b.Input(0), b.Output(0), b.Output(1), b.Grad(0), b.Grad(1)
	rows, columns := x.Shape().Dim(-2), x.Shape().Dim(-1)
	switch {
	case rows == tf.Unknown || columns == tf.Unknown:
		return b.failNotStatic("the size of the matrices")
	case rows > columns && b.Bool("full_matrices"):
		return b.Fail("the extra columns of full_matrices are not unique, so they have no gradient")
	case rows >= columns:
		return tensors{tallQRGrad(q, r, dq, dr)}
	}
	// A wide matrix is a square one beside more columns, for which r = qᴴx.
	square := func(t *tf.Tensor) *tf.Tensor { return t.Slice(tf.Ellipsis, tf.To(rows)) }
	rest := func(t *tf.Tensor) *tf.Tensor { return t.Slice(tf.Ellipsis, tf.From(rows)) }
	dq = dq.Add(batchMatMul(rest(x), rest(dr), false, true))
	return tensors{tf.Concat(-1, tallQRGrad(q, square(r), dq, square(dr)), q.MatMul(rest(dr)))}
}

func tallQRGrad(q, r, dq, dr *tf.Tensor) *tf.Tensor {
	m := batchMatMul(r, dr, false, true).Sub(batchMatMul(dq, q, true, false))
	numerator := dq.Add(q.MatMul(plusDagger(lowerHalf(m))))
	return dagger(solveTriangular(r, dagger(numerator), false, false))
}

// softReciprocal is 1/x, but zero at zero, so that repeated eigenvalues and
// singular values leave the gradient finite.
func softReciprocal(x *tf.Tensor) *tf.Tensor { return x.Div(x.Square().Add(1e-20)) }

// inverseGaps has 1/(values[j]-values[i]) at row i and column j, and a zero diagonal.
func inverseGaps(values *tf.Tensor) *tf.Tensor {
	gaps := values.ExpandDims(-2).Sub(values.ExpandDims(-1))
	return op.MatrixSetDiag(softReciprocal(gaps), values.ZerosLike())
}

// selfAdjointEigGrad is lower triangular, since the op reads no more.
func selfAdjointEigGrad(b *Backward) tensors {
	middle, v := op.MatrixDiag(b.Grad(0)), b.Output(1)
	if !b.Bool("compute_v") {
		_, v = op.SelfAdjointEigV2(b.Input(0))
	} else if b.HasGrad(1) {
		middle = middle.Add(inverseGaps(b.Output(0)).Mul(batchMatMul(v, b.Grad(1), true, false)))
	}
	return tensors{lowerHalf(plusDagger(sandwich(v, middle, v)))}
}

func eigGrad(b *Backward) tensors {
	x, middle, v := b.Input(0), op.MatrixDiag(b.Grad(0)), b.Output(1)
	if !b.Bool("compute_v") {
		_, v = op.Eig(x, middle.DType())
	} else if b.HasGrad(1) {
		// Eigenvectors keep unit length, so the part of their gradient that
		// would stretch them is removed.
		turn := batchMatMul(v, b.Grad(1), true, false)
		stretch := realPart(op.MatrixDiagPart(turn)).Cast(v.DType()).ExpandDims(-2)
		turn = turn.Sub(batchMatMul(v, v, true, false).Mul(stretch))
		middle = middle.Add(conj(inverseGaps(b.Output(0))).Mul(turn))
	}
	d := op.MatrixSolve(v, batchMatMul(middle, v, false, true), op.MatrixSolveAdjoint(true))
	if !x.DType().IsComplex() {
		d = realPart(d)
	}
	return tensors{d}
}

func svdGrad(b *Backward) tensors {
	x, s, u, v := b.Input(0), b.Output(0), b.Output(1), b.Output(2)
	middle := op.MatrixDiag(b.Grad(0))
	if !b.HasGrad(1) && !b.HasGrad(2) || !b.Bool("compute_uv") {
		if !b.Bool("compute_uv") || b.Bool("full_matrices") {
			_, u, v = op.Svd(x)
		}
		return tensors{sandwich(u, middle, v)}
	}
	rows, columns := x.Shape().Dim(-2), x.Shape().Dim(-1)
	if b.Bool("full_matrices") && (rows != columns || rows == tf.Unknown) {
		return b.Fail("with full_matrices, only the singular vectors of square matrices have a gradient")
	}
	if x.DType().IsComplex() {
		return b.Fail("complex singular vectors have no gradient, only the singular values")
	}
	gaps, row := inverseGaps(s.Square()), s.ExpandDims(-2)
	// Each side's vectors turn within their span, and may leave it.
	side := func(w, dw *tf.Tensor) (within, outside *tf.Tensor) {
		turn := batchMatMul(w, dw, true, false)
		return plusDagger(gaps.Mul(turn)).Mul(row), dw.Sub(w.MatMul(turn)).Mul(softReciprocal(row))
	}
	uWithin, uOutside := side(u, b.Grad(1))
	vWithin, vOutside := side(v, b.Grad(2))
	return tensors{tf.AddN(
		sandwich(u, tf.AddN(middle, uWithin, dagger(vWithin)), v),
		batchMatMul(uOutside, v, false, true),
		batchMatMul(u, vOutside, false, true))}
}
