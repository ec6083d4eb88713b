package pretrained

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// The names in a signature.
const (
	textInput     = "text"
	pairInput     = "text_pair"
	questionInput = "question"
	contextInput  = "context"
	imageInput    = "image"

	embeddingOutput     = "embedding"
	logitsOutput        = "logits"
	predictionOutput    = "prediction"
	probabilitiesOutput = "probabilities"
)

// A Signature predicts with a model through the methods that a [saving.Signature] has, so that one
// piece of code can run every kind of model. Each input is a vector of strings.
//
//	Task                 Inputs                      Outputs
//	Embedding            text, or image              embedding
//	Classification       text and optionally         logits, prediction, probabilities
//	                     text_pair, or image
//	TokenClassification  text                        labels, texts, starts, ends, scores
//	QuestionAnswering    question, context           answer, start, end, score
//
// The prediction is the name of a class. For a model with one label it is the logit, or the probability if the model
// learnt from scores from 0 to 1. The outputs for entities have a row for each text, which ends in empty labels if another text has more.
type Signature struct {
	_ compat.Growable

	model *Model
}

// Signature returns the model as a signature. It works until the model is closed.
func (m *Model) Signature() *Signature { return &Signature{model: m} }

func (s *Signature) unmade() error {
	if s == nil {
		return invalid("the signature is nil")
	}
	return s.model.unmade()
}

func stringSpecs(names ...string) []tf.Spec {
	return xslices.Map(names, func(name string) tf.Spec { return rowSpec(name, tf.String) })
}

func rowSpec(name string, dtype tf.DType, dims ...int) tf.Spec {
	return tf.Spec{Name: name, DType: dtype, Shape: append(tf.Shape{tf.Unknown}, dims...)}
}

// Inputs describes the inputs that Predict needs.
func (s *Signature) Inputs() []tf.Spec {
	if s.unmade() != nil {
		return nil
	}
	required, _ := s.model.modality.specs()
	return required
}

// OptionalInputs describes those that it also takes.
func (s *Signature) OptionalInputs() []tf.Spec {
	if s.unmade() != nil {
		return nil
	}
	_, optional := s.model.modality.specs()
	return optional
}

// Outputs describes the outputs.
func (s *Signature) Outputs() []tf.Spec {
	if s.unmade() != nil {
		return nil
	}
	switch m := s.model; m.Task() {
	case Classification:
		labels, predicted := len(m.manifest.Labels), tf.String
		if labels == 1 {
			predicted = tf.Float32
		}
		return []tf.Spec{rowSpec(logitsOutput, tf.Float32, labels), rowSpec(predictionOutput, predicted), rowSpec(probabilitiesOutput, tf.Float32, labels)}
	case TokenClassification:
		return entitySpecs()
	case QuestionAnswering:
		return answerSpecs()
	default:
		return []tf.Spec{rowSpec(embeddingOutput, tf.Float32, m.Dimensions())}
	}
}

// Dimensions returns the length of an embedding, or else the number of logits.
func (m *Model) Dimensions() int {
	if m.unmade() != nil {
		return 0
	}
	_, outputs := m.whole.Specs()
	if m.saved != nil {
		outputs = m.saved.Outputs()
	}
	if len(outputs) == 0 {
		return 0
	}
	return outputs[0].Shape.Dim(-1)
}

// Predict returns every output. They are the caller's.
func (s *Signature) Predict(ctx context.Context, named tf.Named) (tf.Named, error) {
	in, err := s.read(named)
	if err != nil {
		return nil, err
	}
	var tensors []*tf.Tensor
	switch m := s.model; m.Task() {
	case Classification:
		tensors, err = m.predictClasses(ctx, in)
	case TokenClassification:
		tensors, err = m.predictEntities(ctx, in)
	case QuestionAnswering:
		tensors, err = m.predictAnswers(ctx, in)
	default:
		var rows [][]float32
		if rows, err = m.run(ctx, Embedding, in); err == nil {
			tensors = []*tf.Tensor{matrix(rows, m.Dimensions())}
		}
	}
	if err != nil {
		return nil, err
	}
	outputs := tf.Named{}
	for i, spec := range s.Outputs() {
		outputs[spec.Name] = tensors[i]
	}
	if err := tensorlist.FirstError(tensors); err != nil {
		host.Close(outputs)
		return nil, err
	}
	return outputs, nil
}

func (m *Model) predictClasses(ctx context.Context, in inputs) ([]*tf.Tensor, error) {
	predictions, err := m.classify(ctx, in)
	if err != nil {
		return nil, err
	}
	labels := len(m.manifest.Labels)
	var predicted *tf.Tensor
	switch {
	case labels > 1:
		predicted = vector(predictions, func(p Prediction) string { return p.Label })
	case m.manifest.Problem == multiLabel:
		predicted = vector(predictions, func(p Prediction) float32 { return p.Score })
	default:
		predicted = vector(predictions, func(p Prediction) float32 { return p.Logits[0] })
	}
	return []*tf.Tensor{
		matrix(xslices.Map(predictions, func(p Prediction) []float32 { return p.Logits }), labels), predicted,
		matrix(xslices.Map(predictions, func(p Prediction) []float32 { return p.Probabilities }), labels),
	}, nil
}

func vector[T any, E tf.Element](items []T, element func(T) E) *tf.Tensor {
	return tf.FromSlice(xslices.Map(items, element), len(items))
}

func matrix[E tf.Element](rows [][]E, width int) *tf.Tensor {
	return tf.FromSlice(slices.Concat(rows...), len(rows), width)
}

// Prepare is like [saving.Signature.Prepare]. It compiles for the batches that Predict would make of
// the inputs, or if they are nil for one short input.
func (s *Signature) Prepare(ctx context.Context, named tf.Named) (saving.Placement, error) {
	if err := s.unmade(); err != nil {
		return saving.Placement{}, err
	}
	in := s.model.modality.example()
	if named != nil {
		var err error
		if in, err = s.read(named); err != nil {
			return saving.Placement{}, err
		}
	}
	prepared, err := s.model.modality.prepare(ctx, in)
	if err != nil {
		return saving.Placement{}, err
	}
	return prepared.compile(ctx)
}

func (s *Signature) read(named tf.Named) (in inputs, err error) {
	if err := s.unmade(); err != nil {
		return in, err
	}
	required, optional := tensorlist.Names(s.Inputs()), tensorlist.Names(s.OptionalInputs())
	given := slices.Sorted(maps.Keys(named))
	if !sameSet(given, required) && !sameSet(given, slices.Concat(required, optional)) {
		return in, invalid("the model's inputs are %q, got %.100q", slices.Concat(required, optional), given)
	}
	for _, name := range given {
		t := named[name]
		if t.Err() == nil && (t.DType() != tf.String || t.Rank() != 1) {
			return in, invalid("input %q: want a list of strings, got %v %v", name, t.DType(), t.Shape())
		}
		values, err := tf.Values[string](t)
		if err != nil {
			return in, fmt.Errorf("input %q: %w", name, err)
		}
		switch values = append([]string{}, values...); name {
		case textInput, questionInput:
			in.texts = values
		case pairInput, contextInput:
			in.pairs = values
		case imageInput:
			in.images = xslices.Map(values, func(encoded string) []byte { return []byte(encoded) })
		}
	}
	return in, nil
}
