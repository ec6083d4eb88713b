package pretrained

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// These differ only in their tokenizers.
var (
	roberta    = family{class: "Roberta", prefix: "roberta.", heads: textHeads, design: designRoBERTa}
	xlmRoberta = family{class: "XLMRoberta", prefix: "roberta.", heads: textHeads, design: designRoBERTa}
	camembert  = family{class: "Camembert", prefix: "roberta.", heads: textHeads, design: designRoBERTa}
)

func designRoBERTa(b *builder) (design, error) {
	c, err := familyConfig[bertConfig](b)
	if err != nil {
		return design{}, err
	}
	return robertaEncoder(b, c).design(b)
}

func robertaEncoder(b *builder, c bertConfig) encoder {
	e := c.encoder(1)
	e.skipsPadding = true
	e.classify = func(x *tf.Tensor) *tf.Tensor {
		x = b.apply("classifier.dense", &layers.Dense{Units: c.Width, Activation: activations.Tanh}, dropout(x, c.headDropout()))
		return b.logits("classifier.out_proj", len(b.manifest.Labels), dropout(x, c.headDropout()))
	}
	return e
}
