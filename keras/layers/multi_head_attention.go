package layers

import (
	"cmp"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
)

// MultiHeadAttention is the attention of a transformer. Its inputs are the query,
// the value and, if that is not the value, the key; their masks hide steps. It
// takes these arguments:
//
//   - "attention_mask", of shape [batch, queries, keys], is false where a query may not see a key.
//   - "use_causal_mask", a bool, hides the keys after each query.
//   - "return_attention_scores", a bool, makes the weights a second output.
//   - "value_mask" and "key_mask" replace the masks of those inputs. As in Keras,
//     "query_mask" has no effect: the query's own mask counts.
//   - "query", "value" and "key" stand for inputs that are left out.
type MultiHeadAttention struct {
	Base
	NumHeads      int     `keras:"num_heads,required,min=1"`
	KeyDim        int     `keras:"key_dim,required,min=1"` // the size of each head's queries and keys
	ValueDim      int     `keras:"value_dim,null,min=1"`   // default: KeyDim
	OutputShape   []int   `keras:"output_shape,min=1"`     // replaces the query's last axis
	AttentionAxes []int   `keras:"attention_axes"`         // default: all but the first and the last
	Dropout       float64 `keras:"dropout,min=0,max=1"`    // of the weights
	NoBias        bool    `keras:"use_bias,not"`
	UseGate       bool    `keras:"use_gate"` // multiply the heads' outputs by a sigmoid of the query
	// SlidingWindow, if set, hides the keys that lie that many steps or more from the query.
	SlidingWindow     int                      `keras:"sliding_window,null,min=1"`
	Seed              *int64                   `keras:"seed"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`

	// Keras 2 writes these.
	_ struct{} `keras:"query_shape|key_shape|value_shape,ignore"`
	_ struct{} `keras:"softmax_robust_masking,only=false,omitzero"`

	heads
}

// Build implements [Layer].
func (l *MultiHeadAttention) Build(b *Builder) error {
	template := &EinsumDense{
		KernelInitializer: l.KernelInitializer, KernelRegularizer: l.KernelRegularizer, KernelConstraint: l.KernelConstraint,
		BiasInitializer: l.BiasInitializer, BiasRegularizer: l.BiasRegularizer, BiasConstraint: l.BiasConstraint,
	}
	l.heads = heads{window: l.SlidingWindow, ownQueryMask: true}
	l.start(b, l.Dropout, l.Seed)
	// As in Keras, the penalty is on the outputs of the projections alone.
	b.made.activity = nil
	return l.setUp(b, headSettings{
		template: template, activity: l.ActivityRegularizer, noBias: l.NoBias, gate: l.UseGate,
		queryHeads: l.NumHeads, keyHeads: l.NumHeads, keyDim: l.KeyDim, valueDim: cmp.Or(l.ValueDim, l.KeyDim),
		outputShape: l.OutputShape, axes: l.AttentionAxes,
	})
}

// GroupQueryAttention is a [MultiHeadAttention] over sequences in which several
// heads share each key and value. Here "query_mask" does replace the query's mask.
type GroupQueryAttention struct {
	Base
	HeadDim          int     `keras:"head_dim,required,min=1"`
	NumQueryHeads    int     `keras:"num_query_heads,required,min=1"`
	NumKeyValueHeads int     `keras:"num_key_value_heads,required,min=1"` // divides NumQueryHeads
	Dropout          float64 `keras:"dropout,min=0,max=1"`                // of the weights
	NoBias           bool    `keras:"use_bias,not"`
	UseGate          bool    `keras:"use_gate"` // multiply the heads' outputs by a sigmoid of the query
	// SlidingWindow, if set, hides the keys that lie that many steps or more from the query.
	SlidingWindow     int                      `keras:"sliding_window,null,min=1"`
	Seed              *int64                   `keras:"seed"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`

	heads
}

// Build implements [Layer].
func (l *GroupQueryAttention) Build(b *Builder) error {
	if l.NumQueryHeads%l.NumKeyValueHeads != 0 {
		return invalid("want NumQueryHeads to be a multiple of NumKeyValueHeads, got %d and %d", l.NumQueryHeads, l.NumKeyValueHeads)
	}
	template := &EinsumDense{
		KernelInitializer: l.KernelInitializer, KernelRegularizer: l.KernelRegularizer, KernelConstraint: l.KernelConstraint,
		BiasInitializer: l.BiasInitializer, BiasRegularizer: l.BiasRegularizer, BiasConstraint: l.BiasConstraint,
	}
	l.heads = heads{window: l.SlidingWindow}
	l.start(b, l.Dropout, l.Seed)
	return l.setUp(b, headSettings{
		template: template, activity: l.ActivityRegularizer, noBias: l.NoBias, gate: l.UseGate, privateNames: true,
		queryHeads: l.NumQueryHeads, keyHeads: l.NumKeyValueHeads, keyDim: l.HeadDim, valueDim: l.HeadDim,
	})
}
