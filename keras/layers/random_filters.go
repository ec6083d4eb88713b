package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// RandomSharpness blurs or sharpens each image, in training.
type RandomSharpness struct {
	Base
	Factor     Interval   `keras:"factor,required,scalar,min=0,max=1"` // 0 blurs, 0.5 changes nothing, and 1 sharpens; {x} is {0, x}
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomSharpness) Build(b *Builder) error { return l.prepare(b, l.Seed, l.Factor) }

// Call implements [Layer].
func (l *RandomSharpness) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], l.change)
}

func (l *RandomSharpness) change(x *tf.Tensor, d imageSampler) *tf.Tensor {
	kernel := tf.Constant([]int{1, 1, 1, 1, 5, 1, 1, 1, 1}, x.DType()).Reshape(3, 3).Div(13)
	return l.ValueRange.clip(blend(smooth(x, kernel), x, d.between(l.Factor.bounds(0)).Mul(2)))
}

// smooth filters each channel, with zeros beyond the edges.
func smooth(x, kernel *tf.Tensor) *tf.Tensor {
	return image.Correlate(x, kernel, image.FilterOptions{Padding: nn.Same}).EnsureShape(x.Shape())
}

// bellCurve is 1 at a distance of 0. It stays finite for a sigma of 0.
func bellCurve(distances, sigma *tf.Tensor) *tf.Tensor {
	return distances.Div(sigma.Add(1e-6)).Square().Mul(-0.5).Exp()
}

// RandomGaussianBlur blurs some images in training, all of a batch alike.
type RandomGaussianBlur struct {
	Base
	Factor     Interval   `keras:"factor,default=1,scalar,min=0,max=1"`            // what the probability is drawn from; {x} is {0, x}
	Kernel     Size       `keras:"kernel_size,default=3,scalar,min=1,max=1000000"` // odd
	Sigma      Interval   `keras:"sigma,default=1,scalar,min=0"`                   // in pixels, starting at no more than 1; {x} is {0, x}
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomGaussianBlur) Build(b *Builder) error {
	if slices.ContainsFunc(b.spread("Kernel", l.Kernel, 2), func(size int) bool { return size%2 == 0 }) {
		return invalid("want odd sizes for Kernel, got %v", l.Kernel)
	}
	if len(l.Sigma) > 0 && l.Sigma[0] > 1 {
		return invalid("want a Sigma whose first number is at most 1, as Keras does, got %v", l.Sigma)
	}
	return l.prepare(b, l.Seed, l.Factor, l.Sigma)
}

// Call implements [Layer].
func (l *RandomGaussianBlur) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		bell := func(size int) *tf.Tensor {
			weights := bellCurve(tf.Range(-size/2, size/2+1, 1).Cast(x.DType()), d.forBatch(l.Sigma.bounds(0)))
			return weights.Div(weights.Sum())
		}
		kernel := bell(l.Kernel[0]).ExpandDims(1).Mul(bell(l.Kernel[len(l.Kernel)-1]))
		return l.ValueRange.clip(d.sometimes(l.Factor, smooth(x, kernel), x))
	})
}

// RandomErasing fills a box in some images, in training.
type RandomErasing struct {
	Base
	Factor     Interval   `keras:"factor,default=1,scalar,min=0,max=1"` // what the probability is drawn from; {x} is {0, x}
	Scale      Interval   `keras:"scale,scalar,omitzero,min=0,max=1"`   // about the box's share of the area; default: {0.02, 0.33}
	FillValue  []float64  `keras:"fill_value,scalar"`                   // one, or one for each of three channels; nil is noise
	ValueRange ValueRange `keras:"value_range,omitzero"`
	Seed       *int64     `keras:"seed"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	augmentation
}

// Build implements [Layer].
func (l *RandomErasing) Build(b *Builder) error {
	if l.Scale == nil {
		l.Scale = Interval{0.02, 0.33}
	}
	if l.FillValue != nil && len(l.FillValue) != 1 && len(l.FillValue) != 3 {
		return invalid("want one or three numbers for FillValue, got %v", l.FillValue)
	}
	return l.prepare(b, l.Seed, l.Factor, l.Scale)
}

// Call implements [Layer].
func (l *RandomErasing) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.apply(c, l.DataFormat, inputs[0], func(x *tf.Tensor, d imageSampler) *tf.Tensor {
		var fill *tf.Tensor
		if _, high := l.ValueRange.bounds(); l.FillValue == nil {
			fill = d.random.Normal(d.scope, x.DynamicShape(), x.DType()).Mul(high)
		} else {
			fill = tf.Constant(l.FillValue, x.DType())
		}
		side := func() *tf.Tensor { return d.between(l.Scale.bounds(0)).Sqrt() }
		return d.sometimes(l.Factor, tf.Where(d.box(side(), side()), l.ValueRange.clip(fill), x), x)
	})
}
