package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// maxLevel is the greatest value of a pixel of 8 bits.
const maxLevel = 255

// asLevels runs change on pixels that are brought to the range from 0 to maxLevel.
func (r ValueRange) asLevels(x *tf.Tensor, change func(levels *tf.Tensor) *tf.Tensor) *tf.Tensor {
	low, high := r.bounds()
	if low == 0 && high == maxLevel {
		return change(x)
	}
	return change(x.Sub(low).Mul(maxLevel / (high - low))).Mul((high - low) / maxLevel).Add(low)
}

// RandomColorDegeneration moves each image towards its grey version, in training.
type RandomColorDegeneration struct {
	Base
	Factor     Interval   `keras:"factor,required,scalar,min=-1,max=1"` // 1 makes grey, and less than 0 strengthens the colours
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomColorDegeneration) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomColorDegeneration) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomColorDegeneration) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	if x.Shape().Dim(-1) != 1 {
		x = blend(x, image.RGBToGrayscale(x), d.within(l.Factor))
	}
	return l.ValueRange.clip(x)
}

// blend goes a share of the way from one image to another.
func blend(from, to, share *tf.Tensor) *tf.Tensor { return to.Sub(from).Mul(share).Add(from) }

// RandomColorJitter changes the brightness, contrast, saturation and hue of each image in turn, in training.
// Each factor is that of the layer such as [RandomBrightness], and nil leaves out the change.
type RandomColorJitter struct {
	Base
	BrightnessFactor Interval   `keras:"brightness_factor,scalar,min=-1,max=1"`
	ContrastFactor   Interval   `keras:"contrast_factor,scalar,min=0,max=1"`
	SaturationFactor Interval   `keras:"saturation_factor,scalar,min=-1,max=1"`
	HueFactor        Interval   `keras:"hue_factor,scalar,min=0,max=1"`
	ValueRange       ValueRange `keras:"value_range,omitzero"`
	Seed             *int64     `keras:"seed"`
	DataFormat       DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomColorJitter) Build(b *Builder) error {
	return l.prepare(b, l.Seed, slices.DeleteFunc(l.factors(), func(factor Interval) bool { return factor == nil })...)
}

func (l *RandomColorJitter) factors() []Interval {
	return []Interval{l.BrightnessFactor, l.ContrastFactor, l.SaturationFactor, l.HueFactor}
}

// Call implements [Layer].
func (l *RandomColorJitter) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		for i, change := range []imageChange{
			(&RandomBrightness{Factor: l.BrightnessFactor, ValueRange: l.ValueRange}).change,
			(&RandomContrast{Factor: l.ContrastFactor, ValueRange: l.ValueRange}).change,
			(&RandomSaturation{Factor: l.SaturationFactor, ValueRange: l.ValueRange}).change,
			(&RandomHue{Factor: l.HueFactor, ValueRange: l.ValueRange}).change,
		} {
			if l.factors()[i] != nil {
				x = change(x, d)
			}
		}
		return x
	})
}

// RandomPosterization keeps only the highest bits of each pixel, in training.
type RandomPosterization struct {
	Base
	// Factor {a, b} keeps from a up to but without b of the 8 bits, or a if they are equal. {b} is {1, b}.
	Factor     []int      `keras:"factor,required,scalar,min=1,max=8"`
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomPosterization) Build(b *Builder) error {
	if len(l.Factor) != 1 && len(l.Factor) != 2 {
		return invalid("want one or two numbers for a factor, got %v", l.Factor)
	}
	return l.prepare(b, l.Seed)
}

// Call implements [Layer].
func (l *RandomPosterization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomPosterization) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	fewest, most := slices.Min(l.Factor), slices.Max(l.Factor)
	if len(l.Factor) == 1 {
		fewest = 1
	}
	bits := d.below(max(most-fewest, 1)).Add(fewest)
	step := tf.Constant([]int{256, 128, 64, 32, 16, 8, 4, 2, 1}, x.DType()).Gather(bits, 0)
	return l.ValueRange.asLevels(x, func(x *tf.Tensor) *tf.Tensor { return x.Clip(0, maxLevel).Div(step).Floor().Mul(step) })
}

// Solarization adds to each image, and inverts the pixels that then reach a threshold, in training.
type Solarization struct {
	Base
	// The factors are shares of the value range, and {x} is {0, x}. As in Keras, the lower of two counts in 255ths of it.
	AdditionFactor  Interval   `keras:"addition_factor,default=0,scalar,min=0,max=1"`
	ThresholdFactor Interval   `keras:"threshold_factor,default=0,scalar,min=0,max=1"`
	ValueRange      ValueRange `keras:"value_range,omitzero"`
	Seed            *int64     `keras:"seed"`
	DataFormat      DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *Solarization) Build(b *Builder) error {
	return l.prepare(b, l.Seed, l.AdditionFactor, l.ThresholdFactor)
}

// Call implements [Layer].
func (l *Solarization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *Solarization) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	level := func(factor Interval) *tf.Tensor {
		low, high := factor.bounds(0)
		return d.between(low, high*maxLevel)
	}
	return l.ValueRange.asLevels(x, func(x *tf.Tensor) *tf.Tensor {
		x = x.Add(level(l.AdditionFactor)).Clip(0, maxLevel)
		return tf.Where(x.Less(level(l.ThresholdFactor)), x, x.Neg().Add(maxLevel))
	})
}
