package csvtable

import (
	"errors"
	"fmt"
	"strings"
)

// Row is a row of data. It stays valid after later reads. Its methods take the
// index of a column, as [Reader.Column] returns it.
type Row struct {
	Line  int      // Where the row starts in the file, counting from 1.
	Cells []string // One for each column of the header.
	table *table
}

// Empty reports whether no cell has any text.
func (r Row) Empty() bool { return len(trimEmpty(r.Cells)) == 0 }

// Float returns a cell as a number, which may be NaN or an infinity by name.
func (r Row) Float(column int) (float64, error) { return parseCell(r, column, notation.float) }

// Int returns a cell as a whole number. It accepts 3.0 but not 3.5.
func (r Row) Int(column int) (int64, error) { return parseCell(r, column, notation.int) }

// Bool returns a cell that is true, false, yes, no, t, f, y, n, 1 or 0, in any case.
func (r Row) Bool(column int) (bool, error) {
	return parseCell(r, column, func(_ notation, text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "t", "y", "1":
			return true, nil
		case "false", "no", "f", "n", "0":
			return false, nil
		}
		return false, errors.New("is not a truth value; write true or false, yes or no, or 1 or 0")
	})
}

func parseCell[T any](r Row, column int, parse func(notation, string) (T, error)) (value T, err error) {
	if column < 0 || column >= len(r.Cells) {
		return value, fmt.Errorf("there is no column %d in a row of %d", column, len(r.Cells))
	}
	text := r.Cells[column]
	if text == "" {
		err = errors.New("the cell is empty; fill it in, or remove the row")
	} else if value, err = parse(r.table.notations[column], text); err != nil {
		err = fmt.Errorf("%.80q %w", text, err)
	}
	if err != nil {
		return value, fmt.Errorf("%s: line %d, column %.80q: %w", r.table.name, r.Line, r.table.header[column], err)
	}
	return value, nil
}
