package tabular

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Signature returns the model with the inputs and outputs that [Model.Export] gives it, such as
// package typed needs to predict with structs. It works until the model is closed.
func (m *Model) Signature() Signature {
	switch {
	case m.unmade() != nil:
		return nil
	case m.plain != nil:
		return m.plain.Signature
	case m.saved != nil:
		signature, _ := m.saved.Signature("") // FromSavedModel has found it.
		return signature
	case !m.schema.TakesRows():
		return m.keras.Signature()
	}
	return m.rowSignature()
}

// A rowSignature takes the cells of rows as they are, and names its answers.
type rowSignature struct {
	function        *tf.Function
	inputs, outputs []tf.Spec
}

func (m *Model) rowSignature() *rowSignature {
	m.rowsOnce.Do(func() {
		vector := func(name string, isNumber bool) tf.Spec {
			if isNumber {
				return tf.Spec{Name: name, DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}
			}
			return tf.Spec{Name: name, DType: tf.String, Shape: tf.Shape{tf.Unknown}}
		}
		label := m.schema.Labels[0]
		m.rows.inputs = xslices.Map(m.schema.features(), func(c Column) tf.Spec { return vector(c.key(), c.Kind == Number) })
		if m.rows.outputs = []tf.Spec{vector(predictionKey, label.Task == Regression)}; label.Task == Classification {
			m.rows.outputs = append(m.rows.outputs, tf.Spec{Name: probabilitiesKey, DType: tf.Float32, Shape: tf.Shape{tf.Unknown, len(label.Classes)}})
		}
		m.rows.function = tf.NewFunction(m.serve, tf.FunctionOptions{Name: "serve", Inputs: m.rows.inputs})
	})
	return &m.rows
}

func (r *rowSignature) Inputs() []tf.Spec  { return cloneSpecs(r.inputs) }
func (r *rowSignature) Outputs() []tf.Spec { return cloneSpecs(r.outputs) }

func cloneSpecs(specs []tf.Spec) []tf.Spec {
	return xslices.Map(specs, func(s tf.Spec) tf.Spec { return tf.Spec{Name: s.Name, DType: s.DType, Shape: slices.Clone(s.Shape)} })
}

func (r *rowSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	ordered := xslices.Map(r.inputs, func(spec tf.Spec) *tf.Tensor { return inputs[spec.Name] })
	if len(inputs) != len(ordered) || slices.Contains(ordered, nil) {
		return nil, invalid("the model's inputs are %s, got %s", someOf(tensorlist.Names(r.inputs)), someOf(slices.Sorted(maps.Keys(inputs))))
	}
	outputs, err := r.function.Call(tf.NewScope(ctx), ordered...)
	if err != nil {
		return nil, err
	}
	// The answers must outlive ctx.
	defer tensorlist.CloseAll(outputs)
	return byName(r.outputs, xslices.Map(outputs, (*tf.Tensor).Detach)), nil
}

// serve is the body of the function.
func (m *Model) serve(s *tf.Scope, cells []*tf.Tensor) ([]*tf.Tensor, error) {
	byInput := tf.Named{}
	for i, c := range m.schema.features() {
		switch x := cells[i]; c.Kind {
		case Number:
			byInput[c.Input] = x.ExpandDims(1)
		case Date:
			byInput[c.Input] = datePartsInGraph(c, withoutMissing(x, slices.Concat(blankSpellings, c.Missing)))
		default:
			byInput[c.Input] = withoutMissing(x, nil).ExpandDims(1)
		}
	}
	inputs := xslices.Map(m.inputs, func(spec tf.Spec) *tf.Tensor { return byInput[spec.Name] })
	if slices.Contains(inputs, nil) {
		return nil, invalid("the model's schema lacks a column for one of its inputs %.40q", tensorlist.Names(m.inputs))
	}
	outputs, err := layers.NewCall(s, false).ApplyWith(m.keras, nil, inputs...)
	if err != nil {
		return nil, err
	}
	label := m.schema.Labels[0]
	y := byName(m.outputs, outputs)[label.Output].Cast(tf.Float32)
	if y.Rank() != 2 || label.Task == Regression && y.Shape().Dim(1) != 1 {
		return nil, invalid("the output %.80q has the shape %v, which does not fit its task %s", label.Output, y.Shape(), label.Task)
	}
	if label.Task == Regression {
		return []*tf.Tensor{y.Squeeze(1)}, nil
	}
	y = label.probabilitiesInGraph(y)
	return []*tf.Tensor{tf.FromSlice(label.Classes).Gather(y.ArgMax(1), 0), y}, nil
}

// probabilitiesInGraph does what [Label.interpret] does.
func (l Label) probabilitiesInGraph(y *tf.Tensor) *tf.Tensor {
	switch single := y.Shape().Dim(1) == 1; {
	case single && l.Logits:
		y = tf.Concat(1, y.Neg().Sigmoid(), y.Sigmoid())
	case single:
		y = tf.Concat(1, y.Neg().Add(1), y)
	case l.Logits:
		y = op.Softmax(y)
	}
	if y.Shape().Dim(1) == len(l.Classes) {
		return y
	}
	return y.Slice(tf.All, tf.To(len(l.Classes)))
}

// withoutMissing trims cells, and empties those that spell a missing value in a usual way or as one of the further ones.
func withoutMissing(cells *tf.Tensor, further []string) *tf.Tensor {
	anyOf := func(words []string) string { return strings.Join(xslices.Map(words, regexp.QuoteMeta), "|") }
	return op.StaticRegexReplace(op.StringStrip(cells), fmt.Sprintf("^(?:(?i:%s)|%s)$", anyOf(table.MissingSpellings), anyOf(further)), "")
}
