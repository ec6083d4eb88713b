package pretrained

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var distilbert = family{class: "DistilBert", prefix: "distilbert.", heads: textHeads, design: designDistilBERT}

type distilbertConfig struct {
	Vocabulary        int      `keras:"vocab_size,required,min=1"`
	Positions         int      `keras:"max_position_embeddings,default=512,min=1"`
	Width             int      `keras:"dim,default=768,min=1"`
	Depth             int      `keras:"n_layers,default=6,min=1"`
	Heads             int      `keras:"n_heads,default=12,min=1"`
	InnerWidth        int      `keras:"hidden_dim,default=3072,min=1"`
	Activation        string   `keras:"activation,default=gelu"`
	Dropout           *float64 `keras:"dropout,default=0.1,min=0,max=1"`
	AttentionDropout  *float64 `keras:"attention_dropout,default=0.1,min=0,max=1"`
	QuestionDropout   *float64 `keras:"qa_dropout,default=0.1,min=0,max=1"`
	ClassifierDropout *float64 `keras:"seq_classif_dropout,default=0.2,min=0,max=1"`
	PadID             int      `keras:"pad_token_id,min=0"`

	// The weights hold the positions either way.
	_ struct{} `keras:"sinusoidal_pos_embds,ignore"`
}

func designDistilBERT(b *builder) (design, error) {
	c, err := familyConfig[distilbertConfig](b)
	if err != nil {
		return design{}, err
	}
	return encoder{
		vocabulary: c.Vocabulary, positions: c.Positions, width: c.Width, depth: c.Depth, padID: c.PadID,
		epsilon: 1e-12, dropout: *c.Dropout, noAttentionDropout: true, tokenDropout: *c.Dropout, questionDropout: *c.QuestionDropout,
		blocks: "transformer.layer",
		attention: attention{
			heads: c.Heads, dropout: *c.AttentionDropout,
			query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin", output: "attention.out_lin",
		},
		attentionNorm: "sa_layer_norm",
		feedForward:   feedForward{units: c.InnerWidth, activation: c.Activation, up: "ffn.lin1", down: "ffn.lin2"},
		outputNorm:    "output_layer_norm",
		classify: func(x *tf.Tensor) *tf.Tensor {
			x = b.apply("pre_classifier", &layers.Dense{Units: c.Width, Activation: activations.ReLU}, x)
			return b.logits("classifier", len(b.manifest.Labels), dropout(x, *c.ClassifierDropout))
		},
	}.design(b)
}
