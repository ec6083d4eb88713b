package tf

// Diag turns the vectors along the last axis into diagonal matrices.
func (t *Tensor) Diag() *Tensor {
	inferred := asIndex(-1)
	return rawMatrixDiagV3(t, asIndex(0), inferred, inferred, zeroOf(t.DType()))
}

// DiagPart returns the diagonal of each matrix in the last two axes.
func (t *Tensor) DiagPart() *Tensor { return rawMatrixDiagPartV3(t, asIndex(0), zeroOf(t.DType())) }

// SetDiag returns the matrices of t with their diagonals replaced.
func (t *Tensor) SetDiag(diagonal Operand) *Tensor {
	return rawMatrixSetDiagV3(t, t.like(diagonal), asIndex(0))
}

// Trace returns the sum of each matrix's diagonal.
func (t *Tensor) Trace() *Tensor { return t.DiagPart().Sum(-1) }

// BandPart zeroes all of each matrix but its diagonal and the given numbers of
// diagonals below and above it. A negative number keeps that whole triangle,
// so BandPart(-1, 0) is the lower triangle.
func (t *Tensor) BandPart(below, above int) *Tensor {
	return rawMatrixBandPart(t, asIndex(below), asIndex(above))
}

// Adjoint returns the conjugate transpose of each matrix.
func (t *Tensor) Adjoint() *Tensor { return t.SwapAxes(-1, -2).Conj() }

// Inverse returns the inverse of each square matrix. Solve is more accurate
// than multiplying by it.
func (t *Tensor) Inverse() *Tensor { return rawMatrixInverse(t) }

// Det returns the determinant of each square matrix.
func (t *Tensor) Det() *Tensor { return rawMatrixDeterminant(t) }

// LogDet returns the sign of each square matrix's determinant and the
// logarithm of its absolute value, which does not overflow.
func (t *Tensor) LogDet() (sign, logAbs *Tensor) { return rawLogMatrixDeterminant(t) }

// Solve returns the matrices x for which t.MatMul(x) is rhs.
func (t *Tensor) Solve(rhs *Tensor) *Tensor { return rawMatrixSolve(t, rhs) }

// SolveLower is Solve for lower triangular matrices, such as those from
// Cholesky. It does not read the upper triangle.
func (t *Tensor) SolveLower(rhs *Tensor) *Tensor { return rawMatrixTriangularSolve(t, rhs) }

// SolveUpper is Solve for upper triangular matrices, such as those from QR.
// It does not read the lower triangle.
func (t *Tensor) SolveUpper(rhs *Tensor) *Tensor {
	return rawMatrixTriangularSolve(t, rhs, withAttr("lower", false))
}

// LeastSquares returns the matrices x that bring t.MatMul(x) closest to rhs.
// The matrices of t must have full rank.
func (t *Tensor) LeastSquares(rhs *Tensor) *Tensor { return rawMatrixSolveLs(t, rhs, Scalar(0.0)) }

// Cholesky returns the lower triangular l with l.MatMul(l.Adjoint()) equal to
// t. A matrix that is not positive definite gives NaNs.
func (t *Tensor) Cholesky() *Tensor { return rawCholesky(t) }

// QR factors each matrix into q, with orthonormal columns, and the square or
// wide upper triangular r.
func (t *Tensor) QR() (q, r *Tensor) { return rawQr(t) }

// SVD returns each matrix's singular values, largest first, and its left and
// right singular vectors as columns: t is u · Diag(s) · Adjoint(v).
func (t *Tensor) SVD() (s, u, v *Tensor) { return rawSvd(t) }

// Eigh returns the eigenvalues, smallest first, and the eigenvectors, as
// columns, of symmetric or Hermitian matrices. It reads the lower triangle.
func (t *Tensor) Eigh() (values, vectors *Tensor) { return rawSelfAdjointEigV2(t) }
