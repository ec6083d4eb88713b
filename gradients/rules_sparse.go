package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A sparse or ragged tensor is several inputs, of which the values have a gradient.
var sparseRules = ruleSet{
	"SparseReorder":       byPosition("SparseReorder", 1, 1),
	"SparseToDense":       byPosition("SparseToDense", 0, 2, 3),
	"SparseFillEmptyRows": fillEmptyRowsGrad("SparseFillEmptyRowsGrad"),
	"SparseSlice": func(b *Backward) tensors {
		return tensors{nil, op.SparseSliceGrad(b.Grad(1), b.Input(0), b.Input(3), b.Output(0))}
	},
	"SparseAdd": func(b *Backward) tensors {
		left, right := op.SparseAddGrad(b.Grad(1), b.Input(0), b.Input(3), b.Output(0))
		return tensors{1: left, 4: right}
	},
	"SparseTensorDenseAdd": func(b *Backward) tensors {
		return b.each(nil, func() *tf.Tensor { return op.GatherNd(b.Grad(0), b.Input(0)) }, nil, given(b.Grad(0)))
	},
	"SparseDenseCwiseAdd":     sparseDenseGrad(unchanged, unchanged),
	"SparseDenseCwiseMul":     sparseDenseGrad(timesRight, timesLeft),
	"SparseDenseCwiseDiv":     sparseDenseGrad(quotientPartials(op.RealDiv)),
	"SparseSparseMaximum":     sparseExtremumGrad,
	"SparseSparseMinimum":     sparseExtremumGrad,
	"SparseReduceSum":         sparseReduceSumGrad,
	"SparseSoftmax":           sparseSoftmaxGrad,
	"SparseTensorDenseMatMul": sparseMatMulGrad,

	"RaggedFillEmptyRows":  fillEmptyRowsGrad("RaggedFillEmptyRowsGrad"),
	"RaggedTensorToTensor": raggedToTensorGrad,
	"RaggedGather":         raggedGatherGrad,
	"RaggedTensorToSparse": func(b *Backward) tensors {
		last := len(b.Inputs()) - 1
		return append(make(tensors, last), reshapeLike(b.Grad(1), b.Input(last)))
	},
}

// flatIndices numbers the elements of a sparse tensor in row-major order.
func flatIndices(indices, shape *tf.Tensor) *tf.Tensor {
	strides := op.Cumprod(shape, tf.Scalar[int32](0), op.CumprodExclusive(true), op.CumprodReverse(true))
	return indices.Mul(strides).Sum(1).Reshape(-1)
}

// sparseExtremumGrad gives a tie to the first operand, as Maximum does.
func sparseExtremumGrad(b *Backward) tensors {
	all, y := flatIndices(b.Output(0), b.Input(2)), b.Output(1)
	place := func(indices *tf.Tensor) *tf.Tensor { return all.SearchSorted(flatIndices(indices, b.Input(2))) }
	first, second := place(b.Input(0)), place(b.Input(3))
	firstWins := b.Input(1).SegmentSum(first, y.DynamicSize()).Equal(y)
	return tensors{1: tf.Where(firstWins, b.Grad(1), 0).Gather(first, 0), 4: tf.Where(firstWins, 0, b.Grad(1)).Gather(second, 0)}
}

func raggedToTensorGrad(b *Backward) tensors {
	kinds, _ := b.node.Attr("row_partition_types").([]string)
	return b.sendBack(0, []int{1, 2}, func(in tensors) *tf.Tensor {
		return op.RaggedTensorToTensor(in[0], in[1], in[2], in[3:], kinds)
	})
}

func raggedGatherGrad(b *Backward) tensors {
	values, gathered := len(b.Inputs())-2, len(b.Outputs())-1
	return b.sendBack(gathered, []int{values}, func(in tensors) *tf.Tensor {
		_, positions := op.RaggedGather(in[:values], in[values], in[values+1], gathered)
		return positions
	})
}

func fillEmptyRowsGrad(kernel string) Rule {
	return func(b *Backward) tensors {
		d := b.like(kernel, b.Output(3), b.Grad(1))
		return tensors{1: d[0], 3: d[1]}
	}
}

// clampIndices maps indices into a shape that was broadcast, or reduced with
// its axes kept.
func clampIndices(indices, shape *tf.Tensor) *tf.Tensor {
	return indices.Minimum(shape.Cast(tf.Int64).Sub(1))
}

// sparseDenseGrad is the rule of an elementwise op between a sparse tensor's
// values and the dense elements at the same places.
func sparseDenseGrad(dValues, dDense binaryPartial) Rule {
	return func(b *Backward) tensors {
		g, values, dense, z := b.Grad(0), b.Input(1), b.Input(3), b.Output(0)
		if dense.Rank() < 0 {
			return b.failNotStatic("the dense operand's rank")
		}
		shape := dense.DynamicShape().Cast(tf.Int64)
		if dense.Rank() == 0 {
			shape = tf.Constant([]int{1}, tf.Int64)
		}
		at := clampIndices(b.Input(0).Slice(tf.All, tf.From(-max(dense.Rank(), 1))), shape)
		met := op.GatherNd(op.Reshape(dense, shape), at)
		return b.each(nil,
			func() *tf.Tensor { return dValues(g, values, met, z) },
			nil,
			func() *tf.Tensor { return reshapeLike(op.ScatterNd(at, dDense(g, values, met, z), shape), dense) })
	}
}

func sparseReduceSumGrad(b *Backward) tensors {
	shape := keptShape(b.Input(2), b.Input(3))
	return tensors{nil, op.GatherNd(op.Reshape(b.Grad(0), shape), clampIndices(b.Input(0), shape))}
}

// sparseSoftmaxGrad treats as a row the values whose indices differ only in the
// last axis.
func sparseSoftmaxGrad(b *Backward) tensors {
	g, y := b.Grad(0), b.Output(0)
	rows, row := op.UniqueV2(b.Input(0).Slice(tf.All, tf.To(-1)), int32s(0))
	sums := op.UnsortedSegmentSum(g.Mul(y), row, rows.DynamicDim(0))
	return tensors{nil, g.Sub(sums.Gather(row, 0)).Mul(y)}
}

func sparseMatMulGrad(b *Backward) tensors {
	g, indices, dense := b.Grad(0), b.Input(0), b.Input(3)
	flipSparse, flipDense := b.Bool("adjoint_a"), b.Bool("adjoint_b")
	return b.each(nil,
		func() *tf.Tensor {
			rows, columns, right := indices.Slice(tf.All, tf.At(0)), indices.Slice(tf.All, tf.At(1)), dense
			if flipDense {
				right = dagger(dense)
			}
			if flipSparse {
				return conj(g.Gather(columns, 0)).Mul(right.Gather(rows, 0)).Sum(1)
			}
			return g.Gather(rows, 0).Mul(conj(right.Gather(columns, 0))).Sum(1)
		},
		nil,
		func() *tf.Tensor {
			d := op.SparseTensorDenseMatMul(indices, b.Input(1), b.Input(2), g, op.SparseTensorDenseMatMulAdjointA(!flipSparse))
			if flipDense {
				return dagger(d)
			}
			return d
		})
}
