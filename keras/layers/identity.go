package layers

import "github.com/tfgopher/tfgopher/tf"

// Identity returns its inputs.
type Identity struct {
	Base
}

// Build implements [Layer].
func (l *Identity) Build(b *Builder) error {
	b.RankAtLeast(0, 0)
	return nil
}

// Call implements [Layer].
func (l *Identity) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) { return inputs, nil }
