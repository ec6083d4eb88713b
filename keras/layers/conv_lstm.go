package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// ConvLSTM2D is an [LSTM] over sequences of images, with convolutions for its
// products. Strides, Padding and Dilation are those of the input's convolution.
type ConvLSTM2D struct {
	Base
	Filters              int                      `keras:"filters,required,min=1"`
	Kernel               Size                     `keras:"kernel_size,required,scalar,min=1"`
	Strides              Size                     `keras:"strides,default=1,scalar,min=1"`
	Padding              Padding                  `keras:"padding,default=valid,oneof=valid|same"`
	DataFormat           DataFormat               `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Dilation             Size                     `keras:"dilation_rate,default=1,scalar,min=1"`
	Activation           activations.Activation   `keras:"activation,default=tanh"`
	RecurrentActivation  activations.Activation   `keras:"recurrent_activation,default=sigmoid"` // of the gates
	NoUnitForgetBias     bool                     `keras:"unit_forget_bias,not"`                 // otherwise the forget gate's bias starts at 1
	NoBias               bool                     `keras:"use_bias,not"`
	KernelInitializer    initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	RecurrentInitializer initializers.Initializer `keras:"recurrent_initializer,default=orthogonal"`
	BiasInitializer      initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer    regularizers.Regularizer `keras:"kernel_regularizer"`
	RecurrentRegularizer regularizers.Regularizer `keras:"recurrent_regularizer"`
	BiasRegularizer      regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint     constraints.Constraint   `keras:"kernel_constraint"`
	RecurrentConstraint  constraints.Constraint   `keras:"recurrent_constraint"`
	BiasConstraint       constraints.Constraint   `keras:"bias_constraint"`
	Dropout              float64                  `keras:"dropout,min=0,max=1"`           // of the inputs, the same at every step
	RecurrentDropout     float64                  `keras:"recurrent_dropout,min=0,max=1"` // of the state, likewise
	Seed                 *int64                   `keras:"seed"`

	ReturnSequences   bool `keras:"return_sequences"`
	ReturnState       bool `keras:"return_state"`
	GoBackwards       bool `keras:"go_backwards"`
	Stateful          bool `keras:"stateful"`
	Unroll            bool `keras:"unroll"`
	ZeroOutputForMask bool `keras:"zero_output_for_mask"`

	recurrence
}

// Build implements [Layer].
func (l *ConvLSTM2D) Build(b *Builder) error { return l.buildImages(b, 2) }

// ConvLSTM1D is like [ConvLSTM2D], with one spatial axis.
type ConvLSTM1D ConvLSTM2D

// Build implements [Layer].
func (l *ConvLSTM1D) Build(b *Builder) error { return (*ConvLSTM2D)(l).buildImages(b, 1) }

// ConvLSTM3D is like [ConvLSTM2D], with three spatial axes.
type ConvLSTM3D ConvLSTM2D

// Build implements [Layer].
func (l *ConvLSTM3D) Build(b *Builder) error { return (*ConvLSTM2D)(l).buildImages(b, 3) }

func (l *ConvLSTM2D) buildImages(b *Builder, n int) error {
	b.spatialInput(n + 1)
	cell := &convLSTMCell{format: l.DataFormat}
	cell.set = *settingsAs[cellSettings](l)
	cell.set.Units = l.Filters
	cell.window = b.spread("Kernel", l.Kernel, n)
	cell.slide = convolution{options: nn.ConvOptions{
		Strides: b.spread("Strides", l.Strides, n), Dilations: b.spread("Dilation", l.Dilation, n), Padding: l.Padding.mode(),
	}}
	cell.slide.refuseStridedDilation(b)
	var state tf.Shape
	for i, axis := range l.DataFormat.spatialAxes(n) {
		size := b.Dim(0, axis+1)
		if l.Padding == Valid {
			size -= (cell.window[i] - 1) * cell.slide.options.Dilations[i]
		}
		if b.Err() == nil && size < 1 {
			return invalid("the kernel %v does not fit an input of shape %v", cell.window, b.Input().Shape)
		}
		state = append(state, (size-1)/cell.slide.options.Strides[i]+1)
	}
	if l.DataFormat == ChannelsFirst {
		state = slices.Insert(state, 0, l.Filters)
	} else {
		state = append(state, l.Filters)
	}
	return l.build(b, l, cell, []tf.Shape{state, state})
}

// convLSTMCell holds the weights, where files look for them.
type convLSTMCell struct {
	Base
	gatedCell
	format DataFormat
}

func (l *convLSTMCell) Build(b *Builder) error {
	l.build(b, lstmKind, b.Dim(0, l.format.channelAxis()))
	return nil
}

func (l *convLSTMCell) runSequence(c *Call, in sequence) (sequenceResult, error) {
	if l.format != ChannelsFirst {
		return l.gatedCell.runSequence(c, in)
	}
	in.x, in.state = in.x.MoveAxis(2, -1), xslices.Map(in.state, l.format.toLast)
	out, err := l.gatedCell.runSequence(c, in)
	if err != nil {
		return out, err
	}
	if in.wantsOutputs {
		out.outputs = out.outputs.MoveAxis(-1, 2)
	}
	out.last, out.state = l.format.fromLast(out.last), xslices.Map(out.state, l.format.fromLast)
	return out, nil
}
