package layers

import "github.com/tfgopher/tfgopher/tf"

// RepeatVector makes a sequence of N equal steps from each vector.
type RepeatVector struct {
	Base
	N int `keras:"n,required,min=1,max=1048576"`
}

// Build implements [Layer].
func (l *RepeatVector) Build(b *Builder) error {
	b.Input()
	b.Rank(0, 2)
	return nil
}

// Call implements [Layer].
func (l *RepeatVector) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(inputs[0].ExpandDims(1).Tile(1, l.N, 1))
}
