package layers

import (
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// LSTM is a long short-term memory. Its state is the last output and the memory.
// [RNN] explains the settings of the loop.
type LSTM struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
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

	// NoCuDNN keeps the layer from using cuDNN on a GPU. Files do not hold it.
	NoCuDNN bool `keras:"-"`

	recurrence
}

// Build implements [Layer].
func (l *LSTM) Build(b *Builder) error { return l.buildVectors(b, l, settingsAs[LSTMCell](l)) }

// LSTMCell is one step of [LSTM], as a [Cell].
type LSTMCell struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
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

	gatedCell
}

// Build implements [Layer].
func (l *LSTMCell) Build(b *Builder) error { return l.buildVectors(b, l, lstmKind) }

// StateSizes implements [Cell].
func (l *LSTMCell) StateSizes() []int { return []int{l.Units, l.Units} }

// OutputSize implements [Cell].
func (l *LSTMCell) OutputSize() int { return l.Units }

var lstmKind = &cellKind{gates: 4, groups: []int{4}, kernel: recurrent.LSTM, advance: func(g *gatedCell, sum gateSums, _, state []*tf.Tensor) []*tf.Tensor {
	gate, activate := g.set.RecurrentActivation.Apply, g.set.Activation.Apply
	sums := sum(0, 4, state[0])
	input, forget, candidate, output := gate(sums[0]), gate(sums[1]), activate(sums[2]), gate(sums[3])
	memory := forget.Mul(state[1]).Add(input.Mul(candidate))
	return []*tf.Tensor{output.Mul(activate(memory)), memory}
}}

// unitForgetBias starts the bias of the second of four gates at 1.
type unitForgetBias struct{ others initializers.Initializer }

func (i unitForgetBias) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	units := shape[0] / 4
	return tf.Concat(0, i.others.Initialize(seed, tf.Shape{units}, dtype), tf.Ones(dtype, units), i.others.Initialize(seed+1, tf.Shape{2 * units}, dtype))
}
