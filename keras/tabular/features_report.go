package tabular

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tfgopher/tfgopher/internal/naming"
)

// report tells the user what each column was taken for.
func (f *Features) report(t *Table, s *survey, o TrainOptions) {
	var text strings.Builder
	lines := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	columns, label := f.schema.Columns, f.schema.Labels[0]
	for i, name := range t.Header() {
		if len(columns) == 0 || columns[0].Name != name {
			continue
		}
		c := columns[0]
		columns = columns[1:]
		_, _ = fmt.Fprintf(lines, "  %s\t%s\t%s\n", naming.Printable(name), c.Kind, strings.Join(f.remarks(c, s, i), "; "))
	}
	_ = lines.Flush()
	o.noteSkippedLines(t)
	o.notef("Read %d rows, and took the columns for:", s.rows+s.unlabelled)
	for line := range strings.Lines(text.String()) {
		o.notef("%s", strings.TrimRight(line, " \n"))
	}
	if label.Task == Regression {
		o.notef("Task: regression, to estimate %q", label.Name)
	} else {
		o.notef("Task: classification of %q into %d classes, %s", label.Name, len(label.Classes), someOf(label.Classes))
	}
}

func (o TrainOptions) noteSkippedLines(t *Table) {
	for _, note := range t.Notes() {
		o.notef("%s", note)
	}
}

func (f *Features) remarks(c Column, s *survey, index int) (remarks []string) {
	found := s.columns[index]
	add := func(when bool, format string, args ...any) {
		if when {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	add(!c.Kind.used(), "left out")
	if v := f.vocabularies[c.Input]; v != nil {
		add(c.Kind == Category, "%d values", v.size-firstCode)
		add(c.Kind == Text, "%d words", v.size-firstCode)
	}
	add(c.Unit != "", "in %s", naming.Printable(c.Unit))
	add(c.Kind == Number && areDayNumbers(s.cells(index)), "if these are a spreadsheet's dates, format them as dates and save again")
	add(c.DateOrder != "", "%s", c.DateOrder)
	add(c.Kind.used() && found.filled < s.rows && (c.Kind == Number || c.Kind == Date), "%d missing", s.rows-found.filled)
	if strays := map[Kind]tally{Number: found.notNumbers, Date: found.notDates}[c.Kind]; len(strays) > 0 {
		add(true, "%d cells that are no %s count as missing: %.40q", strays.total(), c.Kind, strays.commonestFirst()[:min(len(strays), 3)])
	}
	return remarks
}

// areDayNumbers reports whether all values could be dates from 1995 to 2040, as a spreadsheet counts them.
func areDayNumbers(cells []string) bool {
	const first, last = 34700, 51501
	cells = slices.DeleteFunc(cells, isBlank)
	return len(cells) > 0 && !slices.ContainsFunc(cells, func(cell string) bool {
		x, err := strconv.ParseFloat(cell, 64)
		return err != nil || x < first || x > last
	})
}
