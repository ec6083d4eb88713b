package layers

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Conv2DTranspose spreads each pixel over a window of the output, and so
// enlarges images by the strides.
type Conv2DTranspose struct {
	Base
	Filters int `keras:"filters,required,min=1"`
	// OutputPadding picks among the output sizes that a stride allows. Each value is less than the stride.
	OutputPadding     Size                     `keras:"output_padding,scalar,min=0"`
	Kernel            Size                     `keras:"kernel_size,required,scalar,min=1"`
	Strides           Size                     `keras:"strides,default=1,scalar,min=1"`
	Padding           Padding                  `keras:"padding,default=valid,oneof=valid|same"`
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

	_ struct{} `keras:"groups,only=1,omitzero"`

	convolution
}

// Build implements [Layer].
func (l *Conv2DTranspose) Build(b *Builder) error { return l.build(b, 2) }

// Conv1DTranspose is like [Conv2DTranspose], for sequences.
type Conv1DTranspose Conv2DTranspose

// Build implements [Layer].
func (l *Conv1DTranspose) Build(b *Builder) error { return (*Conv2DTranspose)(l).build(b, 1) }

// Conv3DTranspose is like [Conv2DTranspose], for volumes.
type Conv3DTranspose Conv2DTranspose

// Build implements [Layer].
func (l *Conv3DTranspose) Build(b *Builder) error { return (*Conv2DTranspose)(l).build(b, 3) }

func (l *Conv2DTranspose) build(b *Builder, n int) error {
	window, channels := l.setUp(b, l, n)
	l.slide = nn.ConvTranspose
	l.refuseStridedDilation(b)
	if l.OutputPadding != nil {
		l.options.OutputPadding = b.spread("OutputPadding", l.OutputPadding, n)
	}
	l.kernel = b.Weight("kernel", append(window, l.Filters, channels), WeightOptions{
		Initializer: l.KernelInitializer, Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint,
	})
	l.addBias(b, l, l.Filters)
	return nil
}
