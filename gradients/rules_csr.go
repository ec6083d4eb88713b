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
	"SparseMatrixTranspose": adjoint("SparseMatrixTranspose"),
	"SparseMatrixMatMul":    csrMatMulGrad,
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
