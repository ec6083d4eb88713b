package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// StochasticDepth is a [Dropout] of whole samples, for the branch of a residual block.
type StochasticDepth struct {
	Base
	DropPathRate float64 `keras:"drop_path_rate,min=0,max=1"` // the share of samples that is dropped

	random *tf.Random
}

// Build implements [Layer].
func (l *StochasticDepth) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 1)
	if l.DropPathRate > 0 {
		l.random = b.Random(nil)
	}
	return nil
}

// Call implements [Layer].
func (l *StochasticDepth) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if !c.Training() || l.DropPathRate == 0 {
		return inputs, nil
	}
	perSample := append([]int{tf.Unknown}, slices.Repeat([]int{1}, max(inputs[0].Rank()-1, 0))...)
	return one(nn.Dropout(c.Scope(), l.random, inputs[0], l.DropPathRate, perSample...))
}
