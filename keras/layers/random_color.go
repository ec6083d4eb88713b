package layers

import (
	"cmp"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// A ValueRange is the least and the greatest value of a pixel. Its zero value stands for {0, 255}.
type ValueRange [2]float64

func (r ValueRange) bounds() (low, high float64) {
	r = cmp.Or(r, ValueRange{0, 255})
	return min(r[0], r[1]), max(r[0], r[1])
}

func (r ValueRange) clip(x *tf.Tensor) *tf.Tensor { return x.Clip(r.bounds()) }

// RandomBrightness adds a share of the value range to each image, in training.
type RandomBrightness struct {
	Base
	Factor     Interval   `keras:"factor,required,scalar,min=-1,max=1"`
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomBrightness) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomBrightness) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomBrightness) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	low, high := l.ValueRange.bounds()
	return l.ValueRange.clip(x.Add(d.within(l.Factor).Mul(high - low)))
}

// RandomContrast scales the distance of each pixel from its channel's mean, in training.
type RandomContrast struct {
	Base
	// Factor {a, b} scales by 1-a to 1+b, where a is the smaller. As in Keras 3, {b} is {0, b}.
	Factor     Interval   `keras:"factor,required,min=0,max=1"`
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomContrast) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomContrast) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomContrast) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	less, more := l.Factor.bounds(0)
	mean := x.Mean(1, 2, tf.KeepDims)
	return l.ValueRange.clip(x.Sub(mean).Mul(d.between(1-less, 1+more)).Add(mean))
}

// RandomSaturation scales the saturation of each RGB image, in training.
type RandomSaturation struct {
	Base
	Factor     Interval   `keras:"factor,required,scalar,min=-1,max=1"` // 0 makes grey, 0.5 changes nothing, and 1 saturates
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomSaturation) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomSaturation) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomSaturation) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	hue, saturation, value := toHSV(x)
	factor := d.within(l.Factor)
	return fromHSV(hue, l.ValueRange.clip(saturation.Mul(factor.Div(factor.Neg().Add(1).Add(1e-7)))), value)
}

// RandomHue turns the hue of each RGB image either way, in training.
type RandomHue struct {
	Base
	Factor     Interval   `keras:"factor,required,scalar,min=0,max=1"` // in half turns
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomHue) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomHue) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomHue) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	low, high := l.ValueRange.bounds()
	hue, saturation, value := toHSV(x.Sub(low).Div(high - low))
	turn := d.between(l.Factor.bounds(0)).Mul(d.sign()).Mul(0.5)
	return fromHSV(hue.Add(turn), saturation, value).Clip(0, 1).Mul(high - low).Add(low)
}

func toHSV(x *tf.Tensor) (hue, saturation, value *tf.Tensor) {
	channels := image.RGBToHSV(x).Split(3, -1)
	return channels[0], channels[1], channels[2]
}

// fromHSV takes any number of turns, and has a gradient, which TensorFlow's op lacks.
func fromHSV(hue, saturation, value *tf.Tensor) *tf.Tensor {
	pure := hue.Mul(6).Add([]int{0, 4, 2}).Mod(6).Sub(3).Abs().Sub(1).Clip(0, 1)
	return pure.Sub(1).Mul(saturation).Add(1).Mul(value)
}

// RandomGrayscale turns some RGB images grey in training, and keeps their three channels.
type RandomGrayscale struct {
	Base
	Factor     *float64   `keras:"factor,default=0.5,min=0,max=1"` // the probability
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomGrayscale) Build(b *Builder) error { return l.prepare(b, l.Seed) }

// Call implements [Layer].
func (l *RandomGrayscale) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		if x.Shape().Dim(-1) == 1 {
			return x
		}
		return tf.Where(d.bernoulli(*l.Factor), image.RGBToGrayscale(x), x)
	})
}

// RandomInvert subtracts some images from the greatest value, in training.
type RandomInvert struct {
	Base
	Factor     Interval   `keras:"factor,default=1,scalar,min=0,max=1"` // what the probability is drawn from; {x} is {0, x}
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomInvert) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomInvert) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	_, high := l.ValueRange.bounds()
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		return d.sometimes(l.Factor, x.Neg().Add(high), x)
	})
}
