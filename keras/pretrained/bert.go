package pretrained

import (
	"cmp"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var bert = family{class: "Bert", prefix: "bert.", heads: textHeads, design: designBERT}

// bertConfig is also that of RoBERTa and MPNet.
type bertConfig struct {
	Vocabulary        int      `keras:"vocab_size,required,min=1"`
	Positions         int      `keras:"max_position_embeddings,default=512,min=1"`
	TokenTypes        int      `keras:"type_vocab_size,default=2,min=1"`
	Width             int      `keras:"hidden_size,default=768,min=1"`
	Depth             int      `keras:"num_hidden_layers,default=12,min=1"`
	Heads             int      `keras:"num_attention_heads,default=12,min=1"`
	InnerWidth        int      `keras:"intermediate_size,default=3072,min=1"`
	Activation        string   `keras:"hidden_act,default=gelu"`
	Epsilon           *float64 `keras:"layer_norm_eps,default=1e-12,min=0"`
	Dropout           *float64 `keras:"hidden_dropout_prob,default=0.1,min=0,max=1"`
	AttentionDropout  *float64 `keras:"attention_probs_dropout_prob,default=0.1,min=0,max=1"`
	ClassifierDropout *float64 `keras:"classifier_dropout,min=0,max=1"`
	PadID             *int     `keras:"pad_token_id,min=0"`

	_ struct{} `keras:"position_embedding_type,only=absolute"`
}

func (c bertConfig) headDropout() float64 { return *cmp.Or(c.ClassifierDropout, c.Dropout) }

// encoder has all but the head for classification.
func (c bertConfig) encoder(defaultPadID int) encoder {
	return encoder{
		vocabulary: c.Vocabulary, positions: c.Positions, tokenTypes: c.TokenTypes, width: c.Width, depth: c.Depth,
		epsilon: *c.Epsilon, dropout: *c.Dropout, tokenDropout: c.headDropout(), padID: *cmp.Or(c.PadID, &defaultPadID),
		blocks: "encoder.layer",
		attention: attention{
			heads: c.Heads, dropout: *c.AttentionDropout,
			query: "attention.self.query", key: "attention.self.key", value: "attention.self.value", output: "attention.output.dense",
		},
		attentionNorm: "attention.output.LayerNorm",
		feedForward:   feedForward{units: c.InnerWidth, activation: c.Activation, up: "intermediate.dense", down: "output.dense"},
		outputNorm:    "output.LayerNorm",
	}
}

func designBERT(b *builder) (design, error) {
	c, err := familyConfig[bertConfig](b)
	if err != nil {
		return design{}, err
	}
	e := c.encoder(0)
	e.classify = func(x *tf.Tensor) *tf.Tensor {
		x = b.apply("bert.pooler.dense", &layers.Dense{Units: c.Width, Activation: activations.Tanh}, x)
		return b.logits("classifier", len(b.manifest.Labels), dropout(x, c.headDropout()))
	}
	return e.design(b)
}
