package metrics

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Accuracy is the binary, sparse or categorical accuracy, whichever the shapes
// call for, as the string "accuracy" is in Keras. Keras's class of this name
// is [ExactAccuracy].
type Accuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *Accuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	switch maths.KindOfTargets(yTrue.Shape(), yPred.Shape()) {
	case maths.Binary:
		return m.include(s, binaryMatches(yTrue, yPred, 0.5), weights)
	case maths.Sparse:
		return m.include(s, sparseMatches(yTrue, yPred), weights)
	}
	return m.include(s, sparseMatches(yTrue.ArgMax(-1), yPred), weights)
}

// ExactAccuracy is how often a prediction equals its target.
type ExactAccuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,default=accuracy"`
}

// Update adds a batch.
func (m *ExactAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = maths.SameRank(yTrue.Cast(yPred.DType()), yPred)
	return m.include(s, yTrue.Equal(yPred), weights)
}

// BinaryAccuracy is how often a prediction is on its target's side of a threshold.
type BinaryAccuracy struct {
	mean
	higherIsBetter
	Name      string   `keras:"name,omitzero"`
	Threshold *float64 `keras:"threshold,default=0.5"` // 0.5 by default
}

// Update adds a batch.
func (m *BinaryAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, maths.With(m, func(m *BinaryAccuracy) *tf.Tensor { return binaryMatches(yTrue, yPred, *m.Threshold) }), weights)
}

// CategoricalAccuracy is how often the highest score is that of the one-hot target.
type CategoricalAccuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *CategoricalAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, sparseMatches(yTrue.ArgMax(-1), yPred), weights)
}

// SparseCategoricalAccuracy is [CategoricalAccuracy] for targets that are class numbers.
type SparseCategoricalAccuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
}

// Update adds a batch.
func (m *SparseCategoricalAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, sparseMatches(yTrue, yPred), weights)
}

// TopKCategoricalAccuracy is how often the one-hot target is among the K highest scores.
type TopKCategoricalAccuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
	K    int    `keras:"k,default=5,min=1"` // 5 by default
}

// Update adds a batch.
func (m *TopKCategoricalAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, maths.With(m, func(m *TopKCategoricalAccuracy) *tf.Tensor { return nn.InTopK(yTrue.ArgMax(-1), yPred, m.K) }), weights)
}

// SparseTopKCategoricalAccuracy is [TopKCategoricalAccuracy] for targets that are class numbers.
type SparseTopKCategoricalAccuracy struct {
	mean
	higherIsBetter
	Name string `keras:"name,omitzero"`
	K    int    `keras:"k,default=5,min=1"` // 5 by default
	// FromSortedIDs says that predictions are class numbers, best first, and not scores.
	FromSortedIDs bool `keras:"from_sorted_ids,omitzero"`
}

// Update adds a batch.
func (m *SparseTopKCategoricalAccuracy) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	return m.include(s, maths.With(m, func(m *SparseTopKCategoricalAccuracy) *tf.Tensor {
		labels := withoutClassAxis(yTrue, yPred)
		if m.FromSortedIDs {
			return yPred.Slice(tf.Ellipsis, tf.To(m.K)).Equal(labels.Cast(yPred.DType()).ExpandDims(-1)).Any(-1)
		}
		return nn.InTopK(labels.Cast(tf.Int32), yPred, m.K)
	}), weights)
}

func binaryMatches(yTrue, yPred *tf.Tensor, threshold float64) *tf.Tensor {
	yTrue, yPred = floats(yTrue, yPred)
	return yPred.Greater(threshold).Cast(tf.Float32).Equal(yTrue)
}

// withoutClassAxis passes on class numbers that have one for each row of scores.
func withoutClassAxis(labels, scores *tf.Tensor) *tf.Tensor {
	if labels.Rank() == scores.Rank() && labels.Shape().Dim(-1) == 1 {
		labels = labels.Squeeze(-1)
	}
	if shape := scores.Shape(); labels.Err() == nil && len(shape) > 0 && !labels.Shape().Compatible(shape[:len(shape)-1]) {
		return maths.Invalid("predictions of shape %v need class numbers of shape %v, got %v", shape, shape[:len(shape)-1], labels.Shape())
	}
	return labels
}

func sparseMatches(labels, scores *tf.Tensor) *tf.Tensor {
	return scores.ArgMax(-1).Equal(withoutClassAxis(labels, scores).Cast(tf.Int64))
}
