package pretrained

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The inputs of a network for text. All are int32, of shape [batch, tokens].
const (
	idsInput = "input_ids"
	// maskInput is 0 for padding and 1 for a text. Further texts may follow in the same row, under 2, 3 and so on.
	maskInput  = "attention_mask"
	typesInput = "token_type_ids"
	// poolingInput is 1 for the tokens to pool. Only a model that leaves out its prompt has it.
	poolingInput = "pooling_mask"
)

var textHeads = map[Task]string{
	Classification: "ForSequenceClassification", TokenClassification: "ForTokenClassification", QuestionAnswering: "ForQuestionAnswering",
}

// An encoder is BERT or one of its relatives, which differ in little but their names.
type encoder struct {
	vocabulary, positions, tokenTypes int // the rows of the embeddings; there may be no token types
	width, depth                      int
	epsilon, dropout                  float64
	padID                             int
	// skipsPadding numbers the positions from padID+1, and does not count that token.
	skipsPadding bool

	// blocks begins the name of each block, and the names in it follow its number.
	blocks                    string
	attention                 attention
	feedForward               feedForward
	attentionNorm, outputNorm string
	noAttentionDropout        bool // of its output
	// positionBias, if set, is added to the scores of every block. It gets the order of each token in a row.
	positionBias func(order *tf.Tensor) *tf.Tensor

	// classify gives the logits from the state of the first token.
	classify                      func(first *tf.Tensor) *tf.Tensor
	tokenDropout, questionDropout float64
}

func (e encoder) design(b *builder) (design, error) {
	text := &textSettings{Positions: e.positions, PadID: e.padID, TokenTypes: e.tokenTypes > 1}
	if e.skipsPadding {
		text.Positions -= e.padID + 1
	}
	if text.Positions < 1 || e.padID >= e.vocabulary {
		return design{}, invalid("%s: a pad_token_id of %d does not fit %d tokens and %d positions", configFile, e.padID, e.vocabulary, e.positions)
	}
	b.manifest.Text = text
	d := design{backbone: func(inputs []*tf.Tensor) *tf.Tensor { return e.encode(b, inputs) }}
	var err error
	switch b.manifest.Task {
	case Embedding:
		d.spare = []string{"pooler.dense.weight", "pooler.dense.bias"}
		d.head, err = b.readSentenceModules()
	case Classification:
		text.Pooling, d.head = []string{poolFirst}, e.classify
	case TokenClassification:
		d.head = func(x *tf.Tensor) *tf.Tensor {
			return b.logits("classifier", len(b.manifest.Labels), dropout(x, e.tokenDropout))
		}
	case QuestionAnswering:
		d.head = func(x *tf.Tensor) *tf.Tensor { return b.logits("qa_outputs", 2, dropout(x, e.questionDropout)) }
	}
	for _, name := range text.inputNames() {
		if d.inputs = append(d.inputs, tf.Spec{Name: name, DType: tf.Int32, Shape: tf.Shape{tf.Unknown}}); name != poolingInput {
			d.backboneInputs++
		}
	}
	if text.Pooling != nil {
		d.pool = text.poolInGraph
	}
	return d, err
}

// hiddenScore is added to the score of a token that cannot be seen. It fits in a float16.
const hiddenScore = -3e4

// encode returns the state of each token.
func (e encoder) encode(b *builder, inputs []*tf.Tensor) *tf.Tensor {
	ids, mask := inputs[0], inputs[1]
	embed := func(name string, rows int, indices *tf.Tensor) *tf.Tensor {
		return b.apply("embeddings."+name, &layers.Embedding{InputDim: rows, OutputDim: e.width}, indices)
	}
	// Padding belongs to the first text, so that a mask of zeros and ones means what it does in transformers.
	text := mask.Maximum(1).ExpandDims(2)
	x := embed("word_embeddings", e.vocabulary, ids)
	switch {
	case e.tokenTypes > 1:
		x = x.Add(embed("token_type_embeddings", e.tokenTypes, inputs[2]))
	case e.tokenTypes == 1:
		x = x.Add(embed("token_type_embeddings", 1, ids.ZerosLike()))
	}
	x = x.Add(embed("position_embeddings", e.positions, e.positionsOf(ids, mask, text)))
	x = dropout(b.layerNorm("embeddings.LayerNorm", e.epsilon, x), e.dropout)

	bias := text.NotEqual(mask.ExpandDims(1)).Cast(tf.Float32).Mul(hiddenScore).ExpandDims(1)
	if e.positionBias != nil {
		bias = bias.Add(e.positionBias(ids.Slice(tf.To(1)).OnesLike().CumSum(1)))
	}
	for i := 0; i < e.depth && x.Err() == nil; i++ {
		x = e.block(b, fmt.Sprintf("%s.%d.", e.blocks, i), x, bias)
	}
	return x
}

// positionsOf counts the tokens of each text of a row from its own start.
func (e encoder) positionsOf(ids, mask, text *tf.Tensor) *tf.Tensor {
	counted := ids.OnesLike()
	if e.skipsPadding {
		counted = ids.NotEqual(e.padID).Cast(tf.Int32)
	}
	inEarlierText := mask.ExpandDims(1).Less(text).Cast(tf.Int32).Mul(mask.Minimum(1).Mul(counted).ExpandDims(1))
	count := counted.CumSum(1).Sub(inEarlierText.Sum(2))
	if e.skipsPadding {
		return count.Mul(counted).Add(e.padID)
	}
	return count.Sub(1)
}

func (e encoder) block(b *builder, name string, x, bias *tf.Tensor) *tf.Tensor {
	a, f := e.attention, e.feedForward
	a.query, a.key, a.value, a.output, f.up, f.down = name+a.query, name+a.key, name+a.value, name+a.output, name+f.up, name+f.down
	attended := a.apply(b, x, bias)
	if !e.noAttentionDropout {
		attended = dropout(attended, e.dropout)
	}
	x = b.layerNorm(name+e.attentionNorm, e.epsilon, attended.Add(x))
	return b.layerNorm(name+e.outputNorm, e.epsilon, dropout(f.apply(b, x), e.dropout).Add(x))
}
