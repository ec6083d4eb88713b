package tabular

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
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
	signature := m.rowSignature()
	outputs := tensorlist.Names(signature.outputs)
	attachments, err := m.exportedAttachments(outputs[len(outputs)-1])
	if err != nil {
		return err
	}
	return saving.Export(ctx, dir, saving.Module{
		Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: signature.function, Outputs: outputs}},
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
