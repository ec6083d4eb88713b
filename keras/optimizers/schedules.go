package optimizers

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Schedule is a learning rate that depends on the step. It is computed inside
// the traced step.
type Schedule interface {
	// Rate takes the count of steps done, as a float32 scalar.
	Rate(step *tf.Tensor) *tf.Tensor
}

// ExponentialDecay multiplies the rate by Factor every Steps steps.
type ExponentialDecay struct {
	_ compat.Growable

	Initial   float64  `keras:"initial_learning_rate,required"`
	Steps     float64  `keras:"decay_steps,required,min=0"`
	Factor    float64  `keras:"decay_rate,required"`
	Staircase bool     `keras:"staircase"` // in jumps, not smoothly
	_         struct{} `keras:"name,ignore"`
}

// Rate returns the learning rate.
func (d ExponentialDecay) Rate(step *tf.Tensor) *tf.Tensor {
	return maths.With(d, func(d ExponentialDecay) *tf.Tensor {
		return tf.Scalar(float32(d.Factor)).Pow(periods(step, d.Steps, d.Staircase)).Mul(d.Initial)
	})
}

func periods(step *tf.Tensor, length float64, whole bool) *tf.Tensor {
	if whole {
		return step.Div(length).Floor()
	}
	return step.Div(length)
}

// InverseTimeDecay divides the rate by 1 + Factor × step / Steps.
type InverseTimeDecay ExponentialDecay

// Rate returns the learning rate.
func (d InverseTimeDecay) Rate(step *tf.Tensor) *tf.Tensor {
	return maths.With(d, func(d InverseTimeDecay) *tf.Tensor {
		return periods(step, d.Steps, d.Staircase).Mul(d.Factor).Add(1).Reciprocal().Mul(d.Initial)
	})
}

// PiecewiseConstantDecay is Values[i] up to and including the step
// Boundaries[i], and the last value from then on.
type PiecewiseConstantDecay struct {
	Boundaries []float64 `keras:"boundaries,required"`
	Values     []float64 `keras:"values,required"`
	_          struct{}  `keras:"name,ignore"`
}

// Rate returns the learning rate.
func (d PiecewiseConstantDecay) Rate(step *tf.Tensor) *tf.Tensor {
	if len(d.Values) != len(d.Boundaries)+1 || !slices.IsSorted(d.Boundaries) {
		return maths.Invalid("PiecewiseConstantDecay needs rising boundaries and one value more, got %v and %v", d.Boundaries, d.Values)
	}
	return tf.Constant(d.Values, tf.Float32).Gather(step.Greater(d.Boundaries).Cast(tf.Int32).Sum(), 0)
}

// PolynomialDecay goes from Initial to End in Steps steps.
type PolynomialDecay struct {
	_ compat.Growable

	Initial float64  `keras:"initial_learning_rate"`
	Steps   float64  `keras:"decay_steps,required,min=0"`
	End     *float64 `keras:"end_learning_rate,default=0.0001"` // 0.0001 by default
	Power   float64  `keras:"power,default=1"`                  // 1 by default
	Cycle   bool     `keras:"cycle"`                            // goes on toward the next multiple of Steps
	_       struct{} `keras:"name,ignore"`
}

// Rate returns the learning rate.
func (d PolynomialDecay) Rate(step *tf.Tensor) *tf.Tensor {
	return maths.With(d, func(d PolynomialDecay) *tf.Tensor {
		done := step.Div(d.Steps)
		if d.Cycle {
			done = done.Div(done.Ceil().Maximum(1))
		}
		return maths.From(1, done.Minimum(1)).Pow(d.Power).Mul(d.Initial - *d.End).Add(*d.End)
	})
}

// CosineDecay follows half a cosine for Steps steps, down to the share Alpha.
// With a WarmupTarget, it first climbs there from Initial in WarmupSteps steps.
type CosineDecay struct {
	_ compat.Growable

	Initial      float64  `keras:"initial_learning_rate"`
	Steps        float64  `keras:"decay_steps,required,min=0"`
	Alpha        float64  `keras:"alpha"`
	WarmupTarget *float64 `keras:"warmup_target"`
	WarmupSteps  float64  `keras:"warmup_steps,min=0"`
	_            struct{} `keras:"name,ignore"`
}

// Rate returns the learning rate.
func (d CosineDecay) Rate(step *tf.Tensor) *tf.Tensor {
	return maths.With(d, func(d CosineDecay) *tf.Tensor {
		decay := func(step *tf.Tensor, top float64) *tf.Tensor {
			return halfCosine(step.Div(d.Steps).Minimum(1)).Mul(1 - d.Alpha).Add(d.Alpha).Mul(top)
		}
		if d.WarmupTarget == nil {
			return decay(step, d.Initial)
		}
		climb := step.Div(d.WarmupSteps).Mul(*d.WarmupTarget - d.Initial).Add(d.Initial)
		return tf.Where(step.Less(d.WarmupSteps), climb, decay(step.Sub(d.WarmupSteps), *d.WarmupTarget))
	})
}

// halfCosine falls from 1 to 0 as done goes from 0 to 1.
func halfCosine(done *tf.Tensor) *tf.Tensor { return done.Mul(math.Pi).Cos().Add(1).Mul(0.5) }

// CosineDecayRestarts repeats a [CosineDecay].
type CosineDecayRestarts struct {
	_ compat.Growable

	Initial      float64  `keras:"initial_learning_rate,required"`
	FirstSteps   float64  `keras:"first_decay_steps,required,min=0"`
	LengthFactor float64  `keras:"t_mul,default=2,min=0"` // from each period to the next; 2 by default
	HeightFactor float64  `keras:"m_mul,default=1"`       // likewise; 1 by default
	Alpha        float64  `keras:"alpha"`
	_            struct{} `keras:"name,ignore"`
}

// Rate returns the learning rate.
func (d CosineDecayRestarts) Rate(step *tf.Tensor) *tf.Tensor {
	return maths.With(d, func(d CosineDecayRestarts) *tf.Tensor {
		time := step.Div(d.FirstSteps)
		restarts := time.Floor()
		done := time.Sub(restarts)
		if growth := tf.Scalar(float32(d.LengthFactor)); d.LengthFactor != 1 {
			restarts = maths.From(1, time.Mul(1-d.LengthFactor)).Log().Div(growth.Log()).Floor()
			length := growth.Pow(restarts)
			done = time.Sub(maths.From(1, length).Div(1 - d.LengthFactor)).Div(length)
		}
		height := tf.Scalar(float32(d.HeightFactor)).Pow(restarts)
		return halfCosine(done).Mul(height).Mul(1 - d.Alpha).Add(d.Alpha).Mul(d.Initial)
	})
}
