package tabular

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A Model is a Keras model or an export that has a [Schema]. It is safe for concurrent use.
type Model struct {
	_ compat.Growable

	schema          Schema
	inputs, outputs []tf.Spec

	keras *keras.Model // or else:
	saved *saving.Model
	plain *plainModel

	rowsOnce sync.Once
	rows     rowSignature
}

// Load opens a .keras file or the folder of an export.
func Load(ctx context.Context, path string) (*Model, error) {
	if filecheck.NamesKerasFile(path) {
		return load(ctx, path, keras.Load, FromKeras)
	}
	return load(ctx, path, saving.Load, FromSavedModel)
}

func load[M interface{ Close() error }](ctx context.Context, path string, open func(context.Context, string) (M, error), wrap func(M) (*Model, error)) (*Model, error) {
	inner, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	m, err := wrap(inner)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), inner.Close())
	}
	return m, nil
}

// FromKeras wraps a model, and fails as [SchemaOf] does. Closing either closes both.
func FromKeras(model *keras.Model) (*Model, error) {
	schema, err := SchemaOf(model)
	if err != nil {
		return nil, err
	}
	m := &Model{schema: schema, keras: model}
	m.inputs, m.outputs = model.Specs()
	return m.checked()
}

// FromSavedModel is like [FromKeras] for an export.
func FromSavedModel(model *saving.Model) (*Model, error) {
	schema, err := SchemaOf(model)
	if err != nil {
		return nil, err
	}
	signature, err := model.Signature("")
	if err != nil {
		return nil, err
	}
	return (&Model{schema: schema, saved: model, inputs: signature.Inputs(), outputs: signature.Outputs()}).checked()
}

func (m *Model) checked() (*Model, error) {
	for _, label := range m.schema.Labels {
		if names := tensorlist.Names(m.outputs); !slices.Contains(names, label.Output) {
			return nil, invalid("the model's schema names the output %.80q, and its outputs are %.80q", label.Output, names)
		}
	}
	return m, nil
}

func (m *Model) unmade() error {
	if m == nil || m.keras == nil && m.saved == nil && m.plain == nil {
		return invalid("the model is nil, or was not made by package tabular")
	}
	return nil
}

// Schema returns what the model knows of its data. Do not change its lists.
func (m *Model) Schema() Schema {
	if m == nil {
		return Schema{}
	}
	return m.schema
}

// Keras returns the Keras model, or nil for an export.
func (m *Model) Keras() *keras.Model {
	if m == nil {
		return nil
	}
	return m.keras
}

// Close frees the model.
func (m *Model) Close() error {
	if err := m.unmade(); err != nil || m.plain != nil {
		return err
	}
	if m.keras != nil && m.schema.TakesRows() {
		_ = m.rowSignature().function.Close()
	}
	if m.keras != nil {
		return m.keras.Close()
	}
	return m.saved.Close()
}

// encoder matches a table with the model's inputs.
func (m *Model) encoder(ctx context.Context, t *Table) (*rowEncoder, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if len(m.schema.features()) == 0 {
		return nil, invalid("the model does not know the names of any columns, so it cannot take a table")
	}
	return newRowEncoder(ctx, m.schema.features(), m.inputs, t)
}

// answers are what a model says about one label for a batch of rows.
type answers struct {
	values []float32
	width  int // 1 for a regression, and else the number of classes
}

// row returns a row's estimate, or the probability of each class.
func (a answers) row(i int) []float32 { return a.values[i*a.width : (i+1)*a.width] }

// answer runs the model on one batch, with a tensor for each of its inputs, and returns the answers for each label.
func (m *Model) answer(ctx context.Context, inputs []*tf.Tensor) ([]answers, error) {
	outputs, err := m.run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer host.Close(outputs)
	all := make([]answers, len(m.schema.Labels))
	for i, label := range m.schema.Labels {
		if all[i], err = label.interpret(outputs[label.Output], inputs[0].Shape().Dim(0)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (m *Model) run(ctx context.Context, inputs []*tf.Tensor) (tf.Named, error) {
	if m.plain != nil {
		return m.plain.Predict(ctx, byName(m.inputs, inputs))
	}
	if m.saved != nil {
		return m.saved.Predict(ctx, byName(m.inputs, inputs))
	}
	var options keras.PredictOptions
	if m.inputs[0].Shape.Dim(0) == tf.Unknown {
		options.BatchSize = inputs[0].Shape().Dim(0)
	}
	outputs, err := m.keras.PredictDataset(ctx, data.FromTensors(inputs...), options)
	if err != nil {
		return nil, err
	}
	return byName(m.outputs, outputs), nil
}

func byName(specs []tf.Spec, tensors []*tf.Tensor) tf.Named {
	named := make(tf.Named, len(specs))
	for i, spec := range specs {
		named[spec.Name] = tensors[i]
	}
	return named
}

// interpret reads an output for so many rows.
func (l Label) interpret(output *tf.Tensor, rows int) (answers, error) {
	if output.DType() != tf.Float32 {
		output = output.Cast(tf.Float32)
		defer output.Close()
	}
	values, err := tf.Values[float32](output)
	if err != nil {
		return answers{}, err
	}
	a, width := answers{width: max(len(l.Classes), 1)}, len(values)/max(rows, 1)
	if l.Task == Regression && width != 1 || width == 0 || max(width, 2) < a.width {
		return answers{}, invalid("the output %.80q has the shape %v, which does not fit its task %s with %d classes", l.Output, output.Shape(), l.Task, len(l.Classes))
	}
	if l.Task == Regression {
		return answers{values, 1}, nil
	}
	for scores := range slices.Chunk(values, width) {
		if width == 1 && l.Logits {
			scores = []float32{0, scores[0]}
		} else if width == 1 {
			scores = []float32{1 - scores[0], scores[0]}
		}
		if l.Logits {
			softmax(scores)
		}
		a.values = append(a.values, scores[:a.width]...)
	}
	return a, nil
}

func softmax(logits []float32) {
	top, sum := slices.Max(logits), float32(0)
	for i, x := range logits {
		logits[i] = float32(math.Exp(float64(x - top)))
		sum += logits[i]
	}
	for i := range logits {
		logits[i] /= sum
	}
}
