package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// tableFlags say how to read a CSV file.
type tableFlags struct {
	labels, features   []string
	separator, decimal string
	firstLine          int
	noHeader           bool
}

func (f *tableFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.labels, "label", nil, "take the targets from this `COLUMN` of the CSV file; repeat it for several outputs")
	flags.StringSliceVar(&f.features, "features", nil, "take the inputs from these `COLUMNS`, separated by commas (default: all the others)")
	flags.StringVar(&f.separator, "separator", "", "the `CHARACTER` between the cells (default: found from the file)")
	flags.StringVar(&f.decimal, "decimal", "", "the decimal `MARK` of the CSV file (default: found from the file)")
	flags.IntVar(&f.firstLine, "first-line", 0, "the `LINE` at which the table starts (default: found from the file)")
	flags.BoolVar(&f.noHeader, "no-header", false, "the table has no header, and its columns are called 0, 1 and so on")
}

// A table is the rows of a CSV file, with the columns to use.
type table struct {
	path             string
	header           []string
	rows             []csvtable.Row
	features, labels []int
}

func (f tableFlags) open(path string, inputs []tf.Spec, targets []target, log io.Writer) (*data.Dataset, error) {
	if len(f.labels) != len(targets) {
		return nil, fmt.Errorf("got --label %d times, and the model has %d outputs to train", len(f.labels), len(targets))
	}
	if len(inputs) > 1 && f.features == nil {
		for _, input := range inputs {
			f.features = append(f.features, input.Name)
		}
	}
	t, err := f.read(path)
	if err != nil {
		return nil, err
	}
	arrays, err := t.inputs(inputs)
	if err != nil {
		return nil, err
	}
	for i, column := range t.labels {
		y, err := t.target(column, targets[i], log)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, y)
	}
	return data.FromTensors(arrays...), nil
}

func (f tableFlags) read(path string) (*table, error) {
	options := csvtable.Options{NoHeader: f.noHeader, FirstLine: f.firstLine}
	for setting, text := range map[*rune]string{&options.Separator: f.separator, &options.Decimal: f.decimal} {
		if runes := []rune(text); len(runes) > 1 {
			return nil, fmt.Errorf("--separator and --decimal take one character, got %q", text)
		} else if len(runes) == 1 {
			*setting = runes[0]
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, filecheck.Explain(path, nil, csvtable.Format, err)
	}
	defer file.Close()
	reader, err := csvtable.NewReader(path, file, options)
	if err != nil {
		return nil, err
	}
	t := &table{path: path, header: reader.Header()}
	if t.labels, err = xslices.TryMap(f.labels, reader.Column); err != nil {
		return nil, err
	}
	if t.features, err = xslices.TryMap(f.features, reader.Column); err != nil {
		return nil, err
	}
	for i := range t.header {
		if f.features == nil && !slices.Contains(t.labels, i) {
			t.features = append(t.features, i)
		}
	}
	for {
		row, err := reader.Read()
		switch {
		case err == nil:
			t.rows = append(t.rows, row)
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(t.rows) == 0:
			return nil, fmt.Errorf("%s has no rows below its header", path)
		default:
			return t, nil
		}
	}
}

// inputs deals the feature columns out to the model's inputs, in order.
func (t *table) inputs(specs []tf.Spec) (arrays []*tf.Tensor, err error) {
	rest, needed := t.features, 0
	for _, spec := range specs {
		if !spec.Shape[1:].Known() {
			return nil, fmt.Errorf("a CSV file needs inputs of a fixed size, and %q has the shape %v", spec.Name, spec.Shape)
		}
		needed += spec.Shape[1:].Size()
	}
	if needed != len(rest) {
		return nil, fmt.Errorf("%s has %d columns of features, and the model takes %d; choose them with --features from %.30q",
			t.path, len(rest), needed, t.header[:min(len(t.header), 30)])
	}
	for _, spec := range specs {
		own := rest[:spec.Shape[1:].Size()]
		rest = rest[len(own):]
		x, err := t.array(own, spec.DType)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, x.Reshape(append([]int{len(t.rows)}, spec.Shape[1:]...)...))
	}
	return arrays, nil
}

func (t *table) array(columns []int, dtype tf.DType) (*tf.Tensor, error) {
	switch dtype {
	case tf.String:
		return cells(t, columns, func(row csvtable.Row, column int) (string, error) { return row.Cells[column], nil })
	case tf.Bool:
		return cells(t, columns, csvtable.Row.Bool)
	}
	read := func() (*tf.Tensor, error) { return cells(t, columns, t.finiteFloat) }
	if dtype.IsInteger() {
		read = func() (*tf.Tensor, error) { return cells(t, columns, csvtable.Row.Int) }
	}
	x, err := read()
	if err != nil {
		return nil, err
	}
	return convertArray(x, dtype)
}

func (t *table) finiteFloat(row csvtable.Row, column int) (float64, error) {
	x, err := row.Float(column)
	if err == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
		err = t.cellError(row, column, "would spoil every weight; fill in a number, or remove the row")
	}
	return x, err
}

func (t *table) cellError(row csvtable.Row, column int, why string) error {
	return fmt.Errorf("%s: line %d, column %.80q: %.80q %s", t.path, row.Line, t.header[column], row.Cells[column], why)
}

func cells[T tf.Element](t *table, columns []int, read func(csvtable.Row, int) (T, error)) (*tf.Tensor, error) {
	values := make([]T, 0, len(t.rows)*len(columns))
	for _, row := range t.rows {
		for _, column := range columns {
			value, err := read(row, column)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
	}
	return tf.FromSlice(values), nil
}

// isClassName reports whether a cell is a word, such as "setosa", "2nd" or ">50K".
func isClassName(row csvtable.Row, column int) bool {
	_, notNumber := row.Float(column)
	letter := strings.IndexFunc(row.Cells[column], unicode.IsLetter)
	return letter == 0 || letter > 0 && notNumber != nil
}

// target reads a column of names of classes if every cell holds one, and else of numbers.
func (t *table) target(column int, output target, log io.Writer) (*tf.Tensor, error) {
	var names []string
	for _, row := range t.rows {
		if cell := row.Cells[column]; isClassName(row, column) {
			names = append(names, cell)
		} else if cell == "" {
			return nil, t.cellError(row, column, "is empty; fill it in, or remove the row")
		}
	}
	named, width := len(names) == len(t.rows), output.Shape.Dim(-1)
	if !named && width == 1 {
		return cells(t, []int{column}, t.finiteFloat)
	}
	slices.Sort(names)
	if names = slices.Compact(names); named {
		if err := output.printClasses(names, log); err != nil {
			return nil, err
		}
	}
	ids, err := cells(t, []int{column}, func(row csvtable.Row, column int) (int64, error) {
		if id, _ := slices.BinarySearch(names, row.Cells[column]); named {
			return int64(id), nil
		}
		id, err := row.Int(column)
		if err == nil && (id < 0 || id >= int64(width)) {
			err = t.cellError(row, column, fmt.Sprintf("is no class of the model, which has 0 to %d", width-1))
		}
		return id, err
	})
	if err != nil {
		return nil, err
	}
	return output.encodeClasses(ids), nil
}
