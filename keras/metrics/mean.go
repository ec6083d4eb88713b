package metrics

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// mean is the weighted mean of a value over samples.
type mean struct{ totals }

// Build makes the variables.
func (m *mean) Build(_, _ tf.Spec) error {
	return m.build(tf.Float32, shaped(tf.Shape{}, "total", "count")...)
}

// Result returns the mean so far.
func (m *mean) Result(s *tf.Scope) *tf.Tensor {
	return m.result(s, func(t []*tf.Tensor) *tf.Tensor { return t[0].DivNoNaN(t[1]) })
}

func (*mean) takesMasks() bool { return true }

// include adds values whose first axis is the batch. A sample counts once,
// with the mean of its values.
func (m *mean) include(s *tf.Scope, values, weights *tf.Tensor) error {
	if err := values.Err(); err != nil {
		return err
	}
	values = values.Cast(tf.Float32)
	if weights == nil {
		values = meanFrom(1, values)
		return m.add(s, sumAll(values), maths.Size(values, tf.Float32))
	}
	values, weights = maths.SameRank(values, weights.Cast(tf.Float32))
	values = meanFrom(weights.Rank(), values)
	if shape := values.Shape(); !shape.Known() || !shape.Equal(weights.Shape()) {
		weights = weights.BroadcastTo(values.DynamicShape())
	}
	return m.add(s, sumAll(meanFrom(1, values.Mul(weights))), sumAll(meanFrom(1, weights)))
}

// meanFrom averages over an axis and all later ones.
func meanFrom(axis int, x *tf.Tensor) *tf.Tensor {
	if axis < 0 || x.Rank() <= axis {
		return x
	}
	return x.Mean(xslices.Range(axis, x.Rank())...)
}

func sumAll(x *tf.Tensor) *tf.Tensor {
	if x.Rank() == 0 {
		return x
	}
	return x.Sum()
}

func (m *mean) includeLoss(s *tf.Scope, loss losses.Loss, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, loss.PerSample(yTrue, maths.ToFloat(yPred)), weights)
}

// Mean is the weighted mean of whatever is added to it.
type Mean struct {
	mean
	Name string `keras:"name,omitzero"`
}

// Add adds values. Weights may be nil.
func (m *Mean) Add(s *tf.Scope, values, weights *tf.Tensor) error {
	return m.include(s, values, weights)
}

// Update adds the predictions.
func (m *Mean) Update(s *tf.Scope, _, yPred, weights *tf.Tensor) error {
	return m.Add(s, yPred, weights)
}

// Sum is the weighted sum of whatever is added to it.
type Sum struct {
	totals
	Name string `keras:"name,omitzero"`
}

func (*Sum) takesMasks() bool { return true }

// Build makes the variables.
func (m *Sum) Build(_, _ tf.Spec) error { return m.build(tf.Float32, total{"total", tf.Shape{}}) }

// Add adds values. Weights may be nil.
func (m *Sum) Add(s *tf.Scope, values, weights *tf.Tensor) error {
	return m.add(s, weigh(values.Cast(tf.Float32), weights).Sum())
}

// Update adds the predictions.
func (m *Sum) Update(s *tf.Scope, _, yPred, weights *tf.Tensor) error {
	return m.Add(s, yPred, weights)
}

// Result returns the sum so far.
func (m *Sum) Result(s *tf.Scope) *tf.Tensor {
	return m.result(s, func(t []*tf.Tensor) *tf.Tensor { return t[0] })
}

// MeanMetricWrapper is the mean over samples of any loss, or of a [losses.Func].
type MeanMetricWrapper struct {
	mean
	Name string      `keras:"name,omitzero"`
	Of   losses.Loss `keras:"fn,required"`
}

// Update adds a batch.
func (m *MeanMetricWrapper) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	if _, err := resolve(m); err != nil {
		return err
	}
	yPred = maths.ToFloat(yPred)
	return m.includeLoss(s, m.Of, yTrue.Cast(yPred.DType()), yPred, weights)
}
