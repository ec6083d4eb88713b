package tabular

import (
	"context"
	"iter"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/formats/tablefile"
)

// ReadOptions override what [OpenTable] otherwise finds from a CSV file.
type ReadOptions struct {
	_ compat.Growable

	Separator rune // Between cells.
	Decimal   rune // The decimal mark, '.' or ','.
	NoHeader  bool // All rows are data, and the columns are called "0", "1" and so on.
	FirstLine int  // Where the table starts, header included, counting from 1.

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
		Separator: o.Separator, Decimal: o.Decimal, NoHeader: o.NoHeader, FirstLine: o.FirstLine,
	})
	if err != nil {
		return nil, err
	}
	return &Table{source: source, givenOrder: o.DateOrder}, nil
}

// Header returns the names of the columns.
func (t *Table) Header() []string { return t.source.Header() }

// Rows yields the cells of each row, as text in the order of the header. A missing value is empty.
// An error is the last thing that it yields.
func (t *Table) Rows(ctx context.Context) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for row, err := range t.source.Rows(ctx) {
			if !yield(row.Cells, err) {
				return
			}
		}
	}
}

// Close closes the file.
func (t *Table) Close() error { return t.source.Close() }
