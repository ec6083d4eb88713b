package tabular

import (
	"context"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A slot is a part of a packed row. Packing is the part of a model that has no weights and reads strings:
// it makes one short vector of numbers and codes from a row. Training does that once, and not in each epoch.
type slot struct {
	start, width int
	codes        int // how many there are, or 0 for a number
}

// pack returns new symbolic inputs, and the packed rows that come of them.
func (f *Features) pack() (inputs []*tf.Tensor, packed *tf.Tensor, slots []slot) {
	var parts []*tf.Tensor
	width := 0
	add := func(part *tf.Tensor, codes int) {
		s := slot{width, part.Shape().Dim(1), codes}
		parts, slots, width = append(parts, part), append(slots, s), width+s.width
	}
	features := f.schema.features()
	inputs = make([]*tf.Tensor, len(features))
	// The order of a table's columns must not change what is learned from it.
	for _, i := range slices.SortedStableFunc(slices.Values(xslices.Range(0, len(features))), func(a, b int) int {
		return strings.Compare(table.LooseName(features[a].Name), table.LooseName(features[b].Name))
	}) {
		switch c := features[i]; c.Kind {
		case Number:
			inputs[i] = keras.InputWith(keras.InputOptions{Name: c.Input}, 1)
			add(inputs[i], 0)
		case Date:
			inputs[i] = keras.InputWith(keras.InputOptions{Name: c.Input}, dateParts)
			for _, part := range calendar(inputs[i]) {
				add(part, 0)
			}
		default:
			inputs[i] = keras.InputWith(keras.InputOptions{Name: c.Input, DType: tf.String}, 1)
			v := f.vocabularies[c.Input]
			add(v.encode(inputs[i]), v.size)
		}
	}
	if len(parts) == 1 {
		return inputs, parts[0].Mul(1), slots // A model's output cannot be its input.
	}
	return inputs, tf.Concat(1, parts...), slots
}

// calendar returns, from the parts of dates, what often matters about them: the trend, the season, the day and the hour.
func calendar(parts *tf.Tensor) []*tf.Tensor {
	split := parts.Split(dateParts, 1)
	year, month, day, hour := split[0], split[1], split[2], split[3]
	// With years that begin in March, the leap day is the last. All of these are whole numbers that a float32 holds exactly.
	early := month.Less(3).Cast(tf.Float32)
	year = year.Sub(early)
	dayOfYear := month.Add(early.Mul(12)).Mul(153).Sub(457).FloorDiv(5).Add(day)
	leapDays := year.FloorDiv(4).Sub(year.FloorDiv(100)).Add(year.FloorDiv(400))
	const daysBefore1970 = 719469
	days := year.Mul(365).Add(leapDays).Add(dayOfYear).Sub(daysBefore1970)
	sinceMonday := days.Add(3).Mod(7)
	return []*tf.Tensor{days, month.Add(day.Sub(1).Div(31)), day, sinceMonday, hour}
}

// A packer packs the rows of one table.
type packer struct {
	model   *keras.Model
	encoder *rowEncoder
	label   labelReader
	slots   []slot
	width   int
}

func (f *Features) newPacker(ctx context.Context, t *Table) (p *packer, err error) {
	inputs, packed, slots := f.pack()
	p = &packer{slots: slots, width: packed.Shape().Dim(1)}
	if p.label, err = newLabelReader(f.schema.Labels[0], t, f.schema.Labels[0].Name); err != nil {
		return nil, err
	}
	columns, specs := f.schema.features(), tensorlist.Specs(inputs)
	for i, c := range columns {
		specs[i].Name = c.Input
	}
	if p.encoder, err = newRowEncoder(ctx, columns, specs, t); err != nil {
		return nil, err
	}
	p.model, err = keras.Functional(inputs, packed)
	return p, err
}

func (p *packer) close() { _ = p.model.Close() }

// batchRows is how many rows to pack at once.
func (p *packer) batchRows() int { return min(max(1<<20/p.width, 64), 4096) }

// pack returns the packed rows that have a label, and those labels.
func (p *packer) pack(ctx context.Context, rows []table.Row) (packed, labels []float32, err error) {
	labelled := make([]table.Row, 0, len(rows))
	for _, row := range rows {
		y, known, err := p.label.read(row)
		if err != nil {
			return nil, nil, err
		}
		if known {
			labelled, labels = append(labelled, row), append(labels, float32(y))
		}
	}
	if len(labelled) == 0 {
		return nil, nil, nil
	}
	inputs, err := p.encoder.encode(labelled)
	if err != nil {
		return nil, nil, err
	}
	defer tensorlist.CloseAll(inputs)
	packed, err = predictFloats(ctx, p.model, inputs...)
	return packed, labels, err
}

// predictFloats runs a model that has one output on one batch.
func predictFloats(ctx context.Context, model *keras.Model, inputs ...*tf.Tensor) ([]float32, error) {
	outputs, err := model.PredictDataset(ctx, data.FromTensors(inputs...), keras.PredictOptions{BatchSize: inputs[0].Shape().Dim(0)})
	if err != nil {
		return nil, err
	}
	defer tensorlist.CloseAll(outputs)
	return tf.Values[float32](outputs[0])
}
