package serving

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// embeddingInput is a text, a list of texts, a list of token ids, or a list of such lists.
type embeddingInput struct {
	texts  list[string]
	tokens list[list[int32]]
}

func (in *embeddingInput) UnmarshalJSON(data []byte) error {
	*in = embeddingInput{}
	switch first, depth := opening(data); {
	case first == 'n' && depth == 0:
		return nil
	case depth == 0:
		in.texts = make(list[string], 1)
		return json.Unmarshal(data, &in.texts[0])
	case depth > 1:
		return in.tokens.UnmarshalJSON(data)
	case first == '"' || first == ']':
		return in.texts.UnmarshalJSON(data)
	}
	in.tokens = make(list[list[int32]], 1)
	return in.tokens[0].UnmarshalJSON(data)
}

func (in embeddingInput) rows() int { return len(in.texts) + len(in.tokens) }

func (in embeddingInput) tensors(call wire.Call, promptName string) (tf.Named, error) {
	switch {
	case in.rows() == 0:
		return nil, wire.Errorf(tf.InvalidArgument, "the request has no input to embed")
	case in.tokens == nil && promptName == "":
		return textTensors(call, map[string][]string{textInput: in.texts})
	case in.tokens == nil:
		return textTensors(call, map[string][]string{textInput: in.texts, promptNameInput: slices.Repeat([]string{promptName}, len(in.texts))})
	case promptName != "":
		return nil, wire.Errorf(tf.InvalidArgument, "a prompt cannot be put before token ids")
	}
	longest := 0
	for i, ids := range in.tokens {
		if longest = max(longest, len(ids)); len(ids) == 0 || slices.Min(ids) < 0 {
			return nil, wire.Errorf(tf.InvalidArgument, "list %d of token ids is empty, or has a negative one", i)
		}
	}
	if int64(len(in.tokens))*int64(longest)*4 > call.TensorBytes {
		return nil, call.TooLarge()
	}
	padded := slices.Repeat([]int32{-1}, len(in.tokens)*longest)
	for i, ids := range in.tokens {
		copy(padded[i*longest:], ids)
	}
	return tf.Named{tokensInput: tf.FromSlice(padded, len(in.tokens), longest)}, nil
}

// embeddingOptions are what both APIs' requests can ask for.
type embeddingOptions struct {
	promptName             string
	dimensions             *int
	normalize, mayTruncate bool
}

// embedInput returns a vector for each input, and how many tokens were read.
func embedInput(ctx context.Context, call wire.Call, in embeddingInput, o embeddingOptions) (vectors [][]float32, tokens int, err error) {
	inputs, err := in.tensors(call, o.promptName)
	if err != nil {
		return nil, 0, err
	}
	outputs, tokens, err := embedding.run(ctx, call, inputs, o.mayTruncate)
	if err != nil {
		return nil, 0, err
	}
	all := outputs[embeddingOutput]
	if o.dimensions != nil && (*o.dimensions < 1 || *o.dimensions > all.width) {
		return nil, 0, wire.Errorf(tf.InvalidArgument, `"dimensions" is %d, and must be from 1 to the model's %d`, *o.dimensions, all.width)
	}
	for i := range in.rows() {
		vector := all.row(i)
		if o.dimensions != nil {
			vector = vector[:*o.dimensions]
		}
		if o.normalize {
			normalize(vector)
		}
		vectors = append(vectors, vector)
	}
	return vectors, tokens, nil
}

// normalize scales a vector to length 1. One that has it already keeps its very numbers.
func normalize(vector []float32) {
	squares := 0.0
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	if length := math.Sqrt(squares); length > 0 && math.Abs(length-1) > 1e-6 {
		for i, x := range vector {
			vector[i] = float32(float64(x) / length)
		}
	}
}
