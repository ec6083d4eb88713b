// Package table holds what tables have in common, whatever their file's format: named
// columns, and rows of text cells that can be read as numbers and truth values.
// Package tablefile opens and writes the files.
package table

// The limits of a table in any format.
const (
	MaxRowBytes = 4 << 20
	MaxColumns  = 1 << 16
)

// Reader reads the rows of a table once. It is not safe for concurrent use.
type Reader interface {
	Header() []string
	Fields() []Field
	Column(name string) (int, error)
	Has(name string) bool
	// Read returns the next row, or io.EOF after the last. Any error is final.
	Read() (Row, error)
}

// Writer writes the rows of a table.
type Writer interface {
	// Write adds a row, with a cell for each field. An empty cell is a missing value.
	Write(cells []string) error
	// Close ends the table, and leaves the underlying writer open.
	Close() error
}

// A Field is a column's name, and the type that its file gives it.
type Field struct {
	Name string
	Type Type
}

// Type says what a column's cells stand for, so that they keep their type from one file to the next.
type Type int

// The types, and how their cells are spelled.
const (
	Text      Type = iota // All that a CSV file has.
	Integer               // -12, within an int64
	Number                // -12.5, 1e-7, NaN
	Bool                  // true, false
	Date                  // 2024-01-31
	LocalTime             // 2024-01-31T15:04:05.25
	UTCTime               // 2024-01-31T15:04:05.25Z
	List                  // A JSON array.
	Vector                // A JSON array of float32 numbers.
)

// LocalTimeLayout is the layout of a [LocalTime], for package time.
const LocalTimeLayout = "2006-01-02T15:04:05.999999999"
