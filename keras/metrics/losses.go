package metrics

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// MeanSquaredError is the mean of [losses.MeanSquaredError].
type MeanSquaredError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *MeanSquaredError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.MeanSquaredError{}, yTrue, yPred, weights)
}

// MeanAbsoluteError is the mean of [losses.MeanAbsoluteError].
type MeanAbsoluteError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *MeanAbsoluteError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.MeanAbsoluteError{}, yTrue, yPred, weights)
}

// MeanAbsolutePercentageError is the mean of [losses.MeanAbsolutePercentageError].
type MeanAbsolutePercentageError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *MeanAbsolutePercentageError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.MeanAbsolutePercentageError{}, yTrue, yPred, weights)
}

// MeanSquaredLogarithmicError is the mean of [losses.MeanSquaredLogarithmicError].
type MeanSquaredLogarithmicError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *MeanSquaredLogarithmicError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.MeanSquaredLogarithmicError{}, yTrue, yPred, weights)
}

// Hinge is the mean of [losses.Hinge].
type Hinge struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *Hinge) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.Hinge{}, yTrue, yPred, weights)
}

// SquaredHinge is the mean of [losses.SquaredHinge].
type SquaredHinge struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *SquaredHinge) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.SquaredHinge{}, yTrue, yPred, weights)
}

// CategoricalHinge is the mean of [losses.CategoricalHinge].
type CategoricalHinge struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *CategoricalHinge) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.CategoricalHinge{}, yTrue, yPred, weights)
}

// KLDivergence is the mean of [losses.KLDivergence].
type KLDivergence struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *KLDivergence) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.KLDivergence{}, yTrue, yPred, weights)
}

// Poisson is the mean of [losses.Poisson].
type Poisson struct {
	mean
	lowerIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *Poisson) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.Poisson{}, yTrue, yPred, weights)
}

// LogCoshError is the mean of [losses.LogCosh].
type LogCoshError struct {
	mean
	lowerIsBetter
	Name string `keras:"name,default=logcosh"`
}

// Update adds a batch.
func (m *LogCoshError) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.includeLoss(s, losses.LogCosh{}, yTrue, yPred, weights)
}

// BinaryCrossentropy is the mean of [losses.BinaryCrossentropy].
type BinaryCrossentropy struct {
	mean
	lowerIsBetter
	Name           string  `keras:"name,omitzero"`
	FromLogits     bool    `keras:"from_logits"`
	LabelSmoothing float64 `keras:"label_smoothing"`
}

// Update adds a batch.
func (m *BinaryCrossentropy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	loss := losses.BinaryCrossentropy{FromLogits: m.FromLogits, LabelSmoothing: m.LabelSmoothing}
	return m.includeLoss(s, loss, yTrue, yPred, weights)
}

// CategoricalCrossentropy is the mean of [losses.CategoricalCrossentropy].
type CategoricalCrossentropy struct {
	mean
	lowerIsBetter
	Name           string  `keras:"name,omitzero"`
	FromLogits     bool    `keras:"from_logits"`
	LabelSmoothing float64 `keras:"label_smoothing"`
	Axis           *int    `keras:"axis,default=-1"`
}

// Update adds a batch.
func (m *CategoricalCrossentropy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	loss := losses.CategoricalCrossentropy{FromLogits: m.FromLogits, LabelSmoothing: m.LabelSmoothing, Axis: m.Axis}
	return m.includeLoss(s, loss, yTrue, yPred, weights)
}

// SparseCategoricalCrossentropy is the mean of [losses.SparseCategoricalCrossentropy].
type SparseCategoricalCrossentropy struct {
	mean
	lowerIsBetter
	Name       string `keras:"name,omitzero"`
	FromLogits bool   `keras:"from_logits"`
	Axis       *int   `keras:"axis,default=-1"`
	// IgnoreClass is a target whose samples have no loss. As in Keras, they still
	// count toward the mean unless the batch has weights or a mask.
	IgnoreClass *int `keras:"ignore_class"`
}

// Update adds a batch.
func (m *SparseCategoricalCrossentropy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	if m.IgnoreClass != nil && weights != nil {
		weights = maths.Masked(weights, yTrue.Cast(tf.Int64).NotEqual(*m.IgnoreClass), tf.Float32)
	}
	loss := losses.SparseCategoricalCrossentropy{FromLogits: m.FromLogits, IgnoreClass: m.IgnoreClass, Axis: m.Axis}
	return m.includeLoss(s, loss, yTrue, yPred, weights)
}
