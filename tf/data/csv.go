package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/csvtable"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/tf"
)

// CSVOptions override what [FromCSV] otherwise finds from the file.
type CSVOptions struct {
	_ compat.Growable

	Separator rune // Between cells.
	Decimal   rune // The decimal mark, '.' or ','.
	NoHeader  bool // All rows are data, and the columns are called "0", "1" and so on.
	FirstLine int  // Where the table starts, header included, counting from 1.
	// EmptyRows says what a row with no text in any cell is. By default it is skipped,
	// unless the columns' defaults could fill it: then it is an error that asks for this option.
	EmptyRows EmptyRows
}

// EmptyRows says how to read a row such as ",,". A spreadsheet writes one for a gap
// in the sheet, and other programs for a record whose values are all missing.
type EmptyRows int

// The ways to read an empty row.
const (
	SkipEmptyRows EmptyRows = iota + 1 // It is a gap.
	KeepEmptyRows                      // It is a record, and each column takes its Default.
)

// Column says how to make one tensor from a row of a CSV file. If the header has
// no exact match for a name, then case, spaces and underscores are ignored.
type Column struct {
	Name  string   // One column, which gives a scalar; or else
	Names []string // several, which give a vector.
	// DType is Float32, which is the default, Float64, Int32, Int64, Bool or String.
	DType tf.DType
	// Classes, if set, are the texts that a cell may hold, and the tensor has their
	// positions, by default as Int32. [CSVClasses] finds them.
	Classes []string
	// Default is the scalar for an empty cell. With none, only a string may be empty.
	Default tf.Operand
}

// FromCSV reads a table, which may be compressed with gzip, with one element for each row and a tensor for each
// [Column]. It finds the separator, the decimal mark and the header's line from
// the first rows. What it cannot read for certain is an error that
// names the line and the fix.
func FromCSV(path string, columns []Column, o CSVOptions) *Dataset {
	if err := checkFile(path, csvtable.Format); err != nil {
		return failed(err)
	}
	if o.EmptyRows < 0 || o.EmptyRows > KeepEmptyRows {
		return invalid("EmptyRows must be SkipEmptyRows, KeepEmptyRows or zero, but is %d", o.EmptyRows)
	}
	if o.EmptyRows == 0 && !fillEmptyRow(columns) {
		o.EmptyRows = SkipEmptyRows
	}
	readers, err := newColumnReaders(path, columns)
	if err != nil {
		return failed(err)
	}
	return &Dataset{length: tf.Unknown, stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		file, err := os.Open(path)
		if err != nil {
			return filecheck.ExplainPath(path, csvtable.Format, err)
		}
		defer file.Close()
		text, err := csvtable.Unpack(file)
		if err != nil {
			return filecheck.ExplainPath(path, filecheck.Gzip, err)
		}
		rows, err := csvtable.NewReader(path, text, csvtable.Options{
			Separator: o.Separator, Decimal: o.Decimal, NoHeader: o.NoHeader, FirstLine: o.FirstLine,
			KeepEmptyRows: o.EmptyRows != SkipEmptyRows,
		})
		if err != nil {
			return err
		}
		l, err := newRowLoader(path, rows, readers)
		if err != nil {
			return err
		}
		for {
			row, err := rows.Read()
			if err == io.EOF {
				return nil
			}
			if err == nil && o.EmptyRows == 0 && row.Empty() {
				return tf.Errorf(tf.InvalidArgument, "%s: line %d: the row is empty, and could be a gap or a record of defaults; "+
					"remove it, or set CSVOptions.EmptyRows to SkipEmptyRows or KeepEmptyRows", path, row.Line)
			}
			if err == nil {
				err = emit(element{loader: l, item: row, origin: origin{file: path, unit: "line", number: row.Line}})
			}
			if err != nil {
				return err
			}
		}
	}}
}

func init() {
	table.NewDataset = func(path string, source table.Source, columns any) any {
		return fromSource(path, source, columns.([]Column)) //nolint:forcetypeassert // It has one caller.
	}
}

// fromSource is [FromCSV] for an open table of any format.
func fromSource(path string, source table.Source, columns []Column) *Dataset {
	readers, err := newColumnReaders(path, columns)
	if err != nil {
		return failed(err)
	}
	l, err := newRowLoader(path, source, readers)
	if err != nil {
		return failed(err)
	}
	return &Dataset{length: tf.Unknown, stream: func(ctx context.Context, _ uint64, emit func(element) error) error {
		for row, err := range source.Rows(ctx) {
			if err == nil {
				err = emit(element{loader: l, item: row, origin: origin{file: path, unit: row.Unit(), number: row.Line}})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

func newColumnReaders(path string, columns []Column) ([]columnReader, error) {
	readers := make([]columnReader, len(columns))
	for i, c := range columns {
		var err error
		c.Names, c.Classes = slices.Clone(c.Names), slices.Clone(c.Classes)
		if readers[i], err = newColumnReader(c); err != nil {
			return nil, fmt.Errorf("%s: column %d of those asked for: %w", path, i, err)
		}
	}
	return readers, nil
}

type columnFinder interface {
	Header() []string
	Column(name string) (int, error)
}

// fillEmptyRow reports whether the columns expect missing values, and can all do without one.
func fillEmptyRow(columns []Column) bool {
	return slices.ContainsFunc(columns, func(c Column) bool { return c.Default != nil }) &&
		!slices.ContainsFunc(columns, func(c Column) bool { return c.Default == nil && c.DType != tf.String })
}

func newRowLoader(path string, header columnFinder, readers []columnReader) (*loader, error) {
	if len(readers) == 0 {
		return nil, tf.Errorf(tf.InvalidArgument, "%s: no column was asked for; the file has %.2000s", path, fmt.Sprintf("%q", header.Header()))
	}
	indices := make([][]int, len(readers))
	for i, r := range readers {
		for _, name := range r.names {
			index, err := header.Column(name)
			if err != nil {
				return nil, err
			}
			indices[i] = append(indices[i], index)
		}
	}
	return newLoader(func(_ context.Context, rows []table.Row, batch bool) ([]*tf.Tensor, error) {
		tensors := make([]*tf.Tensor, len(readers))
		for i, r := range readers {
			shape := r.shape
			if batch {
				shape = append([]int{len(rows)}, shape...)
			}
			tensors[i] = r.read(rows, indices[i], shape)
		}
		return owned(tensors)
	}), nil
}

type columnReader struct {
	names []string
	shape []int // of one row's tensor
	read  func(rows []table.Row, indices, shape []int) *tf.Tensor
}

func newColumnReader(c Column) (columnReader, error) {
	if (c.Name == "") == (len(c.Names) == 0) {
		return columnReader{}, tf.Errorf(tf.InvalidArgument, "a Column needs either Name or Names")
	}
	if c.Classes != nil {
		return classReader(c)
	}
	switch c.DType = cmp.Or(c.DType, tf.Float32); c.DType {
	case tf.Float32:
		return typedReader(c, func(row table.Row, i int) (float32, error) {
			v, err := row.Float(i)
			if math.IsInf(float64(float32(v)), 0) && !math.IsInf(v, 0) {
				return 0, errRange
			}
			return float32(v), err
		})
	case tf.Int32:
		return typedReader(c, func(row table.Row, i int) (int32, error) {
			v, err := row.Int(i)
			if v != int64(int32(v)) {
				return 0, errRange
			}
			return int32(v), err
		})
	case tf.Float64:
		return typedReader(c, table.Row.Float)
	case tf.Int64:
		return typedReader(c, table.Row.Int)
	case tf.Bool:
		return typedReader(c, table.Row.Bool)
	case tf.String:
		return typedReader(c, func(row table.Row, i int) (string, error) { return row.Cells[i], nil })
	}
	return columnReader{}, tf.Errorf(tf.InvalidArgument, "the dtype is %v, but a cell is read as float32, float64, int32, int64, bool or string", c.DType)
}

var errRange = errors.New("out of range")

func typedReader[T tf.Element](c Column, parse func(row table.Row, index int) (T, error)) (columnReader, error) {
	r := columnReader{names: c.Names, shape: []int{len(c.Names)}}
	if c.Name != "" {
		r = columnReader{names: []string{c.Name}}
	}
	var fallback T
	if c.Default != nil {
		constant := fillValue(c.Default, c.DType)
		defer constant.Close()
		var err error
		if fallback, err = tf.Value[T](constant); err != nil {
			return r, fmt.Errorf("its Default: %w", err)
		}
	}
	r.read = func(rows []table.Row, indices, shape []int) *tf.Tensor {
		values := make([]T, 0, len(rows)*len(indices))
		for _, row := range rows {
			for n, index := range indices {
				if c.Default != nil && row.Cells[index] == "" {
					values = append(values, fallback)
					continue
				}
				value, err := parse(row, index)
				if err == errRange {
					return tf.Failed(fmt.Errorf("column %.80q: %.80q does not fit in %v; ask for 64 bits", r.names[n], row.Cells[index], c.DType))
				}
				if err == errNoClass {
					return tf.Failed(fmt.Errorf("column %.80q: %.80q is not among the classes %.2000s", r.names[n], row.Cells[index], fmt.Sprintf("%q", c.Classes)))
				}
				if err != nil {
					return tf.Failed(locatedError{err})
				}
				values = append(values, value)
			}
		}
		return fromValues(values, shape)
	}
	return r, nil
}

// fromValues is tf.FromSlice, except that an empty shape gives a scalar.
func fromValues[T tf.Element](values []T, shape []int) *tf.Tensor {
	if len(shape) == 0 {
		return tf.Scalar(values[0])
	}
	return tf.FromSlice(values, shape...)
}
