package nn

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
)

// Dropout zeroes each element with probability rate, and scales the others so
// that the expected value stays the same. Call it only while training.
//
// A noiseShape has x's rank, and -1 in it stands for x's size. Along its axes of
// size 1, elements are kept or dropped together.
func Dropout(s *tf.Scope, random *tf.Random, x *tf.Tensor, rate float64, noiseShape ...int) *tf.Tensor {
	x = check.Float("Dropout", x)
	switch {
	case rate < 0 || rate >= 1 || math.IsNaN(rate):
		return check.Refuse(x, "Dropout needs a rate from 0 up to but without 1, got %v", rate)
	case random == nil:
		return check.Refuse(x, "Dropout needs a source of random numbers; see tf.NewRandom")
	case rate == 0 || x.Err() != nil:
		return x.In(nil)
	}
	kept := random.Uniform(s, dropoutShape(x, noiseShape), tf.Float32).GreaterEqual(rate)
	return x.Mul(kept.Cast(x.DType()).Mul(1 / (1 - rate)))
}

func dropoutShape(x *tf.Tensor, noiseShape []int) *tf.Tensor {
	if len(noiseShape) == 0 {
		return x.DynamicShape()
	}
	dims := make([]tf.Operand, len(noiseShape))
	for axis, size := range noiseShape {
		if len(noiseShape) != x.Rank() || size != 1 && !(tf.Shape{size}).Compatible(tf.Shape{x.Shape().Dim(axis)}) {
			return check.Refuse(x, "Dropout: the noise shape %v must have 1, -1 or the input's size for each axis of %v", noiseShape, x.Shape())
		}
		dims[axis] = size
		if size == tf.Unknown {
			dims[axis] = x.DynamicDim(axis)
		}
	}
	return tf.ShapeOf(dims...)
}
