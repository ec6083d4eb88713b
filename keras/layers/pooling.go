package layers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// MaxPooling2D shrinks images to the largest value of each window, for each channel.
type MaxPooling2D struct {
	Base
	Pool       Size       `keras:"pool_size,default=2,scalar,min=1"` // the window
	Strides    Size       `keras:"strides,scalar,min=1"`             // default: Pool
	Padding    Padding    `keras:"padding,default=valid,oneof=valid|same"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	pooling
}

// Build implements [Layer].
func (l *MaxPooling2D) Build(b *Builder) error { return l.build(b, 2, nn.MaxPool) }

// MaxPooling1D is like [MaxPooling2D], for sequences.
type MaxPooling1D MaxPooling2D

// Build implements [Layer].
func (l *MaxPooling1D) Build(b *Builder) error { return (*MaxPooling2D)(l).build(b, 1, nn.MaxPool) }

// MaxPooling3D is like [MaxPooling2D], for volumes.
type MaxPooling3D MaxPooling2D

// Build implements [Layer].
func (l *MaxPooling3D) Build(b *Builder) error { return (*MaxPooling2D)(l).build(b, 3, nn.MaxPool) }

// AveragePooling1D is like [MaxPooling2D], and takes means over sequences.
type AveragePooling1D MaxPooling2D

// Build implements [Layer].
func (l *AveragePooling1D) Build(b *Builder) error {
	return (*MaxPooling2D)(l).build(b, 1, nn.AveragePool)
}

// AveragePooling2D is like [MaxPooling2D], and takes means over images.
type AveragePooling2D MaxPooling2D

// Build implements [Layer].
func (l *AveragePooling2D) Build(b *Builder) error {
	return (*MaxPooling2D)(l).build(b, 2, nn.AveragePool)
}

// AveragePooling3D is like [MaxPooling2D], and takes means over volumes.
type AveragePooling3D MaxPooling2D

// Build implements [Layer].
func (l *AveragePooling3D) Build(b *Builder) error {
	return (*MaxPooling2D)(l).build(b, 3, nn.AveragePool)
}

type poolFunc func(*tf.Tensor, nn.PoolOptions) *tf.Tensor

func (l *MaxPooling2D) build(b *Builder, n int, pool poolFunc) error {
	b.spatialInput(n)
	l.pooling = pooling{pool, nn.PoolOptions{
		Window: b.spread("Pool", l.Pool, n), Padding: l.Padding.mode(), ChannelsFirst: l.DataFormat == ChannelsFirst,
	}}
	if l.Strides != nil {
		l.options.Strides = b.spread("Strides", l.Strides, n)
	}
	return nil
}

type pooling struct {
	pool    poolFunc
	options nn.PoolOptions
}

// Call implements [Layer].
func (l *pooling) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(l.pool(inputs[0].Cast(c.DType()), l.options))
}
