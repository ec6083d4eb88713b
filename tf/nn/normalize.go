package nn

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
)

// Moments returns the mean and the variance along the axes, which it takes as
// [tf.Tensor.Mean] does.
func Moments(x *tf.Tensor, axes ...int) (mean, variance *tf.Tensor) {
	// Squares of 16-bit floats overflow too easily.
	wide := check.Float("Moments", x)
	if x.DType().Size() == 2 {
		wide = wide.Cast(tf.Float32)
	}
	mean = wide.Mean(slices.Concat(axes, []int{tf.KeepDims})...)
	variance = wide.SquaredDifference(mean).Mean(axes...)
	if !slices.Contains(axes, tf.KeepDims) {
		mean = mean.Squeeze(axes...)
	}
	return mean.Cast(x.DType()), variance.Cast(x.DType())
}

// BatchNorm returns (x - mean) / sqrt(variance + epsilon) * scale + offset. All
// broadcast against x. Offset and scale may be nil.
func BatchNorm(x, mean, variance, offset, scale *tf.Tensor, epsilon float64) *tf.Tensor {
	// The small tensors are combined first, so that x is walked only twice.
	factor := variance.Add(epsilon).Rsqrt()
	if scale != nil {
		factor = factor.Mul(scale)
	}
	shift := mean.Neg().Mul(factor)
	if offset != nil {
		shift = shift.Add(offset)
	}
	return x.Mul(factor).Add(shift)
}

// L2Normalize scales x to a Euclidean norm of 1 along the axes, or over all of
// them if none is given. Zeros stay zeros.
func L2Normalize(x *tf.Tensor, axes ...int) *tf.Tensor {
	floor := 1e-12
	if x.DType() == tf.Float16 {
		floor = 1e-7 // nearly the smallest that it can hold
	}
	squares := check.Float("L2Normalize", x).Square().Sum(slices.Concat(axes, []int{tf.KeepDims})...)
	return x.Mul(squares.Maximum(floor).Rsqrt())
}
