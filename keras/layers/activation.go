package layers

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/tf"
)

// Activation applies an activation function to its input.
type Activation struct {
	Base
	Activation activations.Activation `keras:"activation,default=linear"`
}

// Build implements [Layer].
func (l *Activation) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	return nil
}

// Call implements [Layer].
func (l *Activation) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(l.Activation.Apply(inputs[0]))
}
