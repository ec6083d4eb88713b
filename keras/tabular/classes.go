package tabular

import (
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// A classIndex finds a label's classes by their spellings.
type classIndex struct {
	classes      []string
	exact, loose map[string]int
	truth        map[bool]int // if the classes are truth values
}

func newClassIndex(classes []string) classIndex {
	index := classIndex{classes, map[string]int{}, map[string]int{}, map[bool]int{}}
	for i, class := range slices.Backward(classes) {
		index.exact[norm.NFC.String(class)], index.loose[categoryKey(class)] = i, i
		if value, ok := truthOf(class); ok {
			index.truth[value] = i
		}
	}
	if len(classes) != 2 || len(index.truth) != 2 {
		index.truth = nil
	}
	return index
}

// find returns the place of the class that a cell or a folder's name spells.
func (c classIndex) find(name string) (int, bool) {
	if i, ok := c.exact[name]; ok || len(c.classes) == 0 {
		return i, ok
	}
	if i, ok := c.exact[norm.NFC.String(name)]; ok {
		return i, true
	}
	if value, ok := truthOf(name); ok && c.truth != nil {
		return c.truth[value], true
	}
	i, ok := c.loose[categoryKey(name)]
	return i, ok
}

// A labelReader reads a label's values from a table's rows.
type labelReader struct {
	Label
	classIndex
	column int
}

// newLabelReader reads the label from the column called name.
func newLabelReader(label Label, t *Table, name string) (labelReader, error) {
	column, err := t.source.Column(name)
	return labelReader{label, newClassIndex(label.Classes), column}, err
}

// read returns a row's number, or the place of its class. Known is false if the cell has no value.
func (r labelReader) read(row table.Row) (value float64, known bool, err error) {
	cell := row.Cells[r.column]
	if r.Task == Regression {
		if isBlank(cell) || slices.Contains(r.Missing, cell) {
			return 0, false, nil
		}
		value, err = readNumber(row, r.column, r.Unit)
		return value, err == nil, err
	}
	class, ok := r.find(cell)
	if !ok && !table.IsMissing(cell) {
		err = row.Errorf(r.column, "%w", r.unknown(cell))
	}
	return float64(class), ok, err
}

// unknown is the error for a class that the model lacks.
func (c classIndex) unknown(name string) error {
	return cured(errAddClasses, "%.80q is a new class: the model has %d, %s; correct or remove it, or train a new model on data that has all classes",
		name, len(c.classes), someOf(c.classes))
}

func (c classIndex) checkDistinct() error {
	if len(c.exact) < len(c.classes) || len(c.classes) == 0 {
		return invalid("want classes that differ, got %s", someOf(c.classes))
	}
	return nil
}
