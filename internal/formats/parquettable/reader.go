// Package parquettable reads and writes Parquet files as tables of text cells.
//
// Each leaf of the schema is a column, so the members of a struct are columns such as "address.city".
// A list is a cell that holds its values as a JSON array. Bytes that are not UTF-8 are given in base64.
package parquettable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Detect reports whether a file that starts with head is a Parquet file.
func Detect(head []byte) bool {
	// A CSV header might start with the same letters, but holds no control character. Encrypted files start with PARE.
	isBinary := func(b byte) bool { return b < ' ' && b != '\t' && b != '\r' && b != '\n' }
	return (bytes.HasPrefix(head, []byte("PAR1")) || bytes.HasPrefix(head, []byte("PARE"))) && slices.ContainsFunc(head, isBinary)
}

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	name    string
	file    *parquet.File
	leaves  []leaf
	columns *table.Columns
}

type leaf struct {
	table.Field
	spelling
	listLevel int // The definition level from which a value is in a list; zero outside of lists.
}

// Open reads the schema, and checks the sizes that the file claims. The name is for errors,
// and a decimal mark other than zero holds for numbers within strings.
func Open(name string, r io.ReaderAt, size int64, decimal rune) (f *File, err error) {
	defer explain(name, &err)
	file, err := parquet.OpenFile(r, size, &parquet.FileConfig{SkipPageIndex: true, SkipBloomFilters: true, CompressionCodecs: boundedCodecs})
	if err != nil {
		return nil, err
	}
	f = &File{name: name, file: file}
	if n := len(file.Schema().Columns()); n == 0 || n > table.MaxColumns {
		return nil, fmt.Errorf("it has %d columns, and the limit is 1 to %d", n, table.MaxColumns)
	}
	for _, column := range file.Root().Columns() {
		f.addLeaves(column, column.Name(), 0)
	}
	fields := xslices.Map(f.leaves, func(l leaf) table.Field { return l.Field })
	f.columns = table.NewTypedColumns(table.Origin{File: name, Unit: "row"}, fields, decimal)
	return f, checkPages(file)
}

// explain also catches the panics of parquet-go on a damaged file.
func explain(name string, err *error) {
	if failure := recover(); failure != nil {
		*err = fmt.Errorf("the file is damaged: %v", failure)
	}
	if *err != nil {
		*err = fmt.Errorf("%s: cannot be read as a Parquet file: %v", name, *err) //nolint:errorlint // It must not pass for the end of the rows.
	}
}

func (f *File) addLeaves(c *parquet.Column, name string, listLevel int) {
	if c.Repeated() {
		listLevel = c.MaxDefinitionLevel()
	}
	if c.Leaf() {
		l := leaf{spelling: spellingOf(c.Type()), listLevel: listLevel}
		if l.Field = (table.Field{Name: strings.TrimSpace(name), Type: l.kind}); listLevel > 0 {
			l.Type = table.List
		}
		f.leaves = append(f.leaves, l)
	}
	for _, child := range c.Columns() {
		// The levels that only make up a list have no names of the user's.
		if len(c.Columns()) == 1 && (child.Repeated() || c.Repeated()) {
			f.addLeaves(child, name, listLevel)
		} else {
			f.addLeaves(child, name+"."+child.Name(), listLevel)
		}
	}
}

// Reader reads the rows of a file once.
type Reader struct {
	*table.Columns
	file   *File
	groups []parquet.RowGroup // Those that are not begun.
	rows   parquet.Rows
	left   int64 // In the group of rows.
	buffer []parquet.Row
	ready  []parquet.Row
	count  int
	text   []byte
	ends   []int // Of the cells in text.
	err    error
}

// NewReader starts at the first row.
func (f *File) NewReader() *Reader {
	const rowsAtOnce = 64
	return &Reader{Columns: f.columns, file: f, groups: f.file.RowGroups(), buffer: make([]parquet.Row, rowsAtOnce), ends: make([]int, len(f.leaves))}
}

// Fraction returns which part of the rows has been read.
func (r *Reader) Fraction() float64 {
	return min(1, float64(r.count)/float64(max(1, r.file.file.NumRows())))
}

// Read returns the next row, or io.EOF after the last. Any error is final.
func (r *Reader) Read() (table.Row, error) {
	var cells []string
	if r.err == nil {
		if cells, r.err = r.next(); r.err == nil && cells == nil {
			r.err = io.EOF
		}
	}
	if r.err != nil {
		return table.Row{}, r.err
	}
	return r.Row(r.count, cells), nil
}

func (r *Reader) next() (cells []string, err error) {
	defer explain(r.file.name, &err)
	for r.left == 0 && len(r.ready) == 0 {
		if r.rows != nil {
			_ = r.rows.Close() // It only returns buffers.
		}
		if len(r.groups) == 0 {
			return nil, nil
		}
		r.rows, r.left, r.groups = r.groups[0].Rows(), r.groups[0].NumRows(), r.groups[1:]
	}
	if len(r.ready) == 0 {
		n, err := r.rows.ReadRows(r.buffer[:min(int64(len(r.buffer)), r.left)])
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if n == 0 {
			return nil, fmt.Errorf("the file is damaged: the rows end after %d, too early", r.count)
		}
		r.ready, r.left = r.buffer[:n], r.left-int64(n)
	}
	row := r.ready[0]
	r.ready, r.count = r.ready[1:], r.count+1
	return r.cells(row)
}

// cells makes one string, of which all cells are parts.
func (r *Reader) cells(row parquet.Row) ([]string, error) {
	r.text = r.text[:0]
	for i, l := range r.file.leaves {
		n := slices.IndexFunc(row, func(v parquet.Value) bool { return v.Column() != i })
		if n < 0 {
			n = len(row)
		}
		switch values := row[:n]; {
		case n == 0:
			return nil, fmt.Errorf("the file is damaged: column %.80q ends before row %d", l.Name, r.count)
		case l.listLevel > 0:
			r.text = l.appendList(r.text, values)
		case !values[0].IsNull():
			r.text = l.appendValue(r.text, values[0])
		}
		if row, r.ends[i] = row[n:], len(r.text); len(r.text) > table.MaxRowBytes {
			return nil, fmt.Errorf("row %d is longer than the limit of %d bytes", r.count, table.MaxRowBytes)
		}
	}
	text, cells, start := string(r.text), make([]string, len(r.ends)), 0
	for i, end := range r.ends {
		cells[i], start = strings.TrimSpace(text[start:end]), end
	}
	return cells, nil
}

func (l leaf) appendList(text []byte, values []parquet.Value) []byte {
	if len(values) == 1 && values[0].DefinitionLevel() < l.listLevel-1 {
		return text // The list itself is null.
	}
	text = append(text, '[')
	for _, v := range values {
		if v.DefinitionLevel() < l.listLevel || len(text) > table.MaxRowBytes {
			continue
		}
		item := []byte("null")
		if !v.IsNull() {
			item = l.appendValue(nil, v)
			if bare := l.kind == table.Integer || l.kind == table.Number || l.kind == table.Bool; !bare || !json.Valid(item) {
				item, _ = json.Marshal(string(item))
			}
		}
		text = append(append(text, item...), ',')
	}
	return append(bytes.TrimSuffix(text, []byte(",")), ']')
}
