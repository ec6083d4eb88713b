package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var matrixRules = ruleSet{
	"Diag":             adjoint("DiagPart"),
	"DiagPart":         adjoint("Diag"),
	"MatrixBandPart":   adjoint("MatrixBandPart"),
	"MatrixDiag":       adjoint("MatrixDiagPart"),
	"MatrixDiagV2":     byPosition("MatrixDiagV2", 0, 0, 4),
	"MatrixDiagV3":     byPosition("MatrixDiagV3", 0, 0, 4),
	"MatrixDiagPart":   unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return op.MatrixSetDiag(x.ZerosLike(), g) }),
	"MatrixDiagPartV2": byPosition("MatrixDiagPartV2", 0, 0, 2),
	"MatrixDiagPartV3": byPosition("MatrixDiagPartV3", 0, 0, 2),
	"MatrixSetDiag":    byPosition("MatrixSetDiag", 0, 0, 1),
	"MatrixSetDiagV2":  byPosition("MatrixSetDiagV2", 0, 0, 1),
	"MatrixSetDiagV3":  byPosition("MatrixSetDiagV3", 0, 0, 1),

	"MatrixInverse": func(b *Backward) tensors {
		y, flip := b.Output(0), b.Bool("adjoint")
		return tensors{batchMatMul(y, batchMatMul(b.Grad(0), y, flip, !flip), !flip, false).Neg()}
	},
	"MatrixDeterminant":    unary(func(g, x, y *tf.Tensor) *tf.Tensor { return logDeterminantGrad(g.Mul(conj(y)), x) }),
	"LogMatrixDeterminant": func(b *Backward) tensors { return tensors{logDeterminantGrad(b.Grad(1), b.Input(0))} },
	"MatrixSquareRoot":     squareRootGrad,

	"MatrixSolve": solveGrad(
		func(b *Backward, g *tf.Tensor) *tf.Tensor {
			return op.MatrixSolve(b.Input(0), g, op.MatrixSolveAdjoint(!b.Bool("adjoint")))
		},
		func(_ *Backward, full *tf.Tensor) *tf.Tensor { return full }),
	"MatrixTriangularSolve": solveGrad(
		func(b *Backward, g *tf.Tensor) *tf.Tensor {
			return solveTriangular(b.Input(0), g, b.Bool("lower"), !b.Bool("adjoint"))
		},
		func(b *Backward, full *tf.Tensor) *tf.Tensor { return triangle(full, b.Bool("lower")) }),
	"BandedTriangularSolve": solveGrad(
		func(b *Backward, g *tf.Tensor) *tf.Tensor {
			return op.BandedTriangularSolve(b.Input(0), g,
				op.BandedTriangularSolveLower(b.Bool("lower")), op.BandedTriangularSolveAdjoint(!b.Bool("adjoint")))
		},
		storedBands),
	"MatrixSolveLs":     leastSquaresGrad,
	"TridiagonalMatMul": tridiagonalMatMulGrad,
	"TridiagonalSolve":  tridiagonalSolveGrad,
}

// dagger is the conjugate transpose of each matrix, at any rank.
func dagger(x *tf.Tensor) *tf.Tensor { return conj(op.Einsum(tensors{x}, "...ij->...ji")) }

func plusDagger(x *tf.Tensor) *tf.Tensor { return x.Add(dagger(x)) }

func triangle(x *tf.Tensor, lower bool) *tf.Tensor {
	if lower {
		return op.MatrixBandPart(x, int32Scalar(-1), int32Scalar(0))
	}
	return op.MatrixBandPart(x, int32Scalar(0), int32Scalar(-1))
}

func solveTriangular(matrix, rhs *tf.Tensor, lower, flip bool) *tf.Tensor {
	return op.MatrixTriangularSolve(matrix, rhs, op.MatrixTriangularSolveLower(lower), op.MatrixTriangularSolveAdjoint(flip))
}

// identityLike is an identity matrix for each square matrix of x.
func identityLike(x *tf.Tensor) *tf.Tensor { return op.MatrixDiag(op.MatrixDiagPart(x).OnesLike()) }

func logDeterminantGrad(g, x *tf.Tensor) *tf.Tensor {
	return g.ExpandDims(-1).ExpandDims(-1).Mul(op.MatrixInverse(x, op.MatrixInverseAdjoint(true)))
}

// squareRootGrad solves the Sylvester equation rᴴd + drᴴ = g as one linear
// system in all the elements of d.
func squareRootGrad(b *Backward) tensors {
	g, root := b.Grad(0), conj(b.Output(0))
	identity := identityLike(root)
	system := op.Einsum(tensors{root, identity}, "...ki,...jl->...ijkl").
		Add(op.Einsum(tensors{identity, root}, "...ik,...jl->...ijkl"))
	n := root.DynamicDim(-1).Square()
	d := op.MatrixSolve(system.ReshapeTo(tf.ShapeOf(-1, n, n)), g.ReshapeTo(tf.ShapeOf(-1, n, 1)))
	return tensors{op.Reshape(d, root.DynamicShape())}
}

// solveGrad is the rule of y = A⁻¹b. solveFlipped solves the adjoint system, and
// stored picks from a full matrix the elements that the op's input holds.
func solveGrad(solveFlipped, stored func(b *Backward, t *tf.Tensor) *tf.Tensor) Rule {
	return func(b *Backward) tensors {
		matrix, rhs, y := b.Input(0), b.Input(1), b.Output(0)
		d := solveFlipped(b, b.Grad(0))
		return b.each(
			func() *tf.Tensor {
				left, right := d, y
				if b.Bool("adjoint") {
					left, right = y, d
				}
				return sumBatchesTo(stored(b, batchMatMul(left, right, false, true).Neg()), matrix, rhs)
			},
			func() *tf.Tensor { return sumBatchesTo(d, rhs, matrix) })
	}
}

func storedBands(b *Backward, full *tf.Tensor) *tf.Tensor {
	bands := b.Input(0).DynamicDim(-2)
	diagonals := tf.ShapeOf(0, bands.Sub(1))
	if b.Bool("lower") {
		diagonals = tf.ShapeOf(oneMinus(bands), 0)
	}
	part := op.MatrixDiagPartV3(full, diagonals, number(0, full), op.MatrixDiagPartV3Align("LEFT_RIGHT"))
	// A single diagonal comes without its axis.
	shape := tf.Concat(0, full.DynamicShape().Slice(tf.To(-2)), tf.ShapeOf(bands, full.DynamicDim(-1)))
	return op.Reshape(part, shape)
}

func leastSquaresGrad(b *Backward) tensors {
	g, a, rhs, y := b.Grad(0), b.Input(0), b.Input(1), b.Output(0)
	rows, columns := a.Shape().Dim(-2), a.Shape().Dim(-1)
	if !b.Bool("fast") {
		return b.Fail("only the fast method has a gradient")
	}
	if rows == tf.Unknown || columns == tf.Unknown {
		return b.failNotStatic("the size of the matrices")
	}
	tall := rows >= columns
	gram := batchMatMul(a, a, tall, !tall)
	gram = gram.Add(identityLike(gram).Mul(b.Input(2).Cast(a.DType())))
	if tall {
		z := op.MatrixSolve(gram, g)
		da := batchMatMul(rhs, z, false, true).Sub(a.MatMul(plusDagger(batchMatMul(z, y, false, true))))
		return tensors{da, a.MatMul(z)}
	}
	d := op.MatrixSolve(gram, a.MatMul(g))
	residual := g.Sub(batchMatMul(a, d, true, false))
	return tensors{batchMatMul(op.MatrixSolve(gram, rhs), residual, false, true).Sub(batchMatMul(d, y, false, true)), d}
}

// nextRows moves each row up by one, and previousRows down. Zeros come in.
func nextRows(x *tf.Tensor) *tf.Tensor {
	return tf.Concat(-2, x.Slice(tf.Ellipsis, tf.From(1), tf.All), x.Slice(tf.Ellipsis, tf.To(1), tf.All).ZerosLike())
}

func previousRows(x *tf.Tensor) *tf.Tensor {
	return tf.Concat(-2, x.Slice(tf.Ellipsis, tf.To(1), tf.All).ZerosLike(), x.Slice(tf.Ellipsis, tf.To(-1), tf.All))
}

// threeDiagonals gives the upper, main and lower diagonal of g·xᴴ, each as a row.
func threeDiagonals(g, x *tf.Tensor) tensors {
	x = conj(x)
	diagonals := tensors{nextRows(x), x, previousRows(x)}
	for i, rows := range diagonals {
		diagonals[i] = g.Mul(rows).Sum(-1).ExpandDims(-2)
	}
	return diagonals
}

// flipDiagonals gives the diagonals of a tridiagonal matrix's adjoint.
func flipDiagonals(upper, main, lower *tf.Tensor) tensors {
	return tensors{conj(dagger(nextRows(dagger(lower)))), conj(main), conj(dagger(previousRows(dagger(upper))))}
}

func tridiagonalMatMulGrad(b *Backward) tensors {
	g, flipped := b.Grad(0), flipDiagonals(b.Input(0), b.Input(1), b.Input(2))
	return append(threeDiagonals(g, b.Input(3)), op.TridiagonalMatMul(flipped[0], flipped[1], flipped[2], g))
}

func tridiagonalSolveGrad(b *Backward) tensors {
	rows := b.Input(0).Split(3, -2)
	d := b.run("TridiagonalSolve", tf.Concat(-2, flipDiagonals(rows[0], rows[1], rows[2])...), b.Grad(0))
	return b.each(func() *tf.Tensor { return tf.Concat(-2, threeDiagonals(d, b.Output(0))...).Neg() }, given(d))
}
