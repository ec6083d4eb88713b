// Package csvtable streams the rows of a CSV file as people save it. What it
// cannot read for certain is an error that names the file, the line and the fix.
//
// # Layout
//
// The text is UTF-8, or UTF-16 with a byte order mark; lines end in LF, CRLF or
// CR. The separator and the header's line are found from the first 200 rows,
// within the first 256 KiB or four lines; [Options] can set both.
//
//   - The separator is the one that a first line such as "sep=;" gives, or else
//     whichever of tab, semicolon, comma and pipe divides the most rows.
//   - Rows above the header that are narrower than the table are a title. A
//     table of one column, or with no header, is taken to have no title.
//   - A header of numbers alone, other than 0, 1, 2..., is refused as a likely
//     row of data. So is a repeat of the header further down.
//   - Rows with no text are skipped, unless [Options] keep them. Empty columns at the
//     right are dropped, and so is space around a cell's text, quoted or not.
//   - A quote within a cell that does not start with one is part of its text.
//   - A short row is filled with empty cells. A long one is an error.
//   - A row of totals or notes below the table is data like any other.
//
// # Numbers
//
// Points and commas are both read as decimal marks, and thousands may be grouped
// by the other mark, a space or an apostrophe. A negative number may be in brackets, or end in its sign.
// A value like 1.234 or 1,234 has two readings. It takes the mark that the other numbers
// of its column show in the first rows. Failing that, it is a fraction if its mark is the
// only one that the other columns show. Where the separator is a comma, as it is by default
// for one column, and those rows have no decimal comma, 1.234 is a fraction, and 1,234 is
// whole if another column shows a point. Any other case is an error, as is a later number
// that contradicts its column's mark.
//
// # Limits
//
// A row has at most 4 MiB, counting blank lines before it, and 65,536 columns.
package csvtable

import "github.com/tfgopher/tfgopher/internal/formats/table"

const (
	maxRowBytes = table.MaxRowBytes
	maxColumns  = table.MaxColumns
	sampleBytes = 256 << 10
	sampleRows  = 200
)

// Options overrides what is otherwise found from the file.
type Options struct {
	Separator rune // Between cells.
	Decimal   rune // The decimal mark, '.' or ','.
	NoHeader  bool // All rows are data, and the columns are called "0", "1" and so on.
	FirstLine int  // Where the table starts, header included, counting from 1.
	// KeepEmptyRows makes a row of empty cells out of a line of separators alone,
	// and out of a blank line above a row in a table of one column.
	KeepEmptyRows bool
	// KeepRepeatedHeaders makes a row of data out of a repeat of the header, for a caller that handles it.
	KeepRepeatedHeaders bool
}
