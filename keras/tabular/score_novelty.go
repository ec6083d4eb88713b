package tabular

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// novelties count the categories that a model has not seen. It gives them an answer, but they may be slips.
type novelties []*novelty

type novelty struct {
	column boundColumn
	rows   int
	first  table.Row
}

// categoriesOf returns a column's [Column.Values].
func categoriesOf(column []string) []string {
	const most = 1000
	cells := tally{}
	for _, cell := range column {
		if !table.IsMissing(cell) {
			cells.add(cell, most)
		}
	}
	return classesOf(cells)
}

func (j *job) watchForNovelties() (all novelties) {
	if j.encoder == nil {
		return nil
	}
	for _, input := range j.encoder.inputs {
		for _, c := range input.columns {
			if len(c.Values) > 0 {
				all = append(all, &novelty{column: c})
			}
		}
	}
	return all
}

func (all novelties) watch(rows []table.Row) {
	for _, n := range all {
		for _, row := range rows {
			cell := row.Cells[n.column.index]
			if _, known := n.column.values.find(cell); !known && !table.IsMissing(cell) {
				if n.rows++; n.rows == 1 {
					n.first = row
				}
			}
		}
	}
}

func (all novelties) notes() (notes []string) {
	for _, n := range all {
		if n.rows > 0 {
			notes = append(notes, fmt.Sprintf("Column %.80q has a value that is new to the model in %s, such as %.80q in %s %d",
				n.column.Name, countOf(n.rows, "row"), n.first.Cells[n.column.index], n.first.Unit(), n.first.Line))
		}
	}
	return notes
}
