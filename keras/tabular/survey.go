package tabular

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

const (
	// The sample has at most so many rows and cells.
	sampleRows, sampleCells = 100_000, 2_000_000
	// maxStrays is how many different words a column of numbers or dates may hold.
	maxStrays = 1000
	// maxClasses is how many classes a label may have.
	maxClasses = 10_000
)

// A tally counts the cells of each spelling.
type tally map[string]int

// add counts a cell, unless that would make more than limit spellings. The tally is then nil for good.
func (t *tally) add(cell string, limit int) {
	switch count := (*t)[cell]; {
	case *t == nil:
	case count == 0 && len(*t) == limit:
		*t = nil
	case count == 0:
		(*t)[strings.Clone(cell)] = 1
	default:
		(*t)[cell]++
	}
}

func (t tally) total() (sum int) {
	for _, count := range t {
		sum += count
	}
	return sum
}

// commonestFirst returns the spellings, in an order that does not depend on that of the rows.
func (t tally) commonestFirst() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], strings.Compare(a, b)) })
}

// A survey is what one pass over a table shows of the rows that have a label.
type survey struct {
	rows, unlabelled int
	sample           []table.Row // drawn evenly from all of them
	labels           tally       // nil if there are too many to be classes
	columns          []columnSurvey
}

// A columnSurvey covers all rows, so that a rare word among numbers is no surprise later.
type columnSurvey struct {
	filled               int   // the cells that are not blank
	notNumbers, notDates tally // those cells among them, or nil if there are very many
	units                tally // of the numbers
}

func surveyTable(ctx context.Context, t *Table, label int, features []int, progress io.Writer) (*survey, error) {
	s := &survey{labels: tally{}, columns: make([]columnSurvey, len(t.Header()))}
	surveyed := append(slices.Clone(features), label)
	for _, i := range surveyed {
		s.columns[i] = columnSurvey{notNumbers: tally{}, notDates: tally{}, units: tally{}}
	}
	drawn := newReservoir(max(min(sampleRows, sampleCells/len(s.columns)), 500))
	for row, err := range newProgress(progress, "Reading").rowsOf(ctx, t) {
		if err != nil {
			return nil, err
		}
		if table.IsMissing(row.Cells[label]) {
			s.unlabelled++
			continue
		}
		s.labels.add(row.Cells[label], maxClasses)
		for _, i := range surveyed {
			s.columns[i].add(row.Cells[i])
		}
		s.rows++
		if place := drawn.place(); place == len(s.sample) {
			s.sample = append(s.sample, row)
		} else if place >= 0 {
			s.sample[place] = row
		}
	}
	return s, nil
}

func (c *columnSurvey) add(cell string) {
	if isBlank(cell) {
		return
	}
	c.filled++
	if c.notNumbers != nil {
		if unit, ok := c.unitOf(cell); ok {
			c.units.add(unit, maxStrays)
		} else {
			c.notNumbers.add(cell, maxStrays)
		}
	}
	if c.notDates != nil && (c.notDates[cell] > 0 || !readDate(cell).isDate()) {
		c.notDates.add(cell, maxStrays)
	}
}

func (c *columnSurvey) unitOf(cell string) (unit string, isNumber bool) {
	if c.notNumbers[cell] > 0 {
		return "", false
	}
	number, unit := table.SplitUnit(cell)
	return unit, table.IsNumber(number) || isInfinity(cell)
}

// cells returns a column of the sample.
func (s *survey) cells(column int) []string {
	cells := make([]string, len(s.sample))
	for i, row := range s.sample {
		cells[i] = row.Cells[column]
	}
	return cells
}
