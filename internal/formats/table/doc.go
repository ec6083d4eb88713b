// Package table holds what tables have in common, whatever their file's format: named
// columns, and rows of text cells that can be read as numbers and truth values.
// Package tablefile opens and writes the files.
package table

// Reader reads the rows of a table once. It is not safe for concurrent use.
type Reader interface {
	Header() []string
	Column(name string) (int, error)
	Has(name string) bool
	// Read returns the next row, or io.EOF after the last. Any error is final.
	Read() (Row, error)
}
