package losses

import (
	"math"

	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// MeanSquaredError is the mean of the squared errors over the last axis.
type MeanSquaredError struct{ Common }

// PerSample returns the losses.
func (MeanSquaredError) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return yPred.SquaredDifference(yTrue).Mean(-1)
}

// MeanAbsoluteError is the mean of the absolute errors over the last axis.
type MeanAbsoluteError struct{ Common }

// PerSample returns the losses.
func (MeanAbsoluteError) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return yPred.Sub(yTrue).Abs().Mean(-1)
}

// MeanAbsolutePercentageError is the mean absolute error in percent of the target.
type MeanAbsolutePercentageError struct{ Common }

// PerSample returns the losses.
func (MeanAbsolutePercentageError) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return yPred.Sub(yTrue).Div(yTrue.Abs().Maximum(maths.Epsilon)).Abs().Mean(-1).Mul(100)
}

// MeanSquaredLogarithmicError is the mean squared error between log(1 + y).
type MeanSquaredLogarithmicError struct{ Common }

// PerSample returns the losses.
func (MeanSquaredLogarithmicError) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	log := func(y *tf.Tensor) *tf.Tensor { return y.Maximum(maths.Epsilon).Log1p() }
	return log(yPred).SquaredDifference(log(yTrue)).Mean(-1)
}

// LogCosh is the mean of log(cosh(error)).
type LogCosh struct{ Common }

// PerSample returns the losses.
func (LogCosh) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	miss := yPred.Sub(yTrue)
	return miss.Add(op.Softplus(miss.Mul(-2))).Sub(math.Ln2).Mean(-1)
}

// Poisson is the negative log-likelihood of counts, given predicted rates.
type Poisson struct{ Common }

// PerSample returns the losses.
func (Poisson) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return yPred.Sub(yTrue.Mul(yPred.Add(maths.Epsilon).Log())).Mean(-1)
}

// KLDivergence is the Kullback-Leibler divergence between two distributions.
type KLDivergence struct{ Common }

// PerSample returns the losses.
func (KLDivergence) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	yTrue, yPred = yTrue.Clip(maths.Epsilon, 1), yPred.Clip(maths.Epsilon, 1)
	return yTrue.Mul(yTrue.Div(yPred).Log()).Sum(-1)
}

// Huber is quadratic in errors up to Delta, and linear beyond.
type Huber struct {
	Common
	Delta float64 `keras:"delta,default=1,min=0"` // 1 by default
}

// PerSample returns the losses.
func (l Huber) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l Huber) *tf.Tensor {
		miss := yPred.Sub(yTrue).Abs()
		near := miss.Minimum(l.Delta)
		return near.Mul(miss.Sub(near.Mul(0.5))).Mean(-1)
	})
}

// CosineSimilarity is minus the cosine between target and prediction.
type CosineSimilarity struct {
	Common
	Axis *int `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l CosineSimilarity) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l CosineSimilarity) *tf.Tensor {
		return maths.Normalize(yTrue, *l.Axis).Mul(maths.Normalize(yPred, *l.Axis)).Sum(*l.Axis).Neg()
	})
}
