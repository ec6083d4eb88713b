package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Crop returns the part of the given size whose first pixel is at top and left.
// It must lie within the image.
func Crop(x *tf.Tensor, top, left, height, width tf.Operand) *tf.Tensor {
	batch := sizedBatch("Crop", x, height, width)
	part := op.Slice(batch, tf.ShapeOf(0, top, left, 0), tf.ShapeOf(batch.DynamicDim(0), height, width, batch.DynamicDim(channelAxis)))
	return unbatchLike(x, part)
}

// sizedBatch is asBatch, and refuses negative sizes, which ops would misread.
func sizedBatch(caller string, x *tf.Tensor, sizes ...tf.Operand) *tf.Tensor {
	for _, size := range sizes {
		if n, ok := size.(int); ok && n < 0 {
			return check.Refuse(x, "%s: the size %d is negative", caller, n)
		}
	}
	return asBatch(caller, x)
}

// Pad places images on zeros of the given size, with their first pixel at top
// and left. They must fit.
func Pad(x *tf.Tensor, top, left, height, width tf.Operand) *tf.Tensor {
	batch := sizedBatch("Pad", x, height, width)
	bottom := pixels(height).Sub(pixels(top)).Sub(batch.DynamicDim(heightAxis))
	right := pixels(width).Sub(pixels(left)).Sub(batch.DynamicDim(widthAxis))
	padded := op.Pad(batch, tf.ShapeOf(0, 0, top, bottom, left, right, 0, 0).Reshape(4, 2))
	if padded.IsSymbolic() && !padded.Shape().Known() {
		// Shape inference cannot follow the arithmetic above.
		padded = padded.EnsureShape(tf.Shape{batch.Shape().Dim(0), staticSize(height), staticSize(width), batch.Shape().Dim(channelAxis)})
	}
	return unbatchLike(x, padded)
}

func staticSize(size tf.Operand) int {
	if n, ok := size.(int); ok {
		return n
	}
	return tf.Unknown
}

// CropOrPad brings images to the given size without scaling them, by cutting
// off or adding zeros equally on opposite sides.
func CropOrPad(x *tf.Tensor, height, width tf.Operand) *tf.Tensor {
	size, target := sizeOf(checked("CropOrPad", x)), tf.ShapeOf(height, width)
	kept := size.Minimum(target)
	cut, added := size.Sub(kept).FloorDiv(2).Unstack(0), target.Sub(kept).FloorDiv(2).Unstack(0)
	if err := kept.Err(); err != nil {
		return kept
	}
	x = Crop(x, cut[0], cut[1], kept.Slice(tf.At(0)), kept.Slice(tf.At(1)))
	return Pad(x, added[0], added[1], height, width)
}

// CentralCrop keeps the middle of images: the given fraction of their height
// and of their width, rounded so that opposite margins are equal.
func CentralCrop(x *tf.Tensor, fraction float64) *tf.Tensor {
	x = checked("CentralCrop", x)
	if fraction > 0 && fraction <= 1 {
		middle := func(axis int) (margin, kept *tf.Tensor) {
			size := x.DynamicDim(axis)
			exact := size.Cast(tf.Float64)
			margin = exact.Sub(exact.Mul(fraction)).Div(2).Cast(tf.Int32)
			return margin, size.Sub(margin.Mul(2))
		}
		top, height := middle(heightAxis)
		left, width := middle(widthAxis)
		return Crop(x, top, left, height, width)
	}
	return check.Refuse(x, "CentralCrop needs a fraction above 0 and at most 1, got %v", fraction)
}

// Glimpse returns a Float32 window of the given size from each image, with zeros
// where it leaves the image. Centers has a row and a column for each image, on a
// scale from -1 at the top left corner to 1 at the bottom right.
func Glimpse(x, centers *tf.Tensor, height, width tf.Operand) *tf.Tensor {
	if x.Rank() == 3 {
		centers = centers.ExpandDims(0)
	}
	windows := op.ExtractGlimpseV2(asBatch("Glimpse", x).Cast(tf.Float32), tf.ShapeOf(height, width), centers,
		op.ExtractGlimpseV2UniformNoise(false), op.ExtractGlimpseV2Noise("zero"))
	return unbatchLike(x, windows)
}

// Patches returns each window of the given size as one pixel, whose channels
// are the window's rows, columns and channels in that order.
func Patches(x *tf.Tensor, height, width int, options FilterOptions) *tf.Tensor {
	w, err := options.resolve("Patches")
	if err != nil {
		return tf.Failed(err)
	}
	size, err := check.PerAxis("Patches: the size", []int{height, width}, 2)
	if err != nil {
		return tf.Failed(err)
	}
	return unbatchLike(x, op.ExtractImagePatches(asBatch("Patches", x), check.WithOuterAxes(size), w.strides, w.dilations, w.padding))
}
