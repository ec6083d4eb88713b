package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Conv2D slides Filters kernels over images, and applies Activation to the sums plus a bias.
type Conv2D struct {
	Base
	Filters int `keras:"filters,required,min=1"`
	// Groups cuts the channels and the filters into groups that are convolved apart.
	Groups            int                      `keras:"groups,default=1,min=1"`
	Kernel            Size                     `keras:"kernel_size,required,scalar,min=1"`
	Strides           Size                     `keras:"strides,default=1,scalar,min=1"`
	Padding           Padding                  `keras:"padding,default=valid,oneof=valid|same|causal"`
	DataFormat        DataFormat               `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Dilation          Size                     `keras:"dilation_rate,default=1,scalar,min=1"`
	Activation        activations.Activation   `keras:"activation,default=linear"`
	NoBias            bool                     `keras:"use_bias,not"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`

	convolution
}

// Build implements [Layer].
func (l *Conv2D) Build(b *Builder) error { return l.build(b, 2) }

// Conv1D is like [Conv2D], for sequences.
type Conv1D Conv2D

// Build implements [Layer].
func (l *Conv1D) Build(b *Builder) error { return (*Conv2D)(l).build(b, 1) }

// Conv3D is like [Conv2D], for volumes.
type Conv3D Conv2D

// Build implements [Layer].
func (l *Conv3D) Build(b *Builder) error { return (*Conv2D)(l).build(b, 3) }

func (l *Conv2D) build(b *Builder, n int) error {
	window := l.setUp(b, n, windowSettings{l.Kernel, l.Strides, l.Dilation, l.Padding, l.DataFormat}, l.Activation)
	channels := b.Dim(0, l.DataFormat.channelAxis())
	if b.Err() == nil && (channels%l.Groups != 0 || l.Filters%l.Groups != 0) {
		return invalid("%d channels and %d filters cannot both form %d groups", channels, l.Filters, l.Groups)
	}
	l.slide, l.options.Groups = nn.Conv, l.Groups
	l.refuseStridedDilation(b)
	l.kernel = b.Weight("kernel", append(window, channels/l.Groups, l.Filters), WeightOptions{
		Initializer: l.KernelInitializer, Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint,
	})
	if !l.NoBias {
		l.bias = b.Weight("bias", tf.Shape{l.Filters}, WeightOptions{
			Initializer: l.BiasInitializer, Regularizer: l.BiasRegularizer, Constraint: l.BiasConstraint,
		})
	}
	return nil
}

// convolution is what every convolution layer keeps from Build, and gives it its Call.
type convolution struct {
	slide      func(x, kernel *tf.Tensor, options nn.ConvOptions) *tf.Tensor
	options    nn.ConvOptions
	format     DataFormat
	activation activations.Activation

	kernel, pointwise, bias *tf.Variable // the last two may be nil
}

type windowSettings struct {
	kernel, strides, dilation Size
	padding                   Padding
	format                    DataFormat
}

// setUp checks the settings for n spatial axes, and returns the kernel's sizes along them.
func (l *convolution) setUp(b *Builder, n int, s windowSettings, activation activations.Activation) tf.Shape {
	b.spatialInput(n)
	*l = convolution{format: s.format, activation: activation, options: nn.ConvOptions{
		Strides: b.spread("Strides", s.strides, n), Dilations: b.spread("Dilation", s.dilation, n), Padding: s.padding.mode(),
	}}
	if s.padding == Causal && n > 1 {
		b.fail(invalid("causal padding needs one spatial axis, got %d", n))
	}
	return slices.Clip(b.spread("Kernel", s.kernel, n))
}

// refuseStridedDilation keeps us from saving a layer that Keras would not load.
func (l *convolution) refuseStridedDilation(b *Builder) {
	if slices.Max(l.options.Strides) > 1 && slices.Max(l.options.Dilations) > 1 {
		b.fail(invalid("want Strides or Dilation to be 1, got %v and %v", l.options.Strides, l.options.Dilations))
	}
}

// Call implements [Layer].
func (l *convolution) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	y := l.slide(l.format.toLast(inputs[0].Cast(c.DType())), c.Read(l.kernel), l.options)
	if l.pointwise != nil {
		y = nn.Conv(y, c.Read(l.pointwise), nn.ConvOptions{})
	}
	if l.bias != nil {
		y = nn.BiasAdd(y, c.Read(l.bias))
	}
	return one(l.activation.Apply(l.format.fromLast(y)))
}

func init() {
	registry.Add([]class{
		{Value: &Conv1D{}}, {Value: &Conv2D{}}, {Value: &Conv3D{}},
		{Value: &Conv1DTranspose{}}, {Value: &Conv2DTranspose{}}, {Value: &Conv3DTranspose{}},
		{Value: &DepthwiseConv1D{}}, {Value: &DepthwiseConv2D{}},
		{Value: &SeparableConv1D{}}, {Value: &SeparableConv2D{}},
	}...)
}
