package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

var (
	conv2D    = convolution{"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"}
	conv3D    = convolution{"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"}
	depthwise = convolution{"DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"}
)

// A convolution in one dimension is a Conv2D between reshapes.
var convolutionRules = ruleSet{
	conv2D.forward:     conv2D.forwardGrad,
	conv2D.toInput:     conv2D.toInputGrad,
	conv2D.toFilter:    conv2D.toFilterGrad,
	conv3D.forward:     conv3D.forwardGrad,
	conv3D.toInput:     conv3D.toInputGrad,
	conv3D.toFilter:    conv3D.toFilterGrad,
	depthwise.forward:  depthwise.forwardGrad,
	depthwise.toInput:  depthwise.toInputGrad,
	depthwise.toFilter: depthwise.toFilterGrad,
	"Dilation2D": func(b *Backward) tensors {
		g, x, filter := b.Grad(0), b.Input(0), b.Input(1)
		return b.each(
			func() *tf.Tensor { return b.run("Dilation2DBackpropInput", x, filter, g) },
			func() *tf.Tensor { return b.run("Dilation2DBackpropFilter", x, filter, g) })
	},
}

// convolution names three ops. Each computes one of input, filter and output
// from the other two, so the gradients of each are the other two ops.
type convolution struct{ forward, toInput, toFilter string }

func (c convolution) filterGrad(b *Backward, x, filter, g *tf.Tensor) *tf.Tensor {
	if c != depthwise && skipsPixels(b, filter.Shape()) {
		return c.pointwiseFilterGrad(b, x, filter, g)
	}
	d := b.run(c.toFilter, x, filter.DynamicShape(), g)
	if c == depthwise {
		return zeroIfEmpty(g, d)
	}
	return d
}

// skipsPixels reports whether the op is a strided convolution with a window of one pixel.
func skipsPixels(b *Backward, filter tf.Shape) bool {
	return filter.Rank() > 2 && filter[:len(filter)-2].Size() == 1 && b.Str("padding") != "EXPLICIT" &&
		slices.ContainsFunc(b.Ints("strides"), func(stride int) bool { return stride > 1 })
}

// pointwiseFilterGrad drops the skipped pixels first. Given the strides, oneDNN's AVX2
// kernel loses terms, and not the same ones on each run.
func (c convolution) pointwiseFilterGrad(b *Backward, x, filter, g *tf.Tensor) *tf.Tensor {
	strides := b.Ints("strides")
	seen := make([]tf.Index, len(strides))
	for axis, stride := range strides {
		seen[axis] = tf.All.Step(stride)
	}
	return (*tf.Tensor)(engine.Call{
		Op: c.toFilter, Scope: b.scope, Inputs: bridge.Unwrap(tensors{x.Slice(seen...), filter.DynamicShape(), g}),
		Attrs: append(b.node.AttrsFor(c.toFilter), engine.Attr{Name: "strides", Value: slices.Repeat([]int{1}, len(strides))}),
	}.One())
}

func (c convolution) forwardGrad(b *Backward) tensors {
	g, x, filter := b.Grad(0), b.Input(0), b.Input(1)
	return b.each(
		func() *tf.Tensor { return b.run(c.toInput, x.DynamicShape(), filter, g) },
		func() *tf.Tensor { return c.filterGrad(b, x, filter, g) })
}

func (c convolution) toInputGrad(b *Backward) tensors {
	g, filter, dy := b.Grad(0), b.Input(1), b.Input(2)
	return b.each(nil,
		func() *tf.Tensor { return c.filterGrad(b, g, filter, dy) },
		func() *tf.Tensor { return b.run(c.forward, g, filter) })
}

func (c convolution) toFilterGrad(b *Backward) tensors {
	g, x, dy := b.Grad(0), b.Input(0), b.Input(2)
	return b.each(
		func() *tf.Tensor { return b.run(c.toInput, x.DynamicShape(), g, dy) },
		nil,
		func() *tf.Tensor { return b.run(c.forward, x, g) })
}
