package layers

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// rowsOf returns so many rows of x, which shares its memory with them.
func rowsOf(x *tf.Tensor, start, count tf.Operand) *tf.Tensor {
	starts := append([]tf.Operand{start}, operands(make(tf.Shape, x.Rank()-1))...)
	return op.Slice(x, tf.ShapeOf(starts...), tf.ShapeOf(append([]tf.Operand{count}, sizesFrom(x, 1)...)...))
}

// withRows adds rows of zeros to a matrix, until it has so many.
func withRows(x, count *tf.Tensor) *tf.Tensor {
	padded := op.Pad(x, tf.ShapeOf(0, count.Sub(sizeOf(x, 0)), 0, 0).Reshape(2, 2))
	return padded.EnsureShape(tf.Shape{tf.Unknown, x.Shape()[1]})
}

func splitInto(x *tf.Tensor, count, axis int) []*tf.Tensor {
	if count == 1 {
		return []*tf.Tensor{x}
	}
	return x.Split(count, axis)
}

// listShape returns the shape of a list's elements as the ops on lists take it.
func listShape(element tf.Shape) *tf.Tensor {
	return (*tf.Tensor)(engine.ElementShape(engine.Shape(element)))
}

func emptyList(s *tf.Scope, element tf.Shape, dtype tf.DType) *tf.Tensor {
	return op.EmptyTensorList(listShape(element).In(s), tf.Scalar(int32(-1)), dtype)
}

// joinRows concatenates the elements of a list.
func joinRows(list *tf.Tensor, element tf.Shape, dtype tf.DType) *tf.Tensor {
	rows, _ := op.TensorListConcatV2(list, listShape(element), tf.Zeros(tf.Int64, 0), dtype)
	return rows.EnsureShape(element)
}
