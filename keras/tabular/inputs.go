package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A rowEncoder turns rows of one table into a model's inputs. It is safe for concurrent use.
type rowEncoder struct {
	inputs []boundInput
}

type boundInput struct {
	tf.Spec
	columns []boundColumn
}

// A boundColumn is a column of a schema, as one table has it.
type boundColumn struct {
	Column
	index   int // in the table
	missing map[string]bool
	values  classIndex
	order   func() (DateOrder, error) // of its dates, which is looked for only when one needs it
}

// newRowEncoder finds the columns in the table by name. The inputs are the model's.
func newRowEncoder(ctx context.Context, columns []Column, inputs []tf.Spec, t *Table) (*rowEncoder, error) {
	bound, err := bindColumns(ctx, columns, t)
	if err != nil {
		return nil, err
	}
	return encoderOf(bound, inputs)
}

func bindColumns(ctx context.Context, columns []Column, t *Table) (bound []boundColumn, err error) {
	for _, c := range columns {
		index, err := t.source.Column(c.Name)
		if err != nil {
			return nil, err
		}
		bound = append(bound, bindColumn(ctx, c, t, index))
	}
	return bound, nil
}

func bindColumn(ctx context.Context, c Column, t *Table, index int) boundColumn {
	missing := map[string]bool{}
	for _, word := range c.Missing {
		missing[word] = true
	}
	return boundColumn{c, index, missing, newClassIndex(c.Values), sync.OnceValues(func() (DateOrder, error) {
		order, err := t.dateOrder(ctx, index)
		return cmp.Or(order, c.DateOrder), err
	})}
}

func encoderOf(columns []boundColumn, inputs []tf.Spec) (*rowEncoder, error) {
	byInput := map[string][]boundColumn{}
	for _, c := range columns {
		byInput[c.Input] = append(byInput[c.Input], c)
	}
	e := &rowEncoder{}
	for _, spec := range inputs {
		values := 0
		for _, c := range byInput[spec.Name] {
			if values++; c.Kind == Date && spec.DType != tf.String {
				values += dateParts - 1
			}
		}
		if spec.Shape.Rank() < 1 || !spec.Shape[1:].Known() || spec.Shape[1:].Size() != values {
			return nil, invalid("the model's schema has %d values for its input %q, whose shape is %v", values, spec.Name, spec.Shape)
		}
		e.inputs = append(e.inputs, boundInput{spec, byInput[spec.Name]})
	}
	return e, nil
}

// encode returns a tensor for each input, in the model's order. The caller closes them.
func (e *rowEncoder) encode(rows []table.Row) ([]*tf.Tensor, error) {
	tensors := make([]*tf.Tensor, 0, len(e.inputs))
	for _, input := range e.inputs {
		x, err := input.encode(rows)
		if err != nil {
			tensorlist.CloseAll(tensors)
			return nil, err
		}
		tensors = append(tensors, x)
	}
	return tensors, nil
}

func (in boundInput) encode(rows []table.Row) (*tf.Tensor, error) {
	switch {
	case in.DType == tf.String:
		return collect(in, rows, boundColumn.appendString)
	case in.DType == tf.Bool:
		return collect(in, rows, func(c boundColumn, values []bool, row table.Row) ([]bool, error) {
			value, err := row.Bool(c.index)
			return append(values, value), err
		})
	case in.DType.IsInteger():
		return collect(in, rows, func(c boundColumn, values []int64, row table.Row) ([]int64, error) {
			value, err := row.Int(c.index)
			if err == nil && !holds(in.DType, value) {
				err = row.Errorf(c.index, "the model takes %v, which cannot hold %d", in.DType, value)
			}
			return append(values, value), err
		})
	case in.DType == tf.Float32:
		return collect(in, rows, appendFloats[float32])
	}
	return collect(in, rows, appendFloats[float64])
}

func holds(integers tf.DType, value int64) bool {
	bits := 8 * integers.Size()
	if slices.Contains([]tf.DType{tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64}, integers) {
		return value>>min(bits, 63) == 0
	}
	return value>>(bits-1) == 0 || value>>(bits-1) == -1
}

func collect[T tf.Element](in boundInput, rows []table.Row, add func(boundColumn, []T, table.Row) ([]T, error)) (x *tf.Tensor, err error) {
	values := make([]T, 0, len(rows)*in.Shape[1:].Size())
	for _, row := range rows {
		for _, c := range in.columns {
			if values, err = add(c, values, row); err != nil {
				return nil, err
			}
		}
	}
	if x = tf.FromSlice(values, append([]int{len(rows)}, in.Shape[1:]...)...); x.DType() != in.DType {
		defer x.Close()
		cast := x.Cast(in.DType)
		return cast, cast.Err()
	}
	return x, x.Err()
}

// lacks reports whether a row has no number or date in a column that may lack them.
func (c boundColumn) lacks(row table.Row) bool {
	cell := row.Cells[c.index]
	return c.Optional && (isBlank(cell) || c.missing[cell])
}

func (c boundColumn) appendString(values []string, row table.Row) ([]string, error) {
	cell := row.Cells[c.index]
	switch {
	case c.Kind == Date && c.lacks(row), c.Optional && table.IsMissing(cell):
		cell = ""
	case c.Kind == Date:
		d, err := c.date(row)
		return append(values, d.String()), err
	case c.Kind == Category || c.Optional:
		if value, known := c.values.find(cell); known {
			cell = c.Values[value] // The model lists only the likely spellings.
		}
		cell = norm.NFC.String(cell)
	}
	return append(values, cell), nil
}

func appendFloats[T float32 | float64](c boundColumn, values []T, row table.Row) ([]T, error) {
	if c.Kind == Date {
		parts, err := [dateParts]float64{math.NaN(), math.NaN(), math.NaN(), math.NaN()}, error(nil)
		if !c.lacks(row) {
			var d date
			d, err = c.date(row)
			parts = d.parts()
		}
		return append(values, T(parts[0]), T(parts[1]), T(parts[2]), T(parts[3])), err
	}
	if c.lacks(row) {
		return append(values, T(math.NaN())), nil
	}
	x, err := readNumber(row, c.index, c.Unit)
	if c.Optional && math.IsInf(x, 0) {
		err = nil // The model clips it like any other number beyond those of its training.
	}
	return append(values, T(x)), err
}

func (c boundColumn) date(row table.Row) (date, error) {
	cell := row.Cells[c.index]
	r := readDate(cell)
	if !r.isDate() {
		return date{}, row.Errorf(c.index, "%.80q is not a date; write it like 2024-03-31, or leave the cell empty", cell)
	}
	if r.dayFirst == r.monthFirst {
		return r.dayFirst, nil
	}
	order, err := c.order()
	switch shown := r.shows(); {
	case err != nil:
		return date{}, err
	case order == "":
		return date{}, row.Errorf(c.index, "does %q have the day or the month first? No date in the column tells; %w", cell, errGiveDateOrder)
	case shown != "" && shown != order:
		return date{}, row.Errorf(c.index, "%q is no date in a column whose dates are %s; correct it, or write all like 2024-03-31", cell, order)
	case order == MonthFirst:
		return r.monthFirst, nil
	}
	return r.dayFirst, nil
}
