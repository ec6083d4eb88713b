package tabular

import (
	"context"
	"iter"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/formats/tablefile"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// ReadOptions override what [OpenTable] otherwise finds from a CSV file.
type ReadOptions struct {
	_ compat.Growable

	Separator rune // Between cells.
	Decimal   rune // The decimal mark, '.' or ','.
	NoHeader  bool // All rows are data, and the columns are called "0", "1" and so on.
	FirstLine int  // Where the table starts, header included, counting from 1.
	// Encoding names that of a text which is not UTF-8 and has no byte order mark, such as "windows-1252".
	Encoding string

	// DateOrder says how to read a date such as 03/04/2024, in a file of any format. By default the
	// other dates of its column tell, or else those that the model was trained on; failing that, it is an error.
	DateOrder DateOrder
}

// A Table is an open file of rows. They stay in the file, so it may be larger than memory,
// and it can be read any number of times, also at once.
type Table struct {
	_ compat.Growable

	source     *tablefile.Source
	givenOrder DateOrder
}

// OpenTable opens a CSV, JSON Lines or Parquet file, whichever its content shows it to be.
// The first two may be compressed with gzip. What cannot be read for certain is an error
// that names the line and the fix.
func OpenTable(ctx context.Context, path string, o ReadOptions) (*Table, error) {
	if !o.DateOrder.valid() {
		return nil, invalid("the date order must be %s or %s, got %.40q", DayFirst, MonthFirst, o.DateOrder)
	}
	source, err := tablefile.Open(ctx, path, tablefile.Options{
		Separator: o.Separator, Decimal: o.Decimal, NoHeader: o.NoHeader, FirstLine: o.FirstLine, Encoding: o.Encoding,
	})
	if err != nil {
		return nil, err
	}
	return &Table{source: source, givenOrder: o.DateOrder}, nil
}

func (t *Table) unmade() error {
	if t == nil || t.source == nil {
		return invalid("the table is nil, or was not made by OpenTable")
	}
	return nil
}

// Header returns the names of the columns.
func (t *Table) Header() []string {
	if t.unmade() != nil {
		return nil
	}
	return t.source.Header()
}

// Rows yields the cells of each row, as text in the order of the header. A missing value is empty.
// An error is the last thing that it yields.
func (t *Table) Rows(ctx context.Context) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		if err := t.unmade(); err != nil {
			yield(nil, err)
			return
		}
		for row, err := range t.source.Rows(ctx) {
			if !yield(row.Cells, err) {
				return
			}
		}
	}
}

// Dataset is [data.FromCSV] for a table of any format, with an element for each row and a tensor
// for each of the columns. The table must stay open while it is read.
func (t *Table) Dataset(columns []data.Column) *data.Dataset {
	if err := t.unmade(); err != nil {
		return data.FromTensors(tf.Failed(err))
	}
	return table.NewDataset(t.source.Path(), t.source, columns).(*data.Dataset) //nolint:forcetypeassert // Package data makes it.
}

// Notes says which lines of a CSV file have been left out so far, and why: a row of units below
// the header, a repeat of the header, a comment, or totals and remarks at the end.
func (t *Table) Notes() []string {
	if t.unmade() != nil {
		return nil
	}
	return t.source.Notes()
}

// Close closes the file.
func (t *Table) Close() error {
	if err := t.unmade(); err != nil {
		return err
	}
	return t.source.Close()
}
