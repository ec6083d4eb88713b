package layers

import (
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/op"
)

// imageKeys is what the layers for images have in common in a file.
type imageKeys struct {
	_ struct{} `keras:"bounding_box_format,ignore"` // only matters to inputs that are Python dicts
}

// imageInput requires one image or a batch of them.
func (b *Builder) imageInput() {
	b.Input()
	b.require(0, func(shape tf.Shape) error {
		if len(shape) != 3 && len(shape) != 4 {
			return invalid("want an image of rank 3 or a batch of rank 4, got shape %v", shape)
		}
		return nil
	})
}

// onImages runs change on x as a batch with its channels last.
func (f DataFormat) onImages(x *tf.Tensor, change func(*tf.Tensor) *tf.Tensor) *tf.Tensor {
	if x.Rank() == 3 {
		return f.onImages(x.ExpandDims(0), change).Squeeze(0)
	}
	return f.fromLast(change(f.toLast(x)))
}

// imageSize returns the height and the width of a batch as a vector, with the ops on it on the host.
func imageSize(x *tf.Tensor) *tf.Tensor { return tensorlist.OnHost(tf.ShapeOf(sizesOf(x, 1, 2)...)) }

// sizeAtAspectRatio returns the height that suits the width of x, and the width that
// suits its height, in the proportions of the given size.
func sizeAtAspectRatio(x *tf.Tensor, height, width int) *tf.Tensor {
	scaled := imageSize(x).Reverse(0).Cast(tf.Float64).Mul([]int{height, width})
	return scaled.Div([]int{width, height}).Cast(tf.Int32)
}

// largestBox returns the size of the largest part of x with the given proportions.
func largestBox(x *tf.Tensor, height, width int) *tf.Tensor {
	return sizeAtAspectRatio(x, height, width).Minimum(imageSize(x)).Maximum(1)
}

// centerOffset returns the corner of a box in the middle of x.
func centerOffset(x, size *tf.Tensor) *tf.Tensor { return imageSize(x).Sub(size).FloorDiv(2) }

func cropBox(x, corner, size *tf.Tensor) *tf.Tensor {
	at, extent := tensorlist.OffHost(corner).Unstack(0), tensorlist.OffHost(size).Unstack(0)
	if err := tensorlist.FirstFailure([]*tf.Tensor{x, corner, size}); err != nil {
		return tf.Failed(err)
	}
	return keepChannels(image.Crop(x, at[0], at[1], extent[0], extent[1]), x)
}

// keepChannels tells y the batch size and channels of x, which shape inference loses.
func keepChannels(y, x *tf.Tensor) *tf.Tensor {
	return y.EnsureShape(tf.Shape{x.Shape().Dim(0), tf.Unknown, tf.Unknown, x.Shape().Dim(3)})
}

func cropToAspectRatio(x *tf.Tensor, height, width int) *tf.Tensor {
	size := largestBox(x, height, width)
	return cropBox(x, centerOffset(x, size), size)
}

func resizeBilinear(x *tf.Tensor, height, width int) *tf.Tensor {
	return image.Resize(widen(x), height, width, image.ResizeOptions{}).Cast(x.DType())
}

// Resizing brings images to one size, and keeps their dtype.
type Resizing struct {
	Base
	Height        int           `keras:"height,required,min=1,max=1000000"`
	Width         int           `keras:"width,required,min=1,max=1000000"`
	Interpolation Interpolation `keras:"interpolation,default=bilinear,oneof=nearest|bilinear|bicubic|lanczos3|lanczos5|area|gaussian|mitchellcubic"`
	Antialias     bool          `keras:"antialias"`
	// CropToAspectRatio and PadToAspectRatio each keep images from being stretched.
	CropToAspectRatio bool       `keras:"crop_to_aspect_ratio"`
	PadToAspectRatio  bool       `keras:"pad_to_aspect_ratio"`
	FillValue         float64    `keras:"fill_value"` // of the padding
	DataFormat        DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	_                 struct{}   `keras:"fill_mode,only=constant"`
	imageKeys
}

// Build implements [Layer].
func (l *Resizing) Build(b *Builder) error {
	b.imageInput()
	if l.CropToAspectRatio && l.PadToAspectRatio {
		return invalid("want CropToAspectRatio or PadToAspectRatio, got both")
	}
	return nil
}

// Call implements [Layer].
func (l *Resizing) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	dtype := inputs[0].DType()
	y := l.DataFormat.onImages(widen(inputs[0]), func(x *tf.Tensor) *tf.Tensor {
		if l.CropToAspectRatio {
			x = cropToAspectRatio(x, l.Height, l.Width)
		}
		if l.PadToAspectRatio {
			padding := sizeAtAspectRatio(x, l.Height, l.Width).Sub(imageSize(x)).Maximum(0).FloorDiv(2)
			widths := tf.Stack(1, padding, padding).Pad([][2]int{{1, 1}, {0, 0}}, tf.PadOptions{})
			x = keepChannels(op.PadV2(x, tensorlist.OffHost(widths), tf.Scalar(l.FillValue).Cast(x.DType())), x)
		}
		return image.Resize(x, l.Height, l.Width, image.ResizeOptions{Method: l.Interpolation.method(), Antialias: l.Antialias})
	})
	if dtype.IsInteger() && y.DType() != dtype {
		return one(image.SaturateCast(y.Round(), dtype))
	}
	return one(y.Cast(dtype))
}

// CenterCrop cuts the middle out of images. Of one that is too small, it
// enlarges the largest part that has the right proportions.
type CenterCrop struct {
	Base
	Height     int        `keras:"height,required,min=1,max=1000000"`
	Width      int        `keras:"width,required,min=1,max=1000000"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	imageKeys
}

// Build implements [Layer].
func (l *CenterCrop) Build(b *Builder) error {
	b.imageInput()
	return nil
}

// Call implements [Layer].
func (l *CenterCrop) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(l.DataFormat.onImages(inputs[0].Cast(c.DType()), func(x *tf.Tensor) *tf.Tensor {
		if spareRows, spareColumns := x.Shape().Dim(1)-l.Height, x.Shape().Dim(2)-l.Width; spareRows >= 0 && spareColumns >= 0 {
			return keepChannels(image.Crop(x, spareRows/2, spareColumns/2, l.Height, l.Width), x)
		}
		wanted := tf.ShapeOf(l.Height, l.Width)
		size := tf.Where(imageSize(x).GreaterEqual(wanted).All(), wanted, largestBox(x, l.Height, l.Width))
		return resizeBilinear(cropBox(x, centerOffset(x, size), size), l.Height, l.Width)
	}))
}
