package csvtable

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

type writer struct {
	csv   *csv.Writer
	cells []string
}

// NewWriter writes the header of a table. A cell that a spreadsheet would run as a formula gets an apostrophe in front.
func NewWriter(w io.Writer, fields []table.Field, separator rune) (table.Writer, error) {
	c := &writer{csv: csv.NewWriter(w)}
	c.csv.Comma = separator
	return c, c.Write(xslices.Map(fields, func(f table.Field) string { return f.Name }))
}

func (w *writer) Write(cells []string) error {
	w.cells = append(w.cells[:0], cells...)
	for i, cell := range cells {
		if isFormula(cell) {
			w.cells[i] = "'" + cell
		}
	}
	return w.csv.Write(w.cells)
}

func (w *writer) Close() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Unguard takes away the apostrophe that a writer puts before what looks like a formula.
func Unguard(cell string) string {
	if rest, guarded := strings.CutPrefix(cell, "'"); guarded && isFormula(rest) && !strings.HasSuffix(rest, "'") {
		return rest
	}
	return cell
}

func isFormula(cell string) bool {
	cell = strings.TrimLeftFunc(cell, unicode.IsSpace)
	switch first, _ := utf8.DecodeRuneInString(cell); first {
	case '=', '@', '＝', '＠':
		return true
	case '+', '-', '＋', '－':
		// What a spreadsheet reads as a number, or leaves alone, needs no guard.
		number, unit := table.SplitUnit(cell)
		return cell != "-" && !strings.EqualFold(cell[1:], "inf") && (!table.IsNumber(number) || strings.ContainsFunc(unit, unicode.IsLetter))
	}
	return false
}
