package operations

import (
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

var (
	// slidingOps have the function of tf.nn whose keywords are the op's attributes.
	slidingOps = pairs(`Conv2D=conv2d DepthwiseConv2dNative=depthwise_conv2d MaxPool=max_pool2d AvgPool=avg_pool2d
		DepthToSpace=depth_to_space SpaceToDepth=space_to_depth`)
	resizingOps = pairs("ResizeBilinear=bilinear ResizeNearestNeighbor=nearest ResizeBicubic=bicubic ResizeArea=area")
)

// onImages spells the ops on batches of images, and returns nil for others.
func (p *plain) onImages() []*tensor {
	n := p.node
	if name := slidingOps[n.Op]; name != "" {
		f, kwargs := Find("tf.nn."+name), config.Dict{}
		for _, parameter := range f.parameters[len(p.in):] {
			if kwargs[parameter.name] = n.Attr(parameter.name); n.Ints(parameter.name) != nil {
				kwargs[parameter.name] = anys(n.Ints(parameter.name))
			}
		}
		o, inputs, err := newCall(n.Op, f, anys(p.in), kwargs)
		if err != nil {
			return nil
		}
		if twin, inputs := o.asKerasOp(inputs); twin != nil {
			var outputs []*tensor
			outputs, p.err = twin.Apply(inputs)
			return outputs
		}
	}
	if n.Op == "ExtractImagePatches" {
		spatial := func(name string) []any { return anys(n.Ints(name)[1:3]) }
		return p.apply("ExtractPatches", config.Dict{
			"size": spatial("ksizes"), "strides": spatial("strides"), "dilation_rate": spatial("rates"), "padding": strings.ToLower(n.Str("padding")),
		}, p.in[0])
	}
	method := resizingOps[n.Op]
	if method == "" {
		return nil
	}
	x := p.cast(p.in[0], (*tensor)(n.Outputs[0]).DType())
	if n.Bool("half_pixel_centers") {
		return p.apply("Resize", config.Dict{"size": p.constant(1), "interpolation": method}, x)
	}
	// Keras lacks the other ways to resize, but each is a product with one matrix for the rows and one for the columns.
	size, from := p.ints(1), x.Shape()
	if len(size) != 2 || len(from) != 4 || !from[1:3].Known() || !x.DType().IsFloat() {
		return nil
	}
	for i, equation := range []string{"bhwc,ih->biwc", "bhwc,jw->bhjc"} {
		identity := tf.Eye(x.DType(), from[i+1]).Reshape(1, from[i+1], 1, from[i+1])
		matrix, err := n.Call(nil, bridge.Unwrap([]*tensor{identity, tf.ShapeOf(size[i], 1)})).Run()
		if err != nil {
			return nil
		}
		x = p.one("Einsum", config.Dict{"subscripts": equation}, x, (*tensor)(matrix[0]).Reshape(size[i], -1))
	}
	return []*tensor{x}
}
