package serving

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// The text routes serve any model whose default signature has these inputs and outputs.
const (
	textInput       = "text"
	pairInput       = "text_pair"
	promptNameInput = "prompt_name"
	tokensInput     = "token_ids" // a row ends at its first -1

	embeddingOutput     = "embedding"
	logitsOutput        = "logits"
	probabilitiesOutput = "probabilities"
)

// maxTexts bounds the texts of one request to a text route.
const maxTexts = 16384

// A textTask is what a text route needs of a model.
type textTask struct {
	does    string
	inputs  []string
	outputs []string
	width   int // the most columns of an output, or 0
}

var (
	embedding      = textTask{"embeds text", []string{textInput}, []string{embeddingOutput}, 0}
	classification = textTask{"classifies text", []string{textInput}, []string{logitsOutput, probabilitiesOutput}, 0}
	reranking      = textTask{"scores pairs of texts", []string{textInput, pairInput}, []string{logitsOutput}, 2}
)

// signature returns the signature that does the task with just those inputs, or nil.
func (t textTask) signature(v wire.Version, inputs []string) typed.Signature {
	s, err := wire.Find(v, "", func() []string { return inputs })
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(tensorlist.Names(s.Inputs()))), slices.Sorted(slices.Values(inputs))) {
		return nil
	}
	for _, name := range t.outputs {
		if !slices.ContainsFunc(s.Outputs(), func(spec tf.Spec) bool {
			return spec.Name == name && spec.DType == tf.Float32 && spec.Shape.Rank() == 2 && (t.width == 0 || spec.Shape[1] <= t.width)
		}) {
			return nil
		}
	}
	return s
}

// modelsThat returns the names of the models whose latest version does a task.
func (m *Manager) modelsThat(task *textTask) (names []string, err error) {
	waiting := false
	for name, model := range *m.models.Load() {
		v, err := model.acquire(Target{})
		if waiting = waiting || err != nil; err != nil {
			continue
		}
		if task.signature(v, task.inputs) != nil {
			names = append(names, name)
		}
		v.inFlight.Done()
	}
	switch slices.Sort(names); {
	case len(names) > 0:
		return names, nil
	case m.ctx.Err() != nil:
		return nil, errClosed()
	case waiting:
		return nil, wire.Errorf(tf.Unavailable, "no model that %s has a version yet", task.does)
	}
	return nil, wire.Errorf(tf.NotFound, "no model here %s; the models are %q", task.does, slices.Sorted(maps.Keys(*m.models.Load())))
}

// A matrix is an output of a text model.
type matrix struct {
	values []float32
	width  int
}

func (m matrix) row(i int) []float32 { return m.values[i*m.width : (i+1)*m.width] }

// tooManyTokens is the error for a text that would be cut, where the request forbids that.
type tooManyTokens struct{}

func (tooManyTokens) Error() string {
	return `a text has more tokens than the model reads; send less, or "truncate": true`
}

// run returns the task's outputs, with a row for each row of the inputs, which it closes, and how many tokens were read.
func (t textTask) run(ctx context.Context, call wire.Call, inputs tf.Named, mayTruncate bool) (outputs map[string]matrix, tokens int, err error) {
	defer host.Close(inputs)
	names := slices.Sorted(maps.Keys(inputs))
	signature := t.signature(call.Version, names)
	if signature == nil {
		return nil, 0, wire.Errorf(tf.InvalidArgument, "model %q is not one that %s from the inputs %q", call.Version.Name(), t.does, names)
	}
	if counter, ok := signature.(TokenCounter); ok {
		var truncated bool
		if tokens, truncated, err = counter.CountTokens(ctx, inputs); err != nil {
			return nil, 0, err
		} else if truncated && !mayTruncate {
			return nil, 0, wire.WithCode(tf.InvalidArgument, tooManyTokens{})
		}
	}
	tensors, err := call.Run(ctx, signature, inputs, t.outputs)
	if err != nil {
		return nil, 0, err
	}
	defer host.Close(tensors)
	outputs = map[string]matrix{}
	for _, name := range t.outputs {
		values, err := tf.Values[float32](tensors[name])
		if err != nil {
			return nil, 0, err
		}
		shape, rows := tensors[name].Shape(), inputs[names[0]].Shape().Dim(0)
		if len(shape) != 2 || shape[0] != rows || shape[1] < 1 {
			return nil, 0, wire.Errorf(tf.Internal, "the model gave %q the shape %v for %d texts", name, shape, rows)
		}
		// These APIs' JSON has no such numbers.
		if slices.ContainsFunc(values, func(x float32) bool { return x-x != 0 }) {
			return nil, 0, wire.Errorf(tf.Internal, "the model gave %q a value that is not finite", name)
		}
		outputs[name] = matrix{values, shape[1]}
	}
	return outputs, tokens, nil
}

// textTensors makes inputs of lists of texts, within the limit on a request's tensors.
func textTensors(call wire.Call, columns map[string][]string) (tf.Named, error) {
	size := int64(0)
	for _, texts := range columns {
		for _, text := range texts {
			size += int64(len(text) + tensorjson.StringOverhead)
		}
	}
	if size > call.TensorBytes {
		return nil, call.TooLarge()
	}
	inputs := tf.Named{}
	for name, texts := range columns {
		inputs[name] = tf.FromSlice(texts, len(texts))
	}
	return inputs, nil
}
