package image

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Method is a way to compute pixels that lie between those of an image.
type Method int

// The methods of Resize.
const (
	Bilinear Method = iota
	Nearest
	Bicubic
	Area
	Lanczos3
	Lanczos5
	Gaussian
	MitchellCubic
)

// samplingKernels are the names that ScaleAndTranslate has for the methods.
var samplingKernels = map[Method]string{
	Bilinear: "triangle", Bicubic: "keyscubic", Lanczos3: "lanczos3", Lanczos5: "lanczos5",
	Gaussian: "gaussian", MitchellCubic: "mitchellcubic",
}

// ResizeOptions are the settings of Resize.
type ResizeOptions struct {
	_ compat.Growable

	Method Method
	// Antialias smooths an image that shrinks. Area always does, and Nearest never.
	Antialias bool
}

// Resize stretches images to the given size. Nearest keeps the dtype. The other
// methods return Float32 in the input's range, so Uint8 gives 0 to 255.
func Resize(x *tf.Tensor, height, width tf.Operand, options ResizeOptions) *tf.Tensor {
	return unbatchLike(x, resizeBatch(asBatch("Resize", x), tf.ShapeOf(height, width), options))
}

func resizeBatch(x, size *tf.Tensor, options ResizeOptions) *tf.Tensor {
	switch method := options.Method; {
	case method == Nearest:
		return op.ResizeNearestNeighbor(x, size, op.ResizeNearestNeighborHalfPixelCenters(true))
	case method == Area:
		return op.ResizeArea(x, size)
	case method == Bilinear && !options.Antialias:
		return op.ResizeBilinear(x, size, op.ResizeBilinearHalfPixelCenters(true))
	case method == Bicubic && !options.Antialias:
		return op.ResizeBicubic(x, size, op.ResizeBicubicHalfPixelCenters(true))
	}
	kernel, ok := samplingKernels[options.Method]
	if !ok {
		return check.Refuse(x, "Resize: %d is not a Method", options.Method)
	}
	scale := tensorlist.OffHost(tensorlist.OnHost(size).Cast(tf.Float32).Div(tensorlist.OnHost(sizeOf(x)).Cast(tf.Float32)))
	return op.ScaleAndTranslate(x, size, scale, tf.Zeros(tf.Float32, 2),
		op.ScaleAndTranslateKernelType(kernel), op.ScaleAndTranslateAntialias(options.Antialias))
}

// sizeOf returns the height and the width as an int32 vector.
func sizeOf(x *tf.Tensor) *tf.Tensor {
	return tf.ShapeOf(x.DynamicDim(heightAxis), x.DynamicDim(widthAxis))
}

// ResizeWithPad makes images as large as fits the given size without changing
// their proportions, and centres them on zeros of that size.
func ResizeWithPad(x *tf.Tensor, height, width tf.Operand, options ResizeOptions) *tf.Tensor {
	size := sizeOf(checked("ResizeWithPad", x)).Cast(tf.Float32)
	target := tf.ShapeOf(height, width).Cast(tf.Float32)
	fitted := size.Div(size.Div(target).Max())
	margin := target.Sub(fitted).Div(2).Maximum(0).Cast(tf.Int32)
	fitted = fitted.Maximum(1).Cast(tf.Int32)
	resized := Resize(x, fitted.Slice(tf.At(0)), fitted.Slice(tf.At(1)), options)
	return Pad(resized, margin.Slice(tf.At(0)), margin.Slice(tf.At(1)), height, width)
}

// CropAndResizeOptions are the settings of CropAndResize.
type CropAndResizeOptions struct {
	_ compat.Growable

	// Nearest takes the nearest pixel rather than a bilinear mean.
	Nearest bool
	// FillValue stands for pixels outside the image.
	FillValue float64
}

// CropAndResize cuts out boxes of shape [n, 4], in which 0 is an image's first
// row or column and 1 its last, and returns them as a Float32 batch of one size.
// Sources says which image of a batch each box is in. For one image it is nil.
func CropAndResize(x, boxes, sources *tf.Tensor, height, width tf.Operand, options CropAndResizeOptions) *tf.Tensor {
	boxes = checkedBoxes("CropAndResize", boxes)
	if sources == nil && x.Rank() == 3 {
		sources = tf.Fill(tf.ShapeOf(boxes.DynamicDim(0)), 0, tf.Int32)
	}
	method := "bilinear"
	if options.Nearest {
		method = "nearest"
	}
	return op.CropAndResize(asBatch("CropAndResize", x), boxes, sources, tf.ShapeOf(height, width),
		op.CropAndResizeMethod(method), op.CropAndResizeExtrapolationValue(float32(options.FillValue)))
}
