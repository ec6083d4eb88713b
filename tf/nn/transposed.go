package nn

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// ConvTranspose spreads each element of x over a window of the result: the
// transpose of Conv, which enlarges by the strides. The kernel has shape
// [spatial..., output channels, input channels]. Sizes are those of Keras: with
// Same and no OutputPadding, the input's times the stride. As in Keras, it
// cannot have both strides and dilations.
func ConvTranspose(x, kernel *tf.Tensor, options ConvOptions) *tf.Tensor {
	if options.Groups > 1 || options.Padding == Causal {
		return check.Refuse(x, "ConvTranspose takes no Groups or Causal padding")
	}
	c, err := newConvolution("ConvTranspose", x, kernel, -1, options)
	if err != nil {
		return tf.Failed(err)
	}
	extra := options.OutputPadding
	if n := x.Rank() - 2; len(extra) > 1 && len(extra) != n {
		return check.Refuse(x, "ConvTranspose: OutputPadding must have one value, or one for each of %d spatial axes; got %v", n, extra)
	}
	overhangs, err := c.overhangs(extra)
	if err != nil {
		return tf.Failed(err)
	}
	if slices.Max(c.dilations) > 1 {
		return c.leave(c.transposeDilated(overhangs))
	}
	dims := []tf.Operand{c.x.DynamicDim(0)}
	for axis, stride := range c.strides {
		dims = append(dims, c.x.DynamicDim(axis+1).Sub(1).Mul(stride).Add(overhangs[axis]))
	}
	shape := tf.ShapeOf(append(dims, kernel.Shape().Dim(-2))...)
	if len(c.sizes) == 3 {
		return c.leave(op.Conv3DBackpropInputV2(shape, c.kernel, c.x, check.WithOuterAxes(c.strides), c.paddingName()))
	}
	return c.leave(op.Conv2DBackpropInput(shape, c.kernel, c.x, check.WithOuterAxes(c.strides), c.paddingName()))
}

// overhangs says how much the last input element adds to each axis of the
// result. Every other element adds the stride.
func (c *convolution) overhangs(outputPadding []int) ([]int, error) {
	overhangs := slices.Clone(c.strides)
	for axis, stride := range c.strides {
		span := c.span(axis)
		if len(outputPadding) == 0 || c.sequence && axis == 0 {
			if c.padding == Valid {
				overhangs[axis] = max(span, stride)
			}
			continue
		}
		extra := outputPadding[axis%len(outputPadding)]
		if extra < 0 || extra >= stride {
			return nil, tf.Errorf(tf.InvalidArgument, "ConvTranspose: OutputPadding must be from 0 to the stride less one, got %d for stride %d", extra, stride)
		}
		overhangs[axis] = span + extra
		if c.padding == Same {
			overhangs[axis] = span%2 + extra
		}
	}
	return overhangs, nil
}

// transposeDilated stands in for an op that the CPU lacks. Without strides, the
// transpose is a convolution of the padded input with the kernel turned around.
func (c *convolution) transposeDilated(overhangs []int) *tf.Tensor {
	if slices.Max(c.strides) > 1 {
		return check.Refuse(c.x, "ConvTranspose takes Strides or Dilations above 1, but not both")
	}
	widths := make([][2]int, c.x.Rank())
	var spatial []int
	for axis, overhang := range overhangs {
		reach := c.span(axis) - 1
		before := reach
		if c.padding == Same {
			before -= reach / 2
		}
		widths[axis+1] = [2]int{before, reach - before + overhang - 1}
		spatial = append(spatial, axis)
	}
	padded := *c.window
	padded.padding = Valid
	return padded.slide(c.x.Pad(widths, tf.PadOptions{}), denseKernel(c.kernel.Reverse(spatial...).SwapAxes(-1, -2)))
}
