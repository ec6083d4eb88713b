package layers

import (
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Embedding replaces each index in its input by a vector that it learns.
type Embedding struct {
	Base
	InputDim              int                      `keras:"input_dim,required,min=1"` // the greatest index, plus one
	OutputDim             int                      `keras:"output_dim,required,min=1"`
	MaskZero              bool                     `keras:"mask_zero"` // index 0 is padding, which later layers skip
	EmbeddingsInitializer initializers.Initializer `keras:"embeddings_initializer,default=random_uniform"`
	EmbeddingsRegularizer regularizers.Regularizer `keras:"embeddings_regularizer"`
	EmbeddingsConstraint  constraints.Constraint   `keras:"embeddings_constraint"`
	LoRARank              int                      `keras:"lora_rank,omitzero,null,min=0"` // above 0, the layer starts with LoRA; see [EnableLoRA]
	LoRAAlpha             float64                  `keras:"lora_alpha,omitzero,null"`      // default: LoRARank

	_ struct{} `keras:"quantization_config,only=null,omitzero"`
	_ struct{} `keras:"sparse,only=false,omitzero"`
	_ struct{} `keras:"input_length,ignore"`

	embeddings *tf.Variable
}

// Build implements [Layer].
func (l *Embedding) Build(b *Builder) error {
	b.Input()
	b.KeepDTypes()
	l.embeddings = b.Weight("embeddings", tf.Shape{l.InputDim, l.OutputDim}, WeightOptions{
		Initializer: l.EmbeddingsInitializer, Regularizer: l.EmbeddingsRegularizer, Constraint: l.EmbeddingsConstraint,
	})
	b.lora(l)
	return nil
}

func (l *Embedding) loraSettings() (*int, *float64) { return &l.LoRARank, &l.LoRAAlpha }

// Call implements [Layer].
func (l *Embedding) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	indices := inputs[0]
	if indices.DType() != tf.Int64 {
		indices = indices.Cast(tf.Int32)
	}
	y := nn.EmbeddingLookup(c.Scope(), l.embeddings, indices)
	if a := c.adapterOf(l.embeddings); a != nil {
		thin := nn.EmbeddingLookup(c.Scope(), a.A, indices).Reshape(-1, a.B.Shape()[0])
		y = a.Merge(y.Reshape(-1, a.B.Shape()[1]), thin, a.B.Read(c.Scope())).ReshapeTo(y.DynamicShape())
	}
	return one(y.Cast(c.DType()))
}

// OutputMasks implements [Masker].
func (l *Embedding) OutputMasks(_ *Call, inputs []*tf.Tensor) []*tf.Tensor {
	if !l.MaskZero {
		return nil
	}
	return []*tf.Tensor{inputs[0].NotEqual(0)}
}
