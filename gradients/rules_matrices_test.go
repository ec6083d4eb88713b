package gradients

import "github.com/tfgopher/tfgopher/tf"

var flips = [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}}

func matMulCases(d *draws) (cases []program) {
	for _, flip := range flips {
		cases = append(cases,
			raw("MatMul", d.complex(3, 3), d.complex(3, 3)).with("transpose_a", flip[0], "transpose_b", flip[1]),
			raw("BatchMatMulV2", d.complex(2, 1, 3, 3), d.complex(2, 3, 3)).with("adj_x", flip[0], "adj_y", flip[1]),
			raw("BatchMatMulV2", d.real(2, 3, 3), d.real(3, 3)).with("adj_x", flip[0], "adj_y", flip[1]))
	}
	einsum := func(equation string, operands ...any) program {
		return raw("Einsum", list(operands)).with("equation", equation)
	}
	return append(cases,
		raw("MatMul", d.real(2, 3), d.real(3, 4)),
		raw("MatMul", d.real(0, 3), d.real(3, 4)),
		raw("SparseMatMul", d.single(2, 3), d.single(4, 3)).with("transpose_b", true),
		raw("BatchMatMul", d.real(2, 2, 3), d.real(2, 3, 4)),
		raw("BatchMatMulV2", d.real(2, 3), d.real(2, 3, 4)),
		raw("BatchMatMulV3", d.real(2, 2, 3), d.real(1, 3, 4)).with("Tout", tf.Float64),
		raw("Cross", d.real(2, 3), d.real(2, 3)),
		einsum("abc,cde->abde", d.real(2, 3, 2), d.real(2, 2, 3)),
		einsum("...x,xy->...y", d.real(2, 3, 2), d.real(2, 4)),
		einsum("...ij,...jk->...ik", d.real(2, 1, 2, 3), d.real(3, 3, 2)),
		einsum("a...b,b...->...", d.real(2, 1, 3), d.real(3, 4)),
		einsum("ab,cd->ad", d.real(2, 3), d.real(4, 2)),
		einsum("aab,b->a", d.real(2, 2, 3), d.real(3)),
		einsum("ii->", d.real(3, 3)),
		einsum("i->ii", d.real(3)),
		einsum("ab,bc->ca", d.complex(2, 3), d.complex(3, 2)),
		einsum("ab,bc->ac", d.real(0, 3), d.real(3, 2)),
	)
}

func matrixCases(d *draws) (cases []program) {
	for _, dtype := range bothKinds {
		for _, flip := range []bool{false, true} {
			cases = append(cases,
				raw("MatrixInverse", d.dominant(dtype, 2, 3, 3)).with("adjoint", flip),
				raw("MatrixSolve", d.dominant(dtype, 2, 3, 3), d.of(dtype, 2, 3, 2)).with("adjoint", flip),
				raw("MatrixTriangularSolve", d.dominant(dtype, 3, 3), d.of(dtype, 2, 3, 2)).with("adjoint", flip, "lower", flip))
		}
		cases = append(cases,
			raw("TridiagonalMatMul", d.of(dtype, 2, 1, 3), d.of(dtype, 2, 1, 3), d.of(dtype, 2, 1, 3), d.of(dtype, 2, 3, 2)))
	}
	band, zero, ridge := []int{-1, 1}, fixed{tf.Scalar(0.0)}, fixed{tf.Scalar(0.1)}
	heavyMiddle := reals(0, 4, 0).Reshape(3, 1)
	return append(cases,
		raw("Diag", d.real(2, 2)),
		raw("DiagPart", d.real(3, 3)),
		raw("MatrixBandPart", d.real(2, 3, 4), 1, 0),
		raw("MatrixDiag", d.real(2, 3)),
		raw("MatrixDiagV2", d.real(2, 3), 1, 4, 4, d.real()),
		raw("MatrixDiagV3", d.real(3, 3), band, 3, 3, zero).with("align", "LEFT_RIGHT"),
		raw("MatrixDiagPart", d.real(2, 3, 2)),
		raw("MatrixDiagPartV2", d.real(3, 4), band, d.real()),
		raw("MatrixDiagPartV3", d.real(2, 3, 3), band, zero),
		raw("MatrixSetDiag", d.real(2, 3, 2), d.real(2, 2)),
		raw("MatrixSetDiagV2", d.real(3, 3), d.real(2), 1),
		raw("MatrixSetDiagV3", d.real(3, 3), d.real(3, 3), band),

		raw("MatrixDeterminant", d.real(2, 3, 3)),
		raw("MatrixDeterminant", d.complex(3, 3)).beyondPython(),
		raw("LogMatrixDeterminant", d.dominant(tf.Float64, 2, 3, 3)),
		raw("MatrixSquareRoot", d.dominant(tf.Float64, 2, 3, 3)),
		raw("BandedTriangularSolve", d.positive(2, 4), d.real(4, 2)),
		raw("BandedTriangularSolve", d.positive(2, 2, 4), d.real(2, 4, 2)).with("lower", false, "adjoint", true),
		raw("BandedTriangularSolve", d.positive(1, 3), d.real(3, 2)).beyondPython(),
		raw("MatrixSolveLs", d.real(2, 4, 2), d.real(2, 4, 3), ridge),
		raw("MatrixSolveLs", d.real(2, 4), d.real(2, 3), ridge),
		raw("TridiagonalSolve", d.real(2, 3, 4).Add(heavyMiddle), d.real(2, 4, 2)),
		raw("TridiagonalSolve", d.complex(3, 4).Add(heavyMiddle.Cast(tf.Complex128)), d.complex(4, 2)).beyondPython(),
	)
}

func decompositionCases(d *draws) (cases []program) {
	for _, dtype := range bothKinds {
		x := d.dominant(dtype, 2, 3, 3)
		cases = append(cases,
			raw("Cholesky", raw("BatchMatMulV2", x, x).with("adj_y", true)),
			raw("Qr", d.of(dtype, 2, 4, 3)),
			raw("Qr", d.of(dtype, 2, 3)),
			raw("Eig", d.of(dtype, 3, 3)).with("Tout", tf.Complex128, "compute_v", false).output(0).firstOrder(),
			// The moduli of eigenvectors do not depend on their arbitrary phase.
			raw("ComplexAbs", raw("Eig", d.of(dtype, 3, 3)).with("Tout", tf.Complex128).output(1)).with("Tout", tf.Float64).firstOrder())
	}
	return append(cases,
		raw("Cholesky", reals(2, 1, 1, 3).Reshape(2, 2)).byConvention(),
		raw("Qr", d.real(3, 3)).with("full_matrices", true),
		raw("SelfAdjointEigV2", d.real(2, 3, 3)),
		raw("SelfAdjointEigV2", d.real(3, 3)).with("compute_v", false).output(0),
		raw("SelfAdjointEigV2", reals(2, 0, 0, 2).Reshape(2, 2)).byConvention().firstOrder(),
		raw("Svd", d.real(3, 2)).with("compute_uv", false).output(0),
		raw("Real", raw("Svd", d.complex(3, 2)).with("compute_uv", false).output(0)).with("Tout", tf.Float64).firstOrder(),
		raw("Svd", d.real(2, 4, 2)),
		raw("Svd", d.real(2, 3)),
		raw("Svd", d.real(3, 3)),
		raw("Svd", d.real(2, 3)).with("full_matrices", true).output(0),
	)
}
