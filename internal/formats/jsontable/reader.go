// Package jsontable reads and writes tables as JSON Lines, with an object for each row.
//
// It also reads one array of objects, and objects that are spread over lines. The columns are
// all the keys of the file, in the order in which they first come. A missing key and null are
// an empty cell. The members of a nested object are columns such as "address.city", and an
// array is a cell that holds its JSON. NaN and Infinity, which Python writes, are numbers.
package jsontable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

var start = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`)

// Detect reports whether a text that starts with head is a table in JSON.
func Detect(head []byte) bool { return start.Match(head) }

// Layout is what a first pass learns of a file. It is safe for concurrent use.
type Layout struct {
	name    string
	columns *table.Columns
	byKey   map[string]int
	width   int
}

// Scan reads the whole of r to find its columns. The name is for errors, and
// a decimal mark other than zero holds for numbers within strings.
func Scan(ctx context.Context, name string, r io.Reader, decimal rune) (*Layout, error) {
	var fields []table.Field
	byKey, nested := map[string]int{}, map[string]bool{}
	for objects := newObjectReader(name, r); ; {
		err := objects.next(func(key []byte, v value) error {
			if v.kind == object {
				nested[string(key)] = true
			}
			i, known := byKey[string(key)]
			if !known {
				if i = len(fields); i == table.MaxColumns {
					return fmt.Errorf("the file has more keys than the limit of %d columns", table.MaxColumns)
				}
				byKey[string(key)], fields = i, append(fields, table.Field{Name: string(key), Type: null})
			}
			fields[i].Type = commonType(fields[i].Type, v.kind)
			return nil
		})
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	// A nested object is no column itself, even where it is null.
	fields = slices.DeleteFunc(fields, func(f table.Field) bool { return f.Type == null && nested[f.Name] })
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s: it has no rows", name)
	}
	clear(byKey)
	for i, f := range fields {
		byKey[f.Name], fields[i].Name = i, strings.TrimSpace(f.Name)
		if f.Type == null {
			fields[i].Type = table.Text
		}
	}
	return &Layout{name, table.NewTypedColumns(table.Origin{File: name, Unit: "line"}, fields, decimal), byKey, len(fields)}, nil
}

func commonType(a, b table.Type) table.Type {
	switch {
	case a == b || b == null || b == object:
		return a
	case a == null:
		return b
	case min(a, b) == table.Integer && max(a, b) == table.Number:
		return table.Number
	}
	return table.Text
}

type reader struct {
	*table.Columns
	layout  *Layout
	objects *objectReader
	setIn   []int // For each column, the last row that had it.
	rows    int
	err     error
}

// NewReader reads the rows of the file that was scanned.
func (l *Layout) NewReader(r io.Reader) table.Reader {
	return &reader{Columns: l.columns, layout: l, objects: newObjectReader(l.name, r), setIn: make([]int, l.width)}
}

func (r *reader) Read() (table.Row, error) {
	if r.err != nil {
		return table.Row{}, r.err
	}
	r.rows++
	cells := make([]string, r.layout.width)
	r.err = r.objects.next(func(key []byte, v value) error {
		i, known := r.layout.byKey[string(key)]
		switch {
		case v.kind == object || v.kind == null:
		case !known:
			return errors.New("the file has changed since it was opened")
		case r.setIn[i] == r.rows:
			return fmt.Errorf("the key %.80q comes twice; remove one", key)
		default:
			cells[i], r.setIn[i] = strings.TrimSpace(string(v.text)), r.rows
		}
		return nil
	})
	if r.err != nil {
		return table.Row{}, r.err
	}
	return r.Row(r.objects.line, cells), nil
}
