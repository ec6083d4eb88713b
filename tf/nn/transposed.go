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
// Same and no OutputPadding, the input's times the stride.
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
	dims := []tf.Operand{c.x.DynamicDim(0)}
	for axis := range c.sizes {
		if c.sequence && axis == 0 {
			dims = append(dims, 1)
			continue
		}
		dims = append(dims, c.transposedSize(axis, extra))
	}
	shape := tf.ShapeOf(append(dims, kernel.Shape().Dim(-2))...)
	kernel, strides := c.dilatedKernel(), withOuterAxes(c.strides)
	if len(c.sizes) == 3 {
		return c.leave(op.Conv3DBackpropInputV2(shape, kernel, c.x, strides, c.paddingName()))
	}
	return c.leave(op.Conv2DBackpropInput(shape, kernel, c.x, strides, c.paddingName()))
}

func (c *convolution) transposedSize(axis int, outputPadding []int) *tf.Tensor {
	stride, span := c.strides[axis], c.span(axis)
	last := stride // what the last input element adds to the size
	if c.padding == Valid {
		last = max(span, stride)
	}
	if len(outputPadding) > 0 {
		extra := outputPadding[axis%len(outputPadding)]
		if extra < 0 || extra >= stride {
			return check.Refuse(c.x, "ConvTranspose: OutputPadding must be from 0 to the stride less one, got %d for stride %d", extra, stride)
		}
		last = span + extra
		if c.padding == Same {
			last = span%2 + extra
		}
	}
	return c.x.DynamicDim(axis + 1).Sub(1).Mul(stride).Add(last)
}

// dilatedKernel puts zeros between the kernel's elements, since the CPU cannot
// transpose a dilated convolution.
func (c *convolution) dilatedKernel() *tf.Tensor {
	kernel := c.kernel
	for axis, dilation := range c.dilations {
		if dilation == 1 || kernel.Err() != nil {
			continue
		}
		dims := slices.Clone(kernel.Shape())
		dims[axis] *= dilation
		gaps := make([][2]int, len(dims)+1)
		gaps[axis+1][1] = dilation - 1
		trim := make([]tf.Index, axis+1)
		trim[axis] = tf.To(c.span(axis))
		kernel = kernel.ExpandDims(axis+1).Pad(gaps, tf.PadOptions{}).Reshape(dims...).Slice(trim...)
	}
	return kernel
}
