package image

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// FlipLeftRight reverses the order of the columns.
func FlipLeftRight(x *tf.Tensor) *tf.Tensor { return checked("FlipLeftRight", x).Reverse(widthAxis) }

// FlipUpDown reverses the order of the rows.
func FlipUpDown(x *tf.Tensor) *tf.Tensor { return checked("FlipUpDown", x).Reverse(heightAxis) }

// Transpose exchanges rows and columns.
func Transpose(x *tf.Tensor) *tf.Tensor {
	return checked("Transpose", x).SwapAxes(heightAxis, widthAxis)
}

// Rot90 rotates anticlockwise by a number of quarter turns, which may be negative.
func Rot90(x *tf.Tensor, turns int) *tf.Tensor {
	x = checked("Rot90", x)
	switch turns & 3 {
	case 1:
		return Transpose(FlipLeftRight(x))
	case 2:
		return x.Reverse(heightAxis, widthAxis)
	case 3:
		return FlipLeftRight(Transpose(x))
	}
	return x.In(nil)
}

// Fill says what lies beyond an image's border.
type Fill int

// The fills, each shown continuing the row a b c to the right.
const (
	FillConstant Fill = iota // a b c 0 0
	FillReflect              // a b c c b
	FillWrap                 // a b c a b
	FillNearest              // a b c c c
)

var fillNames = map[Fill]string{FillConstant: "CONSTANT", FillReflect: "REFLECT", FillWrap: "WRAP", FillNearest: "NEAREST"}

// TransformOptions are the settings of Transform.
type TransformOptions struct {
	_ compat.Growable

	// Nearest takes the nearest pixel rather than a bilinear mean.
	Nearest bool
	Fill    Fill
	// FillValue is the constant of FillConstant.
	FillValue float64
}

// Transform warps images by projective transforms, such as rotations, shifts
// and zooms. Transforms is Float32 of shape [8], [1, 8] or [batch, 8]. With a
// row a to h, the result's pixel in column x and row y comes from column
// (ax + by + c) / k and row (dx + ey + f) / k, where k is gx + hy + 1.
func Transform(x, transforms *tf.Tensor, options TransformOptions) *tf.Tensor {
	batch := asBatch("Transform", x)
	fill, ok := fillNames[options.Fill]
	if !ok {
		return check.Refuse(batch, "Transform: %d is not a Fill", options.Fill)
	}
	interpolation := "BILINEAR"
	if options.Nearest {
		interpolation = "NEAREST"
	}
	if transforms.Rank() == 1 {
		transforms = transforms.ExpandDims(0)
	}
	warped := op.ImageProjectiveTransformV3(batch, transforms, sizeOf(batch), tf.Scalar(float32(options.FillValue)),
		interpolation, op.ImageProjectiveTransformV3FillMode(fill))
	return unbatchLike(x, warped)
}
