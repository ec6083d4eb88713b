package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var gatherRules = ruleSet{
	"Gather":   func(b *Backward) tensors { return tensors{ungather(b.Grad(0), b.Input(0), b.Input(1), 0, 0)} },
	"GatherV2": gatherV2Grad,
	"GatherNd": func(b *Backward) tensors {
		indices := b.Input(1)
		return tensors{b.run("ScatterNd", indices, b.Grad(0), b.Input(0).DynamicShape().Cast(indices.DType()))}
	},

	"ScatterNd":               func(b *Backward) tensors { return tensors{nil, b.run("GatherNd", b.Grad(0), b.Input(0))} },
	"ScatterNdNonAliasingAdd": scatterAddGrad,
	"TensorScatterAdd":        scatterAddGrad,
	"TensorScatterSub": func(b *Backward) tensors {
		return b.each(given(b.Grad(0)), nil, func() *tf.Tensor { return b.atIndices(b.Grad(0)).Neg() })
	},
	"TensorScatterUpdate": scatterUpdateGrad,
	"TensorScatterMax":    scatterExtremeGrad,
	"TensorScatterMin":    scatterExtremeGrad,

	"DynamicPartition":      partitionGrad,
	"DynamicStitch":         stitchGrad,
	"ParallelDynamicStitch": stitchGrad,
}

func gatherV2Grad(b *Backward) tensors {
	x, indices, batchDims := b.Input(0), b.Input(1), b.Int("batch_dims")
	axis, ok := staticInts(b.Input(2))
	if !ok || axis[0] != 0 && (x.Rank() < 0 || indices.Rank() < 0) {
		return b.failNotStatic("the axis and the ranks")
	}
	if axis[0] < 0 {
		axis[0] += x.Rank()
	}
	if batchDims < 0 {
		batchDims += indices.Rank()
	}
	return tensors{ungather(b.Grad(0), x, indices, axis[0], batchDims)}
}

// ungather adds each slice of g to the place in x from which it was gathered.
func ungather(g, x, indices *tf.Tensor, axis, batchDims int) *tf.Tensor {
	length := x.DynamicDim(axis)
	if axis == 0 {
		return op.UnsortedSegmentSum(g, indices, length)
	}
	// Move the indexed axes up to the batch axes, and number the rows of all
	// batches in one sequence.
	batch, outer := xslices.Range(0, batchDims), xslices.Range(batchDims, axis)
	inner := axis + indices.Rank() - batchDims
	g = permute(g, slices.Concat(batch, xslices.Range(axis, inner), outer, xslices.Range(inner, g.Rank())))
	rows := length
	if batchDims > 0 {
		dims := dimsOf(x, batch)
		batches := tensorlist.OffHost(tensorlist.OnHost(tf.ShapeOf(dims...)).Prod())
		rows = batches.Mul(length)
		dims = append(dims, slices.Repeat([]tf.Operand{1}, indices.Rank()-batchDims)...)
		offsets := tf.Range(0, batches, 1).Mul(length).ReshapeTo(tf.ShapeOf(dims...))
		indices = indices.Cast(tf.Int32).Add(offsets)
	}
	moved := slices.Concat(batch, []int{axis}, outer, xslices.Range(axis+1, x.Rank()))
	sums := op.UnsortedSegmentSum(g, indices, rows).ReshapeTo(tf.ShapeOf(dimsOf(x, moved)...))
	return permute(sums, slices.Concat(batch, xslices.Range(batchDims+1, axis+1), []int{batchDims}, xslices.Range(axis+1, x.Rank())))
}

// permute transposes x, unless perm moves nothing.
func permute(x *tf.Tensor, perm []int) *tf.Tensor {
	if slices.IsSorted(perm) {
		return x
	}
	return x.Transpose(perm...)
}

// atIndices reads from x the places that this scatter writes.
func (b *Backward) atIndices(x *tf.Tensor) *tf.Tensor { return b.run("GatherNd", x, b.Input(1)) }

func scatterAddGrad(b *Backward) tensors {
	return b.each(given(b.Grad(0)), nil, func() *tf.Tensor { return b.atIndices(b.Grad(0)) })
}

func scatterUpdateGrad(b *Backward) tensors {
	g := b.Grad(0)
	return b.each(
		func() *tf.Tensor { return b.run("TensorScatterUpdate", g, b.Input(1), b.Input(2).ZerosLike()) },
		nil,
		func() *tf.Tensor { return b.atIndices(g) })
}

// scatterExtremeGrad shares the gradient equally among ties.
func scatterExtremeGrad(b *Backward) tensors {
	g, y := b.Grad(0), b.Output(0)
	kept := b.Input(0).Equal(y).Cast(g.DType())
	written := b.Input(2).Equal(b.atIndices(y)).Cast(g.DType())
	share := g.Div(b.run("TensorScatterAdd", kept, b.Input(1), written))
	return b.each(
		func() *tf.Tensor { return share.Mul(kept) },
		nil,
		func() *tf.Tensor { return b.atIndices(share).Mul(written) })
}

func partitionGrad(b *Backward) tensors {
	partitions := b.Input(1)
	positions := reshapeLike(tf.Range(0, partitions.DynamicSize(), 1), partitions)
	went := op.DynamicPartition(positions, partitions, len(b.Outputs()))
	return tensors{reshapeLike(op.DynamicStitch(went, b.gradsOfOutputs()), b.Input(0))}
}

func stitchGrad(b *Backward) tensors {
	result := make(tensors, len(b.Inputs()))
	n := len(result) / 2
	for i := range n {
		if b.Needs(n + i) {
			result[n+i] = b.Grad(0).Gather(b.Input(i), 0)
		}
	}
	return result
}
