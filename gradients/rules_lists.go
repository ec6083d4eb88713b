package gradients

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The gradient of a list is a list as long. An element that was never set reads
// as zeros, provided that the reader says what shape it has.
var listRules = ruleSet{
	"TensorListFromTensor": unary(func(g, x, _ *tf.Tensor) *tf.Tensor {
		return op.TensorListStack(g, rowShape(x), x.DType(), op.TensorListStackNumElements(x.Shape().Dim(0)))
	}),
	"TensorListStack": unary(func(g, list, _ *tf.Tensor) *tf.Tensor {
		return op.TensorListFromTensor(g, elementShape(list))
	}),
	"TensorListGetItem": func(b *Backward) tensors {
		g := b.Grad(0)
		return tensors{op.TensorListSetItem(blankList(b.Input(0), g.DType()), b.Input(1), g)}
	},
	"TensorListSetItem": setItemGrad,
	"TensorListPushBack": func(b *Backward) tensors {
		item := b.Input(1)
		list, g := op.TensorListPopBack(b.Grad(0), item.DynamicShape(), item.DType())
		return tensors{list, g}
	},
	"TensorListPopBack": func(b *Backward) tensors { return tensors{op.TensorListPushBack(b.Grad(0), b.Grad(1))} },
	"TensorListResize": unary(func(g, list, _ *tf.Tensor) *tf.Tensor {
		return op.TensorListResize(g, op.TensorListLength(list))
	}),
	"TensorListConcat":   listConcatGrad,
	"TensorListConcatV2": listConcatGrad,
	"TensorListSplit": func(b *Backward) tensors {
		x := b.Input(0)
		shape := tf.Concat(0, int32s(tf.Unknown), rowShape(x))
		g, _ := op.TensorListConcatV2(b.Grad(0), shape, b.Input(2), x.DType())
		return tensors{g}
	},
	"TensorListGather":                  listGatherGrad,
	"TensorListScatter":                 listScatterGrad,
	"TensorListScatterV2":               listScatterGrad,
	"TensorListScatterIntoExistingList": scatterIntoListGrad,

	"OptionalFromValue": optionalFromValueGrad,
	"OptionalGetValue":  func(b *Backward) tensors { return tensors{op.OptionalFromValue(b.gradsOfOutputs())} },
}

func elementShape(list *tf.Tensor) *tf.Tensor { return op.TensorListElementShape(list, tf.Int32) }

// blankList is as long as list, with no element set.
func blankList(list *tf.Tensor, dtype tf.DType) *tf.Tensor {
	return op.TensorListReserve(elementShape(list), op.TensorListLength(list), dtype)
}

func setItemGrad(b *Backward) tensors {
	g, index, item := b.Grad(0), b.Input(1), b.Input(2)
	return b.each(
		func() *tf.Tensor {
			rest := op.TensorListSetItem(g, index, item.ZerosLike())
			if b.Bool("resize_if_index_out_of_bounds") {
				return op.TensorListResize(rest, op.TensorListLength(b.Input(0)))
			}
			return rest
		},
		nil,
		func() *tf.Tensor { return op.TensorListGetItem(g, index, item.DynamicShape(), item.DType()) })
}

func listConcatGrad(b *Backward) tensors {
	return tensors{op.TensorListSplit(b.Grad(0), elementShape(b.Input(0)), b.Output(1))}
}

// listGatherGrad sums first, because an index may repeat and a scatter overwrites.
func listGatherGrad(b *Backward) tensors {
	g := b.Grad(0)
	indices, slots := op.Unique(b.Input(1))
	sums := op.UnsortedSegmentSum(g, slots, indices.DynamicSize())
	return tensors{op.TensorListScatterIntoExistingList(blankList(b.Input(0), g.DType()), sums, indices)}
}

// gatherRows reads from a list the elements that were scattered from rows.
func gatherRows(list, rows, indices *tf.Tensor) *tf.Tensor {
	return op.TensorListGather(list, indices, rowShape(rows), rows.DType())
}

func listScatterGrad(b *Backward) tensors {
	return tensors{gatherRows(b.Grad(0), b.Input(0), b.Input(1))}
}

func scatterIntoListGrad(b *Backward) tensors {
	g, rows, indices := b.Grad(0), b.Input(1), b.Input(2)
	return b.each(
		func() *tf.Tensor {
			rest := op.TensorListScatterIntoExistingList(g, rows.ZerosLike(), indices)
			return op.TensorListResize(rest, op.TensorListLength(b.Input(0)))
		},
		func() *tf.Tensor { return gatherRows(g, rows, indices) })
}

func optionalFromValueGrad(b *Backward) tensors {
	inputs := b.Inputs()
	return op.OptionalGetValue(b.Grad(0), xslices.Map(inputs, (*tf.Tensor).DType), xslices.Map(inputs, (*tf.Tensor).Shape))
}
