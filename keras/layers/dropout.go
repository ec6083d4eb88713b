package layers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Dropout sets a random share of its input to zero in training, and scales the
// rest up to keep the mean. Otherwise it changes nothing.
type Dropout struct {
	Base
	Rate float64 `keras:"rate,min=0,max=1"` // the share that is dropped
	// NoiseShape is the shape of the random choice, which is broadcast to the
	// input. tf.Unknown stands for the input's size.
	NoiseShape []int  `keras:"noise_shape,shape"`
	Seed       *int64 `keras:"seed"`

	random *tf.Random
}

// Build implements [Layer].
func (l *Dropout) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	if l.Rate > 0 {
		l.random = b.Random(l.Seed)
	}
	return nil
}

// Call implements [Layer].
func (l *Dropout) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if !c.Training() || l.Rate == 0 {
		return inputs, nil
	}
	return one(nn.Dropout(c.Scope(), l.random, inputs[0], l.Rate, l.NoiseShape...))
}
