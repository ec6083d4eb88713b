// Package check helps the packages built on tf to refuse bad arguments.
package check

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// Refuse returns a tensor that failed with the given message, or with x's own
// error if it has one, since that is the cause.
func Refuse(x *tf.Tensor, format string, args ...any) *tf.Tensor {
	if err := x.Err(); err != nil {
		return tf.Failed(err)
	}
	return tf.Failed(tf.Errorf(tf.InvalidArgument, format, args...))
}

// Float returns x if it holds floats, and a failed tensor otherwise.
func Float(caller string, x *tf.Tensor) *tf.Tensor {
	if !x.DType().IsFloat() {
		return Refuse(x, "%s needs floats, got %v", caller, x.DType())
	}
	return x
}

// Shape returns x if it may have the wanted shape, and a failed tensor otherwise.
func Shape(what string, x *tf.Tensor, want tf.Shape) *tf.Tensor {
	if !x.Shape().Compatible(want) {
		return Refuse(x, "%s must have shape %v, got %v", what, want, x.Shape())
	}
	return x
}

// maxStep keeps windows, strides and dilations within the kernels' arithmetic.
const maxStep = 1 << 20

// PerAxis spreads a setting over n spatial axes. No values mean 1 for each, and
// one value stands for all.
func PerAxis(setting string, values []int, n int) ([]int, error) {
	if len(values) > 1 && len(values) != n {
		return nil, tf.Errorf(tf.InvalidArgument, "%s must have one value, or one for each of %d spatial axes; got %v", setting, n, values)
	}
	spread := make([]int, n)
	for i := range spread {
		spread[i] = 1
		if len(values) > 0 {
			spread[i] = values[i%len(values)]
		}
		if spread[i] < 1 || spread[i] > maxStep {
			return nil, tf.Errorf(tf.InvalidArgument, "%s must be from 1 to %d, got %v", setting, maxStep, values)
		}
	}
	return spread, nil
}

// WithOuterAxes adds, to the result of [PerAxis], the ones that ops want for the batch and the channels.
func WithOuterAxes(spatial []int) []int { return slices.Concat([]int{1}, spatial, []int{1}) }
