package nn

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// ConvOptions are the settings of the convolutions. A list has one value for
// each spatial axis, or one value for all of them.
type ConvOptions struct {
	// Strides are the steps of the window. The default is 1.
	Strides []int
	// Dilations are the steps between the kernel's elements. The default is 1.
	Dilations []int
	Padding   Padding
	// Groups cuts the input and output channels into that many groups, each
	// convolved on its own. The default is 1. ConvTranspose and DepthwiseConv
	// take none.
	Groups int
	// ChannelsFirst is for batches of shape [batch, channels, spatial...]. It
	// does not change the kernel's layout.
	ChannelsFirst bool
	// OutputPadding, for ConvTranspose alone, picks among the output sizes that
	// a stride makes possible. Each value is less than the stride.
	OutputPadding []int
}

// A convolution holds checked operands, in the form that window describes.
type convolution struct {
	*window
	x, kernel *tf.Tensor
}

// newConvolution takes the axis of the kernel that meets the input's channels.
func newConvolution(caller string, x, kernel *tf.Tensor, inputAxis int, options ConvOptions) (*convolution, error) {
	n, err := spatialAxes(caller, x)
	if err != nil {
		return nil, err
	}
	shape := kernel.Shape()
	if kernel.Rank() != x.Rank() || !shape.Known() || shape.Size() == 0 {
		return nil, check.Refuse(kernel, "%s: an input of shape %v needs a kernel of rank %d with known sizes above 0, got %v", caller, x.Shape(), x.Rank(), shape).Err()
	}
	w, err := newWindow(caller, shape[:n], options)
	if err != nil {
		return nil, err
	}
	if x = w.enter(x); w.sequence {
		kernel = kernel.ExpandDims(0)
	}
	groups := max(options.Groups, 1)
	if options.Groups < 0 || shape.Dim(-1)%groups != 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: the output channels of the kernel %v cannot form %d groups", caller, shape, options.Groups)
	}
	if got, want := x.Shape().Dim(-1), shape.Dim(inputAxis)*groups; got != tf.Unknown && got != want {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: the kernel %v in %d group(s) takes %d input channels, got %d", caller, shape, groups, want, got)
	}
	return &convolution{w, x, kernel}, nil
}

// Conv slides a kernel of shape [spatial..., input channels / groups, output
// channels] over x and sums the products. As is usual in neural networks, it
// does not flip the kernel.
func Conv(x, kernel *tf.Tensor, options ConvOptions) *tf.Tensor {
	if options.OutputPadding != nil {
		return check.Refuse(x, "Conv takes no OutputPadding")
	}
	c, err := newConvolution("Conv", x, kernel, -2, options)
	if err != nil {
		return tf.Failed(err)
	}
	c.x = c.fitted("Conv", c.x)
	return c.leave(c.grouped(max(options.Groups, 1)))
}

// grouped convolves each group on its own, since the CPU has no gradient for
// TensorFlow's grouped convolution.
func (c *convolution) grouped(groups int) *tf.Tensor {
	if groups == 1 {
		return c.slide(c.x, denseKernel(c.kernel))
	}
	if len(c.sizes) == 2 && c.kernel.Shape().Dim(-2) == 1 {
		return c.depthwise(c.kernel.Reshape(c.sizes[0], c.sizes[1], groups, -1))
	}
	kernels := c.kernel.Split(groups, -1)
	return c.slide(c.x, func(x *tf.Tensor, strides []int, padding string) *tf.Tensor {
		parts := x.Split(groups, -1)
		for i, part := range parts {
			parts[i] = denseKernel(kernels[i])(part, strides, padding)
		}
		return tf.Concat(-1, parts...)
	})
}

func denseKernel(kernel *tf.Tensor) convKernel {
	return func(x *tf.Tensor, strides []int, padding string) *tf.Tensor {
		if len(strides) == 5 {
			return op.Conv3D(x, kernel, strides, padding)
		}
		return op.Conv2D(x, kernel, strides, padding)
	}
}

// DepthwiseConv convolves each channel on its own, with a kernel of shape
// [spatial..., channels, multiplier]. The result has channels*multiplier channels.
func DepthwiseConv(x, kernel *tf.Tensor, options ConvOptions) *tf.Tensor {
	if options.OutputPadding != nil || options.Groups > 1 {
		return check.Refuse(x, "DepthwiseConv takes no OutputPadding or Groups")
	}
	c, err := newConvolution("DepthwiseConv", x, kernel, -2, options)
	if err != nil {
		return tf.Failed(err)
	}
	c.x = c.fitted("DepthwiseConv", c.x)
	if len(c.sizes) == 2 {
		return c.leave(c.depthwise(c.kernel))
	}
	c.kernel = c.kernel.Reshape(slices.Concat(c.sizes, []int{1, -1})...)
	return c.leave(c.grouped(kernel.Shape().Dim(-2)))
}

// depthwise works around the op's need for equal strides.
func (c *convolution) depthwise(kernel *tf.Tensor) *tf.Tensor {
	run := func(x *tf.Tensor, strides []int, padding string) *tf.Tensor {
		return op.DepthwiseConv2dNative(x, kernel, check.WithOuterAxes([]int{strides[2], strides[2]}), padding)
	}
	if c.sequence || c.strides[0] == c.strides[1] {
		return c.slide(c.x, run)
	}
	return c.slideInPhases(c.x, run)
}

// SeparableConv is DepthwiseConv followed by a Conv that mixes the channels,
// with a pointwise kernel of shape [1..., channels*multiplier, output channels].
func SeparableConv(x, depthwise, pointwise *tf.Tensor, options ConvOptions) *tf.Tensor {
	return Conv(DepthwiseConv(x, depthwise, options), pointwise, ConvOptions{ChannelsFirst: options.ChannelsFirst})
}
