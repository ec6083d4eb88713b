package tabular

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Save writes a .keras file, which has the schema. Python's Keras opens it with no custom code.
func (m *Model) Save(ctx context.Context, path string) error {
	if err := m.needKeras(); err != nil {
		return err
	}
	return m.keras.Save(ctx, path)
}

func (m *Model) needKeras() error {
	if err := m.unmade(); err != nil || m.keras != nil {
		return err
	}
	return tf.Errorf(tf.FailedPrecondition, "the model is an export, which cannot be written again: copy its folder, or use the .keras file")
}

// TakesRows reports whether the model came from [Train] or [Features.Model], and so takes the cells of a row as they are.
func (s Schema) TakesRows() bool {
	features := s.features()
	return len(s.Labels) == 1 && len(features) > 0 && !slices.ContainsFunc(features, func(c Column) bool { return !c.Optional })
}

// Export writes a SavedModel for serving, with all preprocessing in its graph.
//
// It has an input of the shape [rows] for each column, under its name: float32 for a number, and a string for a
// category, a date or a text. NaN and the empty string are missing values, and in a request to package serving so
// are null and a missing key. The output "prediction" is the class or the estimate. For classes, "probabilities"
// has one for each, in the order of the schema.
//
// A model whose schema does not [Schema.TakesRows] keeps its own inputs and outputs, as with [keras.Model.Export].
func (m *Model) Export(ctx context.Context, dir string) error {
	if err := m.needKeras(); err != nil {
		return err
	}
	if !m.schema.TakesRows() {
		return m.keras.Export(ctx, dir)
	}
	features, outputs := m.schema.features(), []string{predictionKey}
	if m.schema.Labels[0].Task == Classification {
		outputs = append(outputs, probabilitiesKey)
	}
	serve := tf.NewFunction(m.serve, tf.FunctionOptions{Name: "serve", Inputs: xslices.Map(features, func(c Column) tf.Spec {
		spec := tf.Spec{Name: c.key(), DType: tf.String, Shape: tf.Shape{tf.Unknown}}
		if c.Kind == Number {
			spec.DType = tf.Float32
		}
		return spec
	})})
	defer serve.Close()
	attachments, err := m.exportedAttachments(outputs[len(outputs)-1])
	if err != nil {
		return err
	}
	return saving.Export(ctx, dir, saving.Module{
		Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: serve, Outputs: outputs}},
		Variables:  m.keras.Variables(), Attachments: attachments,
	})
}

// key returns the name of the column's input in an export.
func (c Column) key() string {
	if c.Name == "" {
		return c.Input
	}
	return c.Name
}

// exportedAttachments returns the model's, with a schema that describes the export, and the rules for its requests.
func (m *Model) exportedAttachments(output string) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, name := range m.keras.AttachmentNames() {
		files[name], _ = m.keras.Attachment(name)
	}
	schema, label := m.schema, m.schema.Labels[0]
	label.Output, label.Logits = output, false
	schema.Columns, schema.Labels = slices.Clone(schema.Columns), []Label{label}
	rules := tensorjson.RowRules{Ignored: []string{label.Name}}
	for i, c := range schema.Columns {
		if c.Kind.used() {
			schema.Columns[i].Input = c.key()
		} else {
			rules.Ignored = append(rules.Ignored, c.Name)
		}
	}
	files[tensorjson.RowRulesAttachment] = rules.Encode()
	files[schemaAttachment], err = schema.encode()
	return files, err
}

// serve is the function of an export.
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
