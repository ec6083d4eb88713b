package tabular

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A Signature is a function of a model: that of a SavedModel, a Keras model or a pretrained model.
// If it has a method OptionalInputs like Inputs, it also gets those of them that a table has.
type Signature interface {
	Inputs() []tf.Spec
	Outputs() []tf.Spec
	Predict(ctx context.Context, inputs tf.Named) (tf.Named, error)
}

// SignatureOptions tell [FromSignature] what a model with a [Schema] knows by itself.
type SignatureOptions struct {
	// Columns fill the inputs, in order. By default each input takes the column of its name.
	// A sole input that finds none takes all columns but the label, if it has room for just those.
	Columns []string
	// Label is the column that [Model.Evaluate] compares with by default.
	Label string
	// Classes name the values of the output "probabilities", or else of "logits", or else of the sole
	// output, which must then hold probabilities. With one value for two classes, it is of the second.
	Classes []string
}

// plainModel is a model that has no schema.
type plainModel struct {
	Signature
	columns []string
}

const logitsKey = "logits"

// FromSignature wraps a model that has no [Schema], so that it can score and evaluate tables and images.
// The first axis of each input and output must be that of the rows. Closing the result does nothing.
func FromSignature(signature Signature, o SignatureOptions) (*Model, error) {
	if signature == nil || len(signature.Inputs()) == 0 || len(signature.Outputs()) == 0 {
		return nil, invalid("the signature is nil, or lacks inputs or outputs")
	}
	m := &Model{plain: &plainModel{signature, slices.Clone(o.Columns)}, inputs: signature.Inputs(), outputs: signature.Outputs()}
	label := Label{Name: o.Label, Task: Regression}
	output, found := m.firstOutput(predictionKey)
	if len(o.Classes) > 0 {
		label.Task, label.Classes = Classification, slices.Clone(o.Classes)
		output, found = m.firstOutput(probabilitiesKey, logitsKey)
	}
	width := valuesPerRow(output)
	switch fits := found && output.DType.IsFloat(); {
	case label.Task == Regression && (!fits || width != 1):
	case label.Task == Classification && (!fits || len(o.Classes) < 2 || width != tf.Unknown && max(width, 2) != len(o.Classes)):
		return nil, invalid("no output has a probability or a logit for each of %d classes; the outputs are %v", len(o.Classes), m.outputs)
	default:
		label.Output, label.Logits = output.Name, label.Task == Classification && output.Name == logitsKey
		m.schema.Labels = []Label{label}
	}
	return m, nil
}

// firstOutput returns the output with the first of these names, or else the sole one.
func (m *Model) firstOutput(names ...string) (tf.Spec, bool) {
	for _, name := range names {
		if i := slices.Index(tensorlist.Names(m.outputs), name); i >= 0 {
			return m.outputs[i], true
		}
	}
	return m.outputs[0], len(m.outputs) == 1
}

// valuesPerRow is [tf.Unknown] if the shape does not say.
func valuesPerRow(spec tf.Spec) int {
	if spec.Shape.Rank() < 1 || !spec.Shape[1:].Known() {
		return tf.Unknown
	}
	return spec.Shape[1:].Size()
}

// fixedBatch returns the only number of rows that the model takes at once, or zero.
func (m *Model) fixedBatch() int {
	if m.keras != nil || m.inputs[0].Shape.Rank() < 1 {
		return 0
	}
	return max(m.inputs[0].Shape[0], 0)
}

// withColumnsOf gives a model that has no schema one for this table, whose column label is no feature.
func (m *Model) withColumnsOf(t *Table, label int) (bound *Model, note string, err error) {
	if m.plain == nil {
		return m, "", nil
	}
	inputs, names := slices.Clone(m.inputs), m.plain.columns
	if s, ok := m.plain.Signature.(interface{ OptionalInputs() []tf.Spec }); ok {
		for _, spec := range s.OptionalInputs() {
			if len(names) > len(inputs) || len(names) == 0 && t.source.Has(spec.Name) {
				inputs = append(inputs, spec)
			}
		}
	}
	needed := 0
	for i, spec := range inputs {
		if spec.Shape.Rank() == tf.Unknown {
			inputs[i].Shape = tf.Shape{tf.Unknown}
		} else if valuesPerRow(spec) == tf.Unknown {
			return nil, "", invalid("a table needs inputs with an axis for the rows and a fixed size, and %.80q has the shape %v", spec.Name, spec.Shape)
		}
		needed += valuesPerRow(inputs[i])
	}
	others := t.Header()
	if label >= 0 {
		others = slices.Delete(others, label, label+1)
	}
	switch sole := len(inputs) == 1; {
	case len(names) > 0:
	case needed == len(inputs) && (!sole || t.source.Has(inputs[0].Name)):
		names = tensorlist.Names(inputs)
	case sole && needed == len(others):
		names, note = others, fmt.Sprintf("The model does not know the names of its columns, so it takes them in this order: %s", someOf(others))
	default:
		return nil, "", fmt.Errorf("%w; %w", invalid("the model does not know the names of its columns, and takes %d values in the inputs %s, while the table has %s",
			needed, someOf(tensorlist.Names(inputs)), someOf(others)), advice.New("list them in order in SignatureOptions.Columns", "list them in order with --features"))
	}
	if len(names) != needed {
		return nil, "", invalid("got %d columns, and the model takes %d values in the inputs %s", len(names), needed, someOf(tensorlist.Names(inputs)))
	}
	bound = &Model{plain: m.plain, schema: m.schema, inputs: inputs, outputs: m.outputs}
	for _, spec := range inputs {
		kind, own := Number, names[:valuesPerRow(spec)]
		if names = names[len(own):]; spec.DType == tf.String {
			kind = Text
		}
		bound.schema.Columns = append(bound.schema.Columns, xslices.Map(own, func(name string) Column { return Column{Name: name, Kind: kind, Input: spec.Name} })...)
	}
	return bound, note, nil
}

// someOf lists as many names as a message has room for.
func someOf(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%.40q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%.40q", names)
}
