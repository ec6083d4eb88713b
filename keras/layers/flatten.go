package layers

import "github.com/tfgopher/tfgopher/tf"

// Flatten makes one vector of each sample.
type Flatten struct {
	Base
	// DataFormat ChannelsFirst moves the channels last before flattening.
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
}

// Build implements [Layer].
func (l *Flatten) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 1)
	return nil
}

// Call implements [Layer].
func (l *Flatten) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0]
	if l.DataFormat == ChannelsFirst && x.Rank() > 2 {
		x = x.MoveAxis(1, -1)
	}
	return one(reshapeSamples(x, []int{tf.Unknown}))
}
