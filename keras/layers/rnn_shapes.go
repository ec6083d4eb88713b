package layers

import "github.com/tfgopher/tfgopher/tf"

// shapeAfter returns the sizes of the first axes of x, followed by others.
func shapeAfter(x *tf.Tensor, axes int, others ...tf.Operand) *tf.Tensor {
	var dims []tf.Operand
	for axis := range axes {
		dims = append(dims, sizeOf(x, axis))
	}
	return tf.ShapeOf(append(dims, others...)...)
}

func sizeOf(x *tf.Tensor, axis int) tf.Operand {
	if size := x.Shape().Dim(axis); size != tf.Unknown {
		return size
	}
	return x.DynamicDim(axis)
}

func sizesFrom(x *tf.Tensor, first int) (sizes []tf.Operand) {
	for axis := first; axis < x.Rank(); axis++ {
		sizes = append(sizes, sizeOf(x, axis))
	}
	return sizes
}

// zerosFor returns zeros with the first axes of x, followed by a shape.
func zerosFor(x *tf.Tensor, axes int, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	return tf.Fill(shapeAfter(x, axes, operands(shape)...).In(x.Scope()), 0, dtype)
}

func operands(shape tf.Shape) (sizes []tf.Operand) {
	for _, size := range shape {
		sizes = append(sizes, size)
	}
	return sizes
}

// mergeSteps makes one axis of the first two, and splitSteps restores those of another tensor.
func mergeSteps(x *tf.Tensor) *tf.Tensor {
	return x.ReshapeTo(tf.ShapeOf(append([]tf.Operand{-1}, sizesFrom(x, 2)...)...))
}

func splitSteps(x, like *tf.Tensor) *tf.Tensor {
	return x.ReshapeTo(shapeAfter(like, 2, sizesFrom(x, 1)...))
}

func splitInto(x *tf.Tensor, count, axis int) []*tf.Tensor {
	if count == 1 {
		return []*tf.Tensor{x}
	}
	return x.Split(count, axis)
}
