package metrics

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// CosineSimilarity is the mean cosine between target and prediction.
type CosineSimilarity struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
	Axis *int   `keras:"axis,default=-1"` // the last by default
}

// Update adds a batch.
func (m *CosineSimilarity) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, losses.CosineSimilarity{Axis: m.Axis}.PerSample(floats(yTrue, yPred)).Neg(), weights)
}

// PearsonCorrelation is the mean of each sample's correlation along an axis.
type PearsonCorrelation struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
	Axis *int   `keras:"axis,default=-1"` // the last by default
}

// Update adds a batch.
func (m *PearsonCorrelation) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = floats(yTrue, yPred)
	return m.include(s, maths.With(m, func(m *PearsonCorrelation) *tf.Tensor {
		standard := func(y *tf.Tensor) *tf.Tensor {
			return y.Sub(y.Mean(*m.Axis, tf.KeepDims)).Div(y.Std(*m.Axis, tf.KeepDims))
		}
		return standard(yTrue).Mul(standard(yPred)).Mean(*m.Axis)
	}), weights)
}

// ConcordanceCorrelation is [PearsonCorrelation] that also asks for equal means and variances.
type ConcordanceCorrelation struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
	Axis *int   `keras:"axis,default=-1"` // the last by default
}

// Update adds a batch.
func (m *ConcordanceCorrelation) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = floats(yTrue, yPred)
	return m.include(s, maths.With(m, func(m *ConcordanceCorrelation) *tf.Tensor {
		axis := *m.Axis
		centered := func(y *tf.Tensor) *tf.Tensor { return y.Sub(y.Mean(axis, tf.KeepDims)) }
		spread := yTrue.Variance(axis).Add(yPred.Variance(axis)).Add(yTrue.Mean(axis).SquaredDifference(yPred.Mean(axis)))
		return centered(yTrue).Mul(centered(yPred)).Mean(axis).Mul(2).Div(spread.Add(maths.Epsilon))
	}), weights)
}

// RootMeanSquaredError is the root of the mean squared error.
type RootMeanSquaredError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

func (*RootMeanSquaredError) takesMasks() bool { return false }

// Update adds a batch.
func (m *RootMeanSquaredError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = floats(yTrue, yPred)
	return m.include(s, yPred.SquaredDifference(yTrue), weights)
}

// Result returns the value so far.
func (m *RootMeanSquaredError) Result(s *tf.Scope) *tf.Tensor { return m.mean.Result(s).Sqrt() }

// Aggregation says how [R2Score] combines its outputs.
type Aggregation string

// The mean, the mean weighted by each target's variance, or no combining.
const (
	UniformAverage          Aggregation = "uniform_average"
	VarianceWeightedAverage Aggregation = "variance_weighted_average"
	PerOutput               Aggregation = "none"
)

// R2Score is the share of the targets' variance that the predictions explain.
type R2Score struct {
	totals
	higherIsBetter
	Name string `keras:"name,default=r2_score"`
	// Aggregation is UniformAverage by default.
	Aggregation Aggregation `keras:"class_aggregation,default=uniform_average,oneof=uniform_average|variance_weighted_average|none"`
	// NumRegressors, if set, gives the score adjusted for that many.
	NumRegressors int `keras:"num_regressors,min=0"`
}

// Build makes the variables.
func (m *R2Score) Build(_, yPred tf.Spec) error {
	if _, err := resolve(m); err != nil {
		return err
	}
	n, err := columns(m, yPred)
	if err != nil {
		return err
	}
	return m.build(tf.Float32, append(shaped(tf.Shape{}, "num_samples"), shaped(tf.Shape{n}, "squared_sum", "sum", "residual", "count")...)...)
}

// Update adds a batch.
func (m *R2Score) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = floats(yTrue, yPred)
	weights = weigh(yTrue.OnesLike(), weights)
	weighted := yTrue.Mul(weights)
	return m.add(s, weights.NotEqual(0).Any(-1).Cast(tf.Float32).Sum(), yTrue.Mul(weighted).Sum(0), weighted.Sum(0),
		yTrue.SquaredDifference(yPred).Mul(weights).Sum(0), weights.Sum(0))
}

// Result returns the value so far.
func (m *R2Score) Result(s *tf.Scope) *tf.Tensor {
	return m.result(s, func(t []*tf.Tensor) *tf.Tensor {
		samples, squares, sum, residual, count := t[0], t[1], t[2], t[3], t[4]
		variation := squares.Sub(sum.Mul(sum.Div(count)))
		score := maths.From(1, residual.Div(variation))
		score = tf.Where(residual.Equal(0), 1, tf.Where(variation.Equal(0), 0, score))
		switch m.Aggregation {
		case VarianceWeightedAverage:
			score = score.Mul(variation).Sum().Div(variation.Sum())
		case PerOutput:
		default:
			score = score.Mean()
		}
		if m.NumRegressors == 0 {
			return score
		}
		freedom := samples.Sub(m.NumRegressors + 1)
		return tf.Where(freedom.Greater(0), maths.From(1, maths.From(1, score).Mul(samples.Sub(1)).Div(freedom)), score)
	})
}
