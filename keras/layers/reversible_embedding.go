package layers

import (
	"cmp"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// ReversibleEmbedding is an [Embedding] that can also map vectors back to a
// logit for each index. It does so when the bool argument "reverse" is true.
type ReversibleEmbedding struct {
	Base
	InputDim              int                      `keras:"input_dim,required,min=1"` // the greatest index, plus one
	OutputDim             int                      `keras:"output_dim,required,min=1"`
	MaskZero              bool                     `keras:"mask_zero"`          // index 0 is padding, which later layers skip
	NoTiedWeights         bool                     `keras:"tie_weights,not"`    // learn a second matrix for the way back
	ReverseDType          tf.DType                 `keras:"reverse_dtype,null"` // of the logits; default: that of the policy
	LogitSoftCap          *float64                 `keras:"logit_soft_cap"`     // squeezes the logits below this magnitude
	EmbeddingsInitializer initializers.Initializer `keras:"embeddings_initializer,default=random_uniform"`
	EmbeddingsRegularizer regularizers.Regularizer `keras:"embeddings_regularizer"`
	EmbeddingsConstraint  constraints.Constraint   `keras:"embeddings_constraint"`
	LoRARank              int                      `keras:"lora_rank,omitzero,null,min=0"` // above 0, the layer starts with LoRA; see [EnableLoRA]
	LoRAAlpha             float64                  `keras:"lora_alpha,omitzero,null"`      // default: LoRARank

	_ struct{} `keras:"quantization_config,only=null,omitzero"`

	embeddings, reverse *tf.Variable
}

// Build implements [Layer].
func (l *ReversibleEmbedding) Build(b *Builder) error {
	b.Input()
	b.KeepDTypes()
	l.embeddings = b.Weight("embeddings", tf.Shape{l.InputDim, l.OutputDim}, WeightOptions{
		Initializer: l.EmbeddingsInitializer, Regularizer: l.EmbeddingsRegularizer, Constraint: l.EmbeddingsConstraint,
	})
	if l.NoTiedWeights {
		l.reverse = b.Weight("reverse_embeddings", tf.Shape{l.OutputDim, l.InputDim}, WeightOptions{Initializer: l.EmbeddingsInitializer})
	}
	b.lora(l)
	return nil
}

func (l *ReversibleEmbedding) loraSettings() (*int, *float64) { return &l.LoRARank, &l.LoRAAlpha }

// Call implements [Layer].
func (l *ReversibleEmbedding) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if Arg[bool](c, "reverse") {
		return one(l.logits(c, inputs[0]))
	}
	outputs, err := (&Embedding{embeddings: l.embeddings}).Call(c, inputs)
	if err == nil && l.MaskZero {
		attachMask(outputs[0], inputs[0].NotEqual(0))
	}
	return outputs, err
}

func (l *ReversibleEmbedding) logits(c *Call, x *tf.Tensor) *tf.Tensor {
	dtype := cmp.Or(l.ReverseDType, c.DType())
	var logits *tf.Tensor
	if x = x.Cast(dtype); l.reverse != nil {
		logits = x.MatMul(c.Read(l.reverse).Cast(dtype))
	} else {
		logits = matMulTransposed(x, c.readMerged(l.embeddings).Cast(dtype))
	}
	if l.LogitSoftCap != nil {
		logits = logits.Div(*l.LogitSoftCap).Tanh().Mul(*l.LogitSoftCap)
	}
	return logits
}
