package layers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// UpSampling1D repeats each step of sequences.
type UpSampling1D struct {
	Base
	Size int `keras:"size,default=2,min=1,max=1048576"`
}

// Build implements [Layer].
func (l *UpSampling1D) Build(b *Builder) error {
	b.spatialInput(1)
	return nil
}

// Call implements [Layer].
func (l *UpSampling1D) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(inputs[0].Repeat(l.Size, 1))
}

// UpSampling2D enlarges images by whole factors.
type UpSampling2D struct {
	Base
	Size          Size          `keras:"size,default=2,scalar,min=1,max=1048576"`
	DataFormat    DataFormat    `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Interpolation Interpolation `keras:"interpolation,default=nearest,oneof=nearest|bilinear|bicubic|lanczos3|lanczos5|area|gaussian|mitchellcubic"`

	factors []int
}

// Build implements [Layer].
func (l *UpSampling2D) Build(b *Builder) error {
	b.spatialInput(2)
	l.factors = b.spread("Size", l.Size, 2)
	return nil
}

// Call implements [Layer].
func (l *UpSampling2D) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.Interpolation == Nearest && compiling(c.Scope()) { // XLA lacks the gradient of the faster op below
		return one(repeatPixels(inputs[0], l.factors, l.DataFormat))
	}
	x := l.DataFormat.toLast(inputs[0])
	height, width := x.DynamicDim(1).Mul(l.factors[0]), x.DynamicDim(2).Mul(l.factors[1])
	if l.Interpolation == Nearest {
		return one(l.DataFormat.fromLast(image.Resize(x, height, width, image.ResizeOptions{Method: image.Nearest})))
	}
	// These methods give float32, and not all have gradients for other dtypes.
	y := image.Resize(x.Cast(tf.Float32), height, width, image.ResizeOptions{Method: l.Interpolation.method()})
	return one(l.DataFormat.fromLast(y.Cast(c.DType())))
}

// UpSampling3D repeats each element of volumes along each spatial axis.
type UpSampling3D struct {
	Base
	Size       Size       `keras:"size,default=2,scalar,min=1,max=1048576"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	factors []int
}

// Build implements [Layer].
func (l *UpSampling3D) Build(b *Builder) error {
	b.spatialInput(3)
	l.factors = b.spread("Size", l.Size, 3)
	return nil
}

// Call implements [Layer].
func (l *UpSampling3D) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(repeatPixels(inputs[0], l.factors, l.DataFormat))
}

// repeatPixels has a factor for each spatial axis.
func repeatPixels(x *tf.Tensor, factors []int, format DataFormat) *tf.Tensor {
	for i, axis := range format.spatialAxes(len(factors)) {
		x = x.Repeat(factors[i], axis)
	}
	return x
}
