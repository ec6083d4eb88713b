package layers

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// noise is the part of a layer that disturbs its input in training, and otherwise changes nothing.
type noise struct {
	random *tf.Random // nil if the amount is 0
}

func (n *noise) start(b *Builder, amount float64, seed *int64) {
	b.Input()
	b.KeepMask()
	if amount > 0 {
		n.random = b.Random(seed)
	}
}

func (n *noise) isOff(c *Call) bool { return !c.Training() || n.random == nil }

func (n *noise) normal(c *Call, like *tf.Tensor, stddev float64) *tf.Tensor {
	return n.random.Normal(c.Scope(), like.DynamicShape(), c.DType()).Mul(stddev)
}

// GaussianNoise adds normal noise with mean 0, in training.
type GaussianNoise struct {
	Base
	Stddev float64 `keras:"stddev,min=0"`
	Seed   *int64  `keras:"seed"`

	noise
}

// Build implements [Layer].
func (l *GaussianNoise) Build(b *Builder) error {
	l.start(b, l.Stddev, l.Seed)
	return nil
}

// Call implements [Layer].
func (l *GaussianNoise) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.isOff(c) {
		return inputs, nil
	}
	return one(inputs[0].Cast(c.DType()).Add(l.normal(c, inputs[0], l.Stddev)))
}

// GaussianDropout multiplies, in training, by normal noise that has the mean
// and variance of a Dropout's.
type GaussianDropout struct {
	Base
	Rate float64 `keras:"rate,min=0,max=1"`
	Seed *int64  `keras:"seed"`

	noise
}

// Build implements [Layer].
func (l *GaussianDropout) Build(b *Builder) error {
	l.start(b, l.Rate, l.Seed)
	return checkRate(l.Rate)
}

func checkRate(rate float64) error {
	if rate == 1 {
		return invalid("want a rate below 1")
	}
	return nil
}

// Call implements [Layer].
func (l *GaussianDropout) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.isOff(c) {
		return inputs, nil
	}
	return one(inputs[0].Cast(c.DType()).Mul(l.normal(c, inputs[0], math.Sqrt(l.Rate/(1-l.Rate))).Add(1)))
}

// AlphaDropout is the dropout for networks with SELU activations: it keeps a
// mean of 0 and a variance of 1.
type AlphaDropout struct {
	Base
	Rate       float64 `keras:"rate,min=0,max=1"`  // the share that is dropped
	NoiseShape []int   `keras:"noise_shape,shape"` // as in Dropout
	Seed       *int64  `keras:"seed"`

	noise
}

// Build implements [Layer].
func (l *AlphaDropout) Build(b *Builder) error {
	l.start(b, l.Rate, l.Seed)
	return checkRate(l.Rate)
}

// Call implements [Layer].
func (l *AlphaDropout) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.isOff(c) {
		return inputs, nil
	}
	const floor = -1.7580993408473766 // the limit of SELU, which dropped elements take
	keep := 1 - l.Rate
	scale := 1 / math.Sqrt(keep*(1+l.Rate*floor*floor))
	above := nn.Dropout(c.Scope(), l.random, inputs[0].Sub(floor), l.Rate, l.NoiseShape...)
	return one(above.Mul(scale * keep).Add(scale * keep * floor))
}

// SpatialDropout2D drops whole channels of images, in training.
type SpatialDropout2D struct {
	Base
	Rate       float64    `keras:"rate,min=0,max=1"` // the share that is dropped
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	// Keras 2 writes these, and Keras 3 refuses them.
	_ struct{} `keras:"trainable|noise_shape,ignore"`

	spatialDropout
}

// Build implements [Layer].
func (l *SpatialDropout2D) Build(b *Builder) error { return l.build(b, 2) }

// SpatialDropout3D is like [SpatialDropout2D], for volumes.
type SpatialDropout3D SpatialDropout2D

// Build implements [Layer].
func (l *SpatialDropout3D) Build(b *Builder) error { return (*SpatialDropout2D)(l).build(b, 3) }

func (l *SpatialDropout2D) build(b *Builder, n int) error {
	return l.setUp(b, l.DataFormat.spatialAxes(n), l.Rate, l.Seed)
}

// SpatialDropout1D drops whole features of sequences, in training.
type SpatialDropout1D struct {
	Base
	Rate float64 `keras:"rate,min=0,max=1"` // the share that is dropped
	Seed *int64  `keras:"seed"`

	// Keras 2 writes these, and Keras 3 refuses them.
	_ struct{} `keras:"trainable|noise_shape,ignore"`

	spatialDropout
}

// Build implements [Layer].
func (l *SpatialDropout1D) Build(b *Builder) error { return l.setUp(b, []int{1}, l.Rate, l.Seed) }

type spatialDropout struct {
	noise
	rate       float64
	noiseShape []int
}

func (l *spatialDropout) setUp(b *Builder, spatialAxes []int, rate float64, seed *int64) error {
	b.spatialInput(len(spatialAxes))
	l.start(b, rate, seed)
	l.rate, l.noiseShape = rate, slices.Repeat([]int{tf.Unknown}, len(spatialAxes)+2)
	for _, axis := range spatialAxes {
		l.noiseShape[axis] = 1
	}
	return checkRate(rate)
}

// Call implements [Layer].
func (l *spatialDropout) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.isOff(c) {
		return inputs, nil
	}
	return one(nn.Dropout(c.Scope(), l.random, inputs[0], l.rate, l.noiseShape...))
}
