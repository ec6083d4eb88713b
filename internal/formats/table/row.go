package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Row is a row of data. It stays valid after later reads. Its methods take the
// index of a column, as [Columns.Column] returns it.
type Row struct {
	Line  int      // Where the row starts in the file, counting from 1.
	Cells []string // One for each column of the header.
	of    *Columns
}

// Empty reports whether no cell has any text.
func (r Row) Empty() bool {
	return !slices.ContainsFunc(r.Cells, func(cell string) bool { return cell != "" })
}

// Float returns a cell as a number, which may be NaN or an infinity by name.
func (r Row) Float(column int) (float64, error) { return parseCell(r, column, Notation.float) }

// Quantity is [Row.Float] for a cell that may have a currency or a unit, such as "$1,200" or "12.5 kg".
// The number is as written: "5%" is 5. The caller checks that a column keeps to one unit.
func (r Row) Quantity(column int) (value float64, unit string, err error) {
	value, err = parseCell(r, column, func(n Notation, text string) (float64, error) {
		text, unit = SplitUnit(text)
		return n.float(text)
	})
	return value, unit, err
}

// Int returns a cell as a whole number. It accepts 3.0 but not 3.5.
func (r Row) Int(column int) (int64, error) { return parseCell(r, column, Notation.int) }

// Bool returns a cell that is true, false, yes, no, t, f, y, n, 1 or 0, in any case.
func (r Row) Bool(column int) (bool, error) {
	return parseCell(r, column, func(_ Notation, text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "t", "y", "1":
			return true, nil
		case "false", "no", "f", "n", "0":
			return false, nil
		}
		return false, errors.New("is not a truth value; write true or false, yes or no, or 1 or 0")
	})
}

func parseCell[T any](r Row, column int, parse func(Notation, string) (T, error)) (value T, err error) {
	if column < 0 || column >= len(r.Cells) {
		return value, fmt.Errorf("there is no column %d in a row of %d", column, len(r.Cells))
	}
	text := r.Cells[column]
	if text == "" {
		err = errors.New("the cell is empty; fill it in, or remove the row")
	} else if value, err = parse(r.of.notations[column], text); err != nil {
		err = fmt.Errorf("%.80q %w", text, err)
	}
	if err != nil {
		return value, r.Errorf(column, "%w", err)
	}
	return value, nil
}

// Errorf returns an error about a cell, which names its file, line and column.
func (r Row) Errorf(column int, format string, args ...any) error {
	return fmt.Errorf("%s, column %.80q: %w", r.Place(), r.of.header[column], fmt.Errorf(format, args...))
}

// Unit returns what Line counts: "line" or "row".
func (r Row) Unit() string { return r.of.origin.Unit }

// Place names the row for an error, as in "sales.csv: line 7".
func (r Row) Place() string {
	return fmt.Sprintf("%s: %s %d", r.of.origin.File, r.of.origin.Unit, r.Line)
}

// IsNumber reports whether a cell is written as a number, with either decimal mark. It is much
// cheaper than a failing [Row.Float], which may still find that the mark is in doubt.
func (r Row) IsNumber(column int) bool { return IsNumber(r.Cells[column]) }
