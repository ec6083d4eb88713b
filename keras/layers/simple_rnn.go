package layers

import (
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// SimpleRNN computes Activation(x·kernel + h·recurrent_kernel + bias) at each step,
// where h is the output of the step before. [RNN] explains the settings of the loop.
type SimpleRNN struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
	Activation           activations.Activation   `keras:"activation,default=tanh"`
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
func (l *SimpleRNN) Build(b *Builder) error {
	return l.buildVectors(b, l, settingsAs[SimpleRNNCell](l))
}

// SimpleRNNCell is one step of [SimpleRNN], as a [Cell].
type SimpleRNNCell struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
	Activation           activations.Activation   `keras:"activation,default=tanh"`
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

	gatedCell
}

// Build implements [Layer].
func (l *SimpleRNNCell) Build(b *Builder) error { return l.buildVectors(b, l, simpleKind) }

// StateSizes implements [Cell].
func (l *SimpleRNNCell) StateSizes() []int { return []int{l.Units} }

// OutputSize implements [Cell].
func (l *SimpleRNNCell) OutputSize() int { return l.Units }

var simpleKind = &cellKind{gates: 1, groups: []int{1}, kernel: recurrent.Simple, advance: func(g *gatedCell, sum gateSums, _, state []*tf.Tensor) []*tf.Tensor {
	return []*tf.Tensor{g.set.Activation.Apply(sum(0, 1, state[0])[0])}
}}
