package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// FilterOptions say how a window slides over an image. A list has a value for
// the rows and one for the columns, or one value for both.
type FilterOptions struct {
	// Strides are the steps of the window. The default is 1.
	Strides []int
	// Dilations are the steps between the window's elements. The default is 1.
	Dilations []int
	// Padding is nn.Valid or nn.Same.
	Padding nn.Padding
}

// A sliding holds FilterOptions as ops take them.
type sliding struct {
	strides, dilations []int
	padding            string
}

func (o FilterOptions) resolve(caller string) (sliding, error) {
	strides, err := check.PerAxis(caller+": Strides", o.Strides, 2)
	if err != nil {
		return sliding{}, err
	}
	dilations, err := check.PerAxis(caller+": Dilations", o.Dilations, 2)
	if err != nil {
		return sliding{}, err
	}
	padding, ok := map[nn.Padding]string{nn.Valid: "VALID", nn.Same: "SAME"}[o.Padding]
	if !ok {
		return sliding{}, tf.Errorf(tf.InvalidArgument, "%s: Padding must be nn.Valid or nn.Same, got %d", caller, o.Padding)
	}
	return sliding{check.WithOuterAxes(strides), check.WithOuterAxes(dilations), padding}, nil
}

// Correlate slides a kernel over float images and sums the products. A kernel of
// shape [height, width] filters each channel on its own. One of shape [height,
// width, input channels, output channels] mixes them.
func Correlate(x, kernel *tf.Tensor, options FilterOptions) *tf.Tensor {
	batch := check.Float("Correlate", asBatch("Correlate", x))
	settings := nn.ConvOptions{Strides: options.Strides, Dilations: options.Dilations, Padding: options.Padding}
	if kernel.Rank() == 2 {
		return unbatchLike(x, nn.DepthwiseConv(batch, forEachChannel(kernel, batch).ExpandDims(-1), settings))
	}
	return unbatchLike(x, nn.Conv(batch, kernel, settings))
}

// Convolve is Correlate with the kernel turned by half a turn: a convolution as
// signal processing defines it.
func Convolve(x, kernel *tf.Tensor, options FilterOptions) *tf.Tensor {
	return Correlate(x, kernel.Reverse(0, 1), options)
}

func forEachChannel(kernel, x *tf.Tensor) *tf.Tensor {
	return kernel.ExpandDims(-1).BroadcastTo(tf.ShapeOf(kernel.DynamicDim(0), kernel.DynamicDim(1), x.DynamicDim(channelAxis)))
}

// Dilate returns the largest sum of a pixel and the kernel's element over it, in
// each window and channel. The kernel has shape [height, width] or [height,
// width, channels]. With zeros it is the maximum filter, which grows bright areas.
func Dilate(x, kernel *tf.Tensor, options FilterOptions) *tf.Tensor {
	w, err := options.resolve("Dilate")
	if err != nil {
		return tf.Failed(err)
	}
	batch := asBatch("Dilate", x)
	if kernel.Rank() == 2 {
		kernel = forEachChannel(kernel, batch)
	}
	return unbatchLike(x, op.Dilation2D(batch, kernel, w.strides, w.dilations, w.padding))
}

// Erode is the dual of Dilate: the smallest difference between a pixel and the
// turned kernel's element over it. With zeros it shrinks bright areas.
func Erode(x, kernel *tf.Tensor, options FilterOptions) *tf.Tensor {
	negate := (*tf.Tensor).Neg
	if x.DType().IsInteger() {
		negate = op.Invert // reverses the order of unsigned pixels too
	}
	return negate(Dilate(negate(checked("Erode", x)), kernel.Reverse(0, 1), options))
}

// SobelEdges returns how fast float images grow brighter downwards and to the
// right, along a new last axis of size 2. The border is mirrored.
func SobelEdges(x *tf.Tensor) *tf.Tensor {
	batch := check.Float("SobelEdges", asBatch("SobelEdges", x))
	padded := batch.Pad([][2]int{{}, {1, 1}, {1, 1}, {}}, tf.PadOptions{Mode: tf.PadReflect})
	down := tf.Constant([]float64{-1, -2, -1, 0, 0, 0, 1, 2, 1}, batch.DType()).Reshape(3, 3)
	return unbatchLike(x, tf.Stack(-1, Correlate(padded, down, FilterOptions{}), Correlate(padded, down.Transpose(), FilterOptions{})))
}
