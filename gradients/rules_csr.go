package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The gradient of a CSR matrix is a CSR matrix with the same pattern of elements.
var csrRules = ruleSet{
	"DenseToCSRSparseMatrix": unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return op.CSRSparseMatrixToDense(g, x.DType()) }),
	"CSRSparseMatrixToDense": unary(func(g, matrix, _ *tf.Tensor) *tf.Tensor {
		indices, _, _ := op.CSRSparseMatrixToSparseTensor(matrix, g.DType())
		return op.DenseToCSRSparseMatrix(g, indices)
	}),
	"SparseTensorToCSRSparseMatrix": func(b *Backward) tensors {
		_, values, _ := op.CSRSparseMatrixToSparseTensor(b.Grad(0), b.Input(1).DType())
		return tensors{nil, values}
	},
	"CSRSparseMatrixToSparseTensor": func(b *Backward) tensors {
		return tensors{op.SparseTensorToCSRSparseMatrix(b.Output(0), b.Grad(1), b.Output(2))}
	},
	"SparseMatrixTranspose":    adjoint("SparseMatrixTranspose"),
	"SparseMatrixMatMul":       csrMatMulGrad,
	"SparseMatrixSparseMatMul": csrSparseMatMulGrad,
}

// A csrPattern is the elements of a CSR matrix.
type csrPattern struct{ indices, values, shape *tf.Tensor }

func patternOf(matrix *tf.Tensor, dtype tf.DType) (p csrPattern) {
	p.indices, p.values, p.shape = op.CSRSparseMatrixToSparseTensor(matrix, dtype)
	return p
}

// take returns a CSR matrix's values at the pattern's places, summed over a batch that the pattern was broadcast to.
func (p csrPattern) take(matrix *tf.Tensor) *tf.Tensor {
	from, size := patternOf(matrix, p.values.DType()), p.shape.Prod()
	wanted, present := flatIndices(p.indices, p.shape), flatIndices(from.indices, from.shape).Mod(size.Maximum(1))
	places := wanted.SearchSorted(present)
	found := tf.Concat(0, wanted, size.Reshape(1)).Gather(places, 0).Equal(present)
	return from.values.SegmentSum(tf.Where(found, places, -1), wanted.DynamicSize())
}

func (p csrPattern) with(values *tf.Tensor) *tf.Tensor {
	return op.SparseTensorToCSRSparseMatrix(p.indices, values, p.shape)
}

func csrSparseMatMulGrad(b *Backward) tensors {
	g, left, right, dtype := b.Grad(0), b.Input(0), b.Input(1), b.DType("type")
	if dtype.IsComplex() {
		return b.Fail("only real matrices have a gradient")
	}
	flipLeft, flipRight := b.Bool("transpose_a") || b.Bool("adjoint_a"), b.Bool("transpose_b") || b.Bool("adjoint_b")
	// within is the product of x and y, or if flipped its transpose, at the elements of an operand.
	within := func(operand *tf.Tensor, flipped bool, x, y *tf.Tensor, flipX, flipY bool) partial {
		if flipped {
			x, y, flipX, flipY = y, x, !flipY, !flipX
		}
		return func() *tf.Tensor {
			p := patternOf(operand, dtype)
			return p.with(p.take(op.SparseMatrixSparseMatMul(x, y, dtype, op.SparseMatrixSparseMatMulTransposeA(flipX), op.SparseMatrixSparseMatMulTransposeB(flipY))))
		}
	}
	return b.each(within(left, flipLeft, g, right, false, !flipRight), within(right, flipRight, left, g, !flipLeft, false))
}

func csrMatMulGrad(b *Backward) tensors {
	g, matrix, dense := b.Grad(0), b.Input(0), b.Input(1)
	if g.DType().IsComplex() {
		return b.Fail("only real matrices have a gradient")
	}
	flipSparse, flipDense := b.Bool("transpose_a") || b.Bool("adjoint_a"), b.Bool("transpose_b") || b.Bool("adjoint_b")
	if b.Bool("transpose_output") {
		g = dagger(g)
	}
	return b.each(
		func() *tf.Tensor {
			indices, _, shape := op.CSRSparseMatrixToSparseTensor(matrix, g.DType())
			rows := indices.Slice(tf.All, tf.To(-1))
			columns := tf.Concat(1, indices.Slice(tf.All, tf.To(-2)), indices.Slice(tf.All, tf.From(-1)))
			if flipSparse {
				rows, columns = columns, rows
			}
			if flipDense {
				dense = dagger(dense)
			}
			values := op.GatherNd(g, rows).Mul(op.GatherNd(dense, columns)).Sum(-1)
			return op.SparseTensorToCSRSparseMatrix(indices, values, shape)
		},
		func() *tf.Tensor {
			return op.SparseMatrixMatMul(matrix, g,
				op.SparseMatrixMatMulTransposeA(!flipSparse), op.SparseMatrixMatMulTransposeOutput(flipDense))
		})
}
