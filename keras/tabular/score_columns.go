package tabular

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// answerColumns are those that one label or output adds to a scored table.
type answerColumns struct {
	fields []table.Field
	read   func(outputs tf.Named, rows int) (speller, error)
}

// A speller appends the cells of one row of a batch.
type speller func(cells []string, row int) []string

// answerColumns lays out the model's answers. With vectors, a list of numbers is one column.
func (m *Model) answerColumns(vectors bool) (all []answerColumns) {
	for _, label := range m.schema.Labels {
		suffix := ""
		if len(m.schema.Labels) > 1 {
			suffix = "_" + label.Name
		}
		all = append(all, m.labelColumns(label, suffix))
	}
	if m.plain == nil {
		return all
	}
	for _, output := range m.outputs {
		name := output.Name
		if len(m.schema.Labels) > 0 && (name == m.schema.Labels[0].Output || name == predictionKey || name == logitsKey) {
			continue
		}
		if name == probabilitiesKey {
			name = "probability"
		}
		all = append(all, outputColumns(output, name, vectors))
	}
	return all
}

func (m *Model) labelColumns(label Label, suffix string) answerColumns {
	fields := []table.Field{{Name: predictionKey + suffix}}
	if label.Task == Regression {
		fields[0].Type = table.Number
	}
	for _, class := range label.Classes {
		fields = append(fields, table.Field{Name: "probability" + suffix + "_" + class, Type: table.Number})
	}
	return answerColumns{fields, func(outputs tf.Named, rows int) (speller, error) {
		a, err := m.answersFor(label, outputs, rows)
		return func(cells []string, row int) []string {
			if values := a.row(row); label.Task == Classification && math.IsNaN(float64(values[0])) {
				cells = append(cells, "")
			} else if label.Task == Classification {
				cells = append(cells, label.Classes[likeliest(values)])
			}
			for _, x := range a.row(row) {
				cells = append(cells, formatFloat(x))
			}
			return cells
		}, err
	}}
}

// answersFor also checks what only the caller of FromSignature has said: that an output holds probabilities.
func (m *Model) answersFor(label Label, outputs tf.Named, rows int) (answers, error) {
	a, err := label.interpret(outputs[label.Output], rows)
	if err != nil {
		return a, err
	}
	if len(a.values) != rows*a.width {
		return a, notByRow(label.Output, outputs[label.Output], rows)
	}
	const rounding = 1e-3
	if i := slices.IndexFunc(a.values, func(p float32) bool { return p < -rounding || p > 1+rounding }); i >= 0 && m.plain != nil && label.Task == Classification {
		return a, invalid("the output %.80q holds %v, which is no probability; end the model in a softmax, or score without classes", label.Output, a.values[i])
	}
	return a, nil
}

func notByRow(name string, output *tf.Tensor, rows int) error {
	return invalid("the output %.80q has the shape %v for %d rows, so it is no answer for each", name, output.Shape(), rows)
}

func formatFloat[T float32 | float64](x T) string {
	bits := 64
	if _, single := any(x).(float32); single {
		bits = 32
	}
	return string(table.AppendFloat(make([]byte, 0, 24), float64(x), bits))
}

// outputColumns gives an output a column for each of a row's values, or else one with a list of them.
func outputColumns(output tf.Spec, name string, vectors bool) answerColumns {
	const mostColumns = 16_000 // What a spreadsheet has room for.
	kind, width := cellType(output.DType), valuesPerRow(output)
	fields := []table.Field{{Name: name, Type: kind}}
	switch {
	case width == 1:
	case vectors && output.DType == tf.Float32 && width != tf.Unknown:
		fields[0].Type = table.Vector
	case width == tf.Unknown || width == 0 || width > mostColumns:
		fields[0].Type = table.List
	default:
		fields = xslices.Map(xslices.Range(0, width), func(i int) table.Field { return table.Field{Name: name + "_" + strconv.Itoa(i), Type: kind} })
	}
	listed := fields[0].Type != kind
	return answerColumns{fields, func(outputs tf.Named, rows int) (speller, error) {
		t := outputs[output.Name]
		values, err := spellValues(t)
		if err != nil {
			return nil, err
		}
		if t.Rank() < 1 || t.Shape()[0] != rows || !listed && len(values) != rows*width {
			return nil, notByRow(output.Name, t, rows)
		}
		each, lengths := len(values)/rows, []int(nil)
		if width == tf.Unknown {
			lengths = unpaddedLengths(outputs, t.Shape())
		}
		return func(cells []string, row int) []string {
			own := values[row*each : (row+1)*each]
			if lengths != nil {
				own = own[:lengths[row]]
			}
			if listed {
				return append(cells, listOfCells(own, kind))
			}
			return append(cells, own...)
		}, nil
	}}
}

// unpaddedLengths says where each row's list ends, if a matrix of texts of this shape is filled up with empty ones.
func unpaddedLengths(outputs tf.Named, shape tf.Shape) (lengths []int) {
	for _, t := range outputs {
		if t.DType() != tf.String || shape.Rank() != 2 || !slices.Equal(t.Shape(), shape) {
			continue
		}
		if lengths == nil {
			lengths = make([]int, shape[0])
		}
		texts, _ := tf.Values[string](t) // Its own column reports a failure.
		for i, text := range texts {
			if row := i / shape[1]; text != "" {
				lengths[row] = max(lengths[row], i%shape[1]+1)
			}
		}
	}
	return lengths
}

func cellType(dtype tf.DType) table.Type {
	switch {
	case dtype.IsFloat():
		return table.Number
	case dtype.IsInteger():
		return table.Integer
	case dtype == tf.Bool:
		return table.Bool
	}
	return table.Text
}

func spellValues(t *tf.Tensor) ([]string, error) {
	switch dtype := t.DType(); {
	case dtype == tf.Float64:
		return spellAs(t, dtype, formatFloat[float64])
	case dtype.IsFloat():
		return spellAs(t, tf.Float32, formatFloat[float32])
	case dtype.IsInteger():
		return spellAs(t, tf.Int64, func(n int64) string { return strconv.FormatInt(n, 10) })
	case dtype == tf.Bool:
		return spellAs(t, dtype, strconv.FormatBool)
	}
	return spellAs(t, t.DType(), func(text string) string { return strings.ToValidUTF8(text, "\ufffd") })
}

func spellAs[T tf.Element](t *tf.Tensor, dtype tf.DType, spell func(T) string) ([]string, error) {
	if t.DType() != dtype {
		t = t.Cast(dtype)
		defer t.Close()
	}
	values, err := tf.Values[T](t)
	return xslices.Map(values, spell), err
}

func listOfCells(cells []string, kind table.Type) string {
	if kind == table.Text {
		list, _ := json.Marshal(append([]string{}, cells...)) // Any string can be encoded.
		return string(list)
	}
	return nonFinite.Replace("[" + strings.Join(cells, ",") + "]")
}

var nonFinite = strings.NewReplacer("NaN", "null", "+Inf", "null", "-Inf", "null")
