package tf

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// KeepDims goes among the axes of a reduction. It keeps each reduced axis with
// size 1, so that the result broadcasts against the input:
//
//	x.Div(x.Sum(-1, tf.KeepDims))
const KeepDims = math.MinInt32

func keeping(axes []int) []int { return append(slices.Clip(axes), KeepDims) }

// reduction returns the operand and the attribute that a reduction op needs.
func (t *Tensor) reduction(axes []int) (*Tensor, engine.Attr) {
	plain := slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == KeepDims })
	keep := withAttr("keep_dims", len(plain) < len(axes))
	switch {
	case len(plain) > 0:
		return asIndex(plain), keep
	case t.Rank() >= 0:
		return asIndex(xslices.Range(0, t.Rank())), keep
	}
	return Range(0, rawRank(t), 1), keep
}

// Sum adds up the elements along the axes, or all elements if no axis is
// given. The other reductions take axes in the same way. See [KeepDims].
func (t *Tensor) Sum(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawSum(t, over, keep)
}

// Mean returns the average along the axes. That of integers is truncated.
func (t *Tensor) Mean(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawMean(t, over, keep)
}

// Max returns the largest element along the axes.
func (t *Tensor) Max(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawMax(t, over, keep)
}

// Min returns the smallest element along the axes.
func (t *Tensor) Min(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawMin(t, over, keep)
}

// Prod multiplies the elements along the axes.
func (t *Tensor) Prod(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawProd(t, over, keep)
}

// All reports whether every element along the axes is true.
func (t *Tensor) All(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawAll(t, over, keep)
}

// Any reports whether some element along the axes is true.
func (t *Tensor) Any(axes ...int) *Tensor {
	over, keep := t.reduction(axes)
	return rawAny(t, over, keep)
}

// CountNonzero counts, in int64, the elements along the axes that are not
// zero, false or empty.
func (t *Tensor) CountNonzero(axes ...int) *Tensor {
	return t.NotEqual(zeroOf(t.DType())).Cast(Int64).Sum(axes...)
}

// Variance returns the mean squared distance from the mean along the axes.
func (t *Tensor) Variance(axes ...int) *Tensor {
	if t.DType().IsInteger() {
		return t.refuse("Variance needs floats, got %v; Cast first", t.DType())
	}
	return t.Sub(t.Mean(keeping(axes)...)).squaredMagnitude().Mean(axes...)
}

// Std returns the square root of Variance.
func (t *Tensor) Std(axes ...int) *Tensor { return t.Variance(axes...).Sqrt() }

// Norm returns the Euclidean norm along the axes: Frobenius's, for a matrix.
func (t *Tensor) Norm(axes ...int) *Tensor { return t.squaredMagnitude().Sum(axes...).Sqrt() }

func (t *Tensor) squaredMagnitude() *Tensor {
	if t.DType().IsComplex() {
		return t.Mul(t.Conj()).Real()
	}
	return t.Square()
}

// LogSumExp returns log(sum(exp(t))) along the axes, without overflow.
func (t *Tensor) LogSumExp(axes ...int) *Tensor {
	peak := t.Max(keeping(axes)...)
	peak = Where(peak.IsFinite(), peak, 0).StopGradient()
	shifted := t.Sub(peak).Exp().Sum(axes...).Log()
	return shifted.Add(peak.ReshapeTo(shifted.DynamicShape()))
}

// ArgMax returns the int64 position of the largest element along an axis: the
// first, in a tie.
func (t *Tensor) ArgMax(axis int) *Tensor { return rawArgMax(t, asIndex(axis)) }

// ArgMin returns the int64 position of the smallest element along an axis: the
// first, in a tie.
func (t *Tensor) ArgMin(axis int) *Tensor { return rawArgMin(t, asIndex(axis)) }

// CumSum returns the running sum along an axis.
func (t *Tensor) CumSum(axis int) *Tensor { return rawCumsum(t, asIndex(axis)) }

// CumProd returns the running product along an axis.
func (t *Tensor) CumProd(axis int) *Tensor { return rawCumprod(t, asIndex(axis)) }
