package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// DepthwiseConv2D convolves each channel of images on its own.
type DepthwiseConv2D struct {
	Base
	DepthMultiplier      int                      `keras:"depth_multiplier,default=1,min=1"` // output channels for each input channel
	Kernel               Size                     `keras:"kernel_size,required,scalar,min=1"`
	Strides              Size                     `keras:"strides,default=1,scalar,min=1"`
	Padding              Padding                  `keras:"padding,default=valid,oneof=valid|same"`
	DataFormat           DataFormat               `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Dilation             Size                     `keras:"dilation_rate,default=1,scalar,min=1"`
	Activation           activations.Activation   `keras:"activation,default=linear"`
	NoBias               bool                     `keras:"use_bias,not"`
	DepthwiseInitializer initializers.Initializer `keras:"depthwise_initializer,default=glorot_uniform"`
	BiasInitializer      initializers.Initializer `keras:"bias_initializer,default=zeros"`
	DepthwiseRegularizer regularizers.Regularizer `keras:"depthwise_regularizer"`
	BiasRegularizer      regularizers.Regularizer `keras:"bias_regularizer"`
	DepthwiseConstraint  constraints.Constraint   `keras:"depthwise_constraint"`
	BiasConstraint       constraints.Constraint   `keras:"bias_constraint"`

	// Keras 2 writes these, and uses none of them.
	_ struct{} `keras:"groups,only=1,omitzero"`
	_ struct{} `keras:"kernel_initializer|kernel_regularizer|kernel_constraint,ignore"`

	convolution
}

// Build implements [Layer].
func (l *DepthwiseConv2D) Build(b *Builder) error { return l.build(b, 2) }

// DepthwiseConv1D is like [DepthwiseConv2D], for sequences.
type DepthwiseConv1D DepthwiseConv2D

// Build implements [Layer].
func (l *DepthwiseConv1D) Build(b *Builder) error { return (*DepthwiseConv2D)(l).build(b, 1) }

func (l *DepthwiseConv2D) build(b *Builder, n int) error {
	window, channels := l.setUp(b, l, n)
	l.slide = nn.DepthwiseConv
	l.kernel = b.Weight("kernel", append(window, channels, l.DepthMultiplier), WeightOptions{
		Initializer: l.DepthwiseInitializer, Regularizer: l.DepthwiseRegularizer, Constraint: l.DepthwiseConstraint,
	})
	l.addBias(b, l, channels*l.DepthMultiplier)
	return nil
}

// SeparableConv2D convolves each channel of images on its own, and then mixes the channels.
type SeparableConv2D struct {
	Base
	Filters              int                      `keras:"filters,required,min=1"`
	DepthMultiplier      int                      `keras:"depth_multiplier,default=1,min=1"` // channels between the two steps, for each input channel
	Kernel               Size                     `keras:"kernel_size,required,scalar,min=1"`
	Strides              Size                     `keras:"strides,default=1,scalar,min=1"`
	Padding              Padding                  `keras:"padding,default=valid,oneof=valid|same|causal"`
	DataFormat           DataFormat               `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Dilation             Size                     `keras:"dilation_rate,default=1,scalar,min=1"`
	Activation           activations.Activation   `keras:"activation,default=linear"`
	NoBias               bool                     `keras:"use_bias,not"`
	DepthwiseInitializer initializers.Initializer `keras:"depthwise_initializer,default=glorot_uniform"`
	PointwiseInitializer initializers.Initializer `keras:"pointwise_initializer,default=glorot_uniform"`
	BiasInitializer      initializers.Initializer `keras:"bias_initializer,default=zeros"`
	DepthwiseRegularizer regularizers.Regularizer `keras:"depthwise_regularizer"`
	PointwiseRegularizer regularizers.Regularizer `keras:"pointwise_regularizer"`
	BiasRegularizer      regularizers.Regularizer `keras:"bias_regularizer"`
	DepthwiseConstraint  constraints.Constraint   `keras:"depthwise_constraint"`
	PointwiseConstraint  constraints.Constraint   `keras:"pointwise_constraint"`
	BiasConstraint       constraints.Constraint   `keras:"bias_constraint"`

	// Keras 2 writes these, and uses none of them.
	_ struct{} `keras:"groups,only=1,omitzero"`
	_ struct{} `keras:"kernel_initializer|kernel_regularizer|kernel_constraint,ignore"`

	convolution
}

// Build implements [Layer].
func (l *SeparableConv2D) Build(b *Builder) error { return l.build(b, 2) }

// SeparableConv1D is like [SeparableConv2D], for sequences.
type SeparableConv1D SeparableConv2D

// Build implements [Layer].
func (l *SeparableConv1D) Build(b *Builder) error { return (*SeparableConv2D)(l).build(b, 1) }

func (l *SeparableConv2D) build(b *Builder, n int) error {
	window, channels := l.setUp(b, l, n)
	l.slide = nn.DepthwiseConv
	l.kernel = b.Weight("depthwise_kernel", append(window, channels, l.DepthMultiplier), WeightOptions{
		Initializer: l.DepthwiseInitializer, Regularizer: l.DepthwiseRegularizer, Constraint: l.DepthwiseConstraint,
	})
	point := slices.Repeat([]int{1}, n)
	l.pointwise = b.Weight("pointwise_kernel", append(point, channels*l.DepthMultiplier, l.Filters), WeightOptions{
		Initializer: l.PointwiseInitializer, Regularizer: l.PointwiseRegularizer, Constraint: l.PointwiseConstraint,
	})
	l.addBias(b, l, l.Filters)
	return nil
}
