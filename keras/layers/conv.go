package layers

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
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
	window, channels := l.setUp(b, l, n)
	if b.Err() == nil && (channels%l.Groups != 0 || l.Filters%l.Groups != 0) {
		return invalid("%d channels and %d filters cannot both form %d groups", channels, l.Filters, l.Groups)
	}
	l.slide, l.options.Groups = nn.Conv, l.Groups
	l.refuseStridedDilation(b)
	l.kernel = b.Weight("kernel", append(window, channels/l.Groups, l.Filters), WeightOptions{
		Initializer: l.KernelInitializer, Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint,
	})
	l.addBias(b, l, l.Filters)
	return nil
}
