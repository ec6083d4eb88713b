package losses

import (
	"reflect"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// Loss measures how far predictions are from targets. A loss of your own may
// embed [Common], for a name and a reduction.
type Loss interface {
	// PerSample returns the losses before weights and reduction. From
	// [Compute], both operands come in the same float dtype.
	PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor
}

// Func makes a [Loss] of a plain function. It cannot be saved in a file.
type Func func(yTrue, yPred *tf.Tensor) *tf.Tensor

// PerSample calls f.
func (f Func) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	if f == nil {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "the loss is a nil Func"))
	}
	return f(yTrue, yPred)
}

// Reduction says how the losses of a batch become one number.
type Reduction string

const (
	// Mean divides the weighted sum by the number of losses that no mask hides.
	// It is the default.
	Mean Reduction = "sum_over_batch_size"
	// WeightedMean divides the weighted sum by the sum of the weights.
	WeightedMean Reduction = "mean_with_sample_weight"
	// Sum is the weighted sum.
	Sum Reduction = "sum"
	// None keeps the weighted losses apart.
	None Reduction = "none"
)

// Common holds the settings that every loss has.
type Common struct {
	_ compat.Growable

	// Name is the class's name in snake case by default.
	Name      string    `keras:"name,omitzero"`
	Reduction Reduction `keras:"reduction,default=sum_over_batch_size,oneof=sum_over_batch_size|mean|mean_with_sample_weight|sum|none"`
	_         struct{}  `keras:"dtype,only=float32|null,omitzero"`
}

func (c Common) common() Common { return c }

func commonOf(loss Loss) Common {
	if l, ok := loss.(interface{ common() Common }); ok {
		return l.common()
	}
	return Common{}
}

// Name returns the name of a loss.
func Name(loss Loss) string {
	if name := commonOf(loss).Name; name != "" {
		return name
	}
	return config.SnakeName(loss)
}

// masker is a loss that leaves out samples of its own accord.
type masker interface {
	// mask returns what to keep, or nil for all.
	mask(yTrue, yPred, losses *tf.Tensor) *tf.Tensor
}

// Compute returns the reduced loss of a batch, in float32, or in float64 for
// such predictions. Weights and mask may be nil. Their axes are the first axes
// of the per-sample losses.
func Compute(loss Loss, yTrue, yPred, weights, mask *tf.Tensor) *tf.Tensor {
	if v := reflect.ValueOf(loss); !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
		return maths.Invalid("the loss is nil")
	}
	yPred = maths.ToFloat(yPred)
	if err := yPred.Err(); err != nil {
		return tf.Failed(err)
	}
	if yTrue.DType() == tf.String {
		return maths.Invalid("the targets are text, and a loss needs numbers: number them, as data.Column.Classes does for a CSV file")
	}
	if _, sparse := loss.(interface{ takesClassNumbers() }); !sparse {
		yTrue = yTrue.Cast(yPred.DType())
	}
	yTrue, yPred = maths.SameRank(yTrue, yPred)
	values := loss.PerSample(yTrue, yPred)
	if err := values.Err(); err != nil {
		return tf.Failed(err)
	}
	if m, ok := loss.(masker); ok {
		if own := m.mask(yTrue, yPred, values); own != nil && mask != nil {
			mask = own.And(mask.Cast(tf.Bool))
		} else if own != nil {
			mask = own
		}
	}
	return maths.With(commonOf(loss), func(c Common) *tf.Tensor { return c.Reduction.apply(values, weights, mask) })
}

func (r Reduction) apply(values, weights, mask *tf.Tensor) *tf.Tensor {
	dtype := values.DType()
	mean := r == Mean || r == "mean"
	var unmasked *tf.Tensor
	if mask != nil && mean {
		mask = mask.Cast(dtype)
		unmasked = mask.Sum()
		mask = mask.Mul(maths.Size(mask, dtype).DivNoNaN(unmasked))
	}
	if weights = maths.Masked(weights, mask, dtype); weights != nil {
		values, weights = maths.SameRank(values, weights)
		if values.Rank() > 0 && weights.Rank() > values.Rank() {
			return maths.Invalid("weights or a mask of shape %v do not fit losses of shape %v; give the targets the predictions' last axis",
				weights.Shape(), values.Shape())
		}
		values = values.Mul(maths.Leading(weights, values.Rank()))
	}
	switch {
	case r == None || values.Rank() == 0:
		return values
	case r == Sum:
		return notes.SetReduction(values.Sum(), notes.Reduction{})
	case r == WeightedMean && weights != nil:
		total := weights.Sum()
		return notes.SetReduction(values.Sum().DivNoNaN(total), notes.Reduction{Divisor: total})
	}
	loss := values.Sum().DivNoNaN(maths.Size(values, dtype))
	if unmasked != nil {
		notes.SetReduction(loss, notes.Reduction{Divisor: unmasked})
	}
	return loss
}

// pair gives targets the dtype and the rank of the predictions.
func pair(yTrue, yPred *tf.Tensor) (*tf.Tensor, *tf.Tensor) {
	if err := yPred.Err(); err != nil {
		return tf.Failed(err), tf.Failed(err)
	}
	return maths.SameRank(yTrue.Cast(yPred.DType()), yPred)
}
