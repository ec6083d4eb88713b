package layers

import (
	"github.com/tfgopher/tfgopher/internal/engine/recurrent"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// GRU is a gated recurrent unit. Its state is its last output. [RNN] explains the
// settings of the loop.
type GRU struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
	Activation           activations.Activation   `keras:"activation,default=tanh"`
	RecurrentActivation  activations.Activation   `keras:"recurrent_activation,default=sigmoid"` // of the gates
	ResetBefore          bool                     `keras:"reset_after,not"`                      // resets the state before its product with the kernel, not after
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
func (l *GRU) Build(b *Builder) error { return l.buildVectors(b, l, settingsAs[GRUCell](l)) }

// GRUCell is one step of [GRU], as a [Cell].
type GRUCell struct {
	Base
	Units                int                      `keras:"units,required,min=1"`
	Activation           activations.Activation   `keras:"activation,default=tanh"`
	RecurrentActivation  activations.Activation   `keras:"recurrent_activation,default=sigmoid"` // of the gates
	ResetBefore          bool                     `keras:"reset_after,not"`                      // resets the state before its product with the kernel, not after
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
func (l *GRUCell) Build(b *Builder) error { return l.buildVectors(b, l, gruKind) }

// StateSizes implements [Cell].
func (l *GRUCell) StateSizes() []int { return []int{l.Units} }

// OutputSize implements [Cell].
func (l *GRUCell) OutputSize() int { return l.Units }

var gruKind = &cellKind{gates: 3, groups: []int{2, 1}, kernel: recurrent.GRUResetBefore, advance: func(g *gatedCell, sum gateSums, apart, state []*tf.Tensor) []*tf.Tensor {
	h := state[0]
	sums := sum(0, 2, h)
	update, reset := g.set.RecurrentActivation.Apply(sums[0]), g.set.RecurrentActivation.Apply(sums[1])
	var candidate *tf.Tensor
	if g.resetsAfter {
		candidate = apart[0].Add(reset.Mul(sum(2, 3, h)[0]))
	} else {
		candidate = sum(2, 3, reset.Mul(h))[0]
	}
	candidate = g.set.Activation.Apply(candidate)
	return []*tf.Tensor{candidate.Add(update.Mul(h.Sub(candidate)))}
}}
