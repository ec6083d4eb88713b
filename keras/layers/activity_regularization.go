package layers

import (
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// ActivityRegularization returns its input, and adds a penalty on it, per sample, to the loss.
type ActivityRegularization struct {
	Base
	L1 float64 `keras:"l1,min=0"` // the factor of the sum of magnitudes
	L2 float64 `keras:"l2,min=0"` // the factor of the sum of squares

	// Keras 2 repeats L1 and L2 here.
	_ struct{} `keras:"activity_regularizer,ignore"`
}

// Build implements [Layer].
func (l *ActivityRegularization) Build(b *Builder) error {
	if b.Input(); l.ActivityRegularizer != nil {
		return invalid("it takes L1 and L2, not an ActivityRegularizer")
	}
	b.made.activity = regularizers.L1L2{L1: l.L1, L2: l.L2}
	return nil
}

// Call implements [Layer].
func (l *ActivityRegularization) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return inputs, nil
}
