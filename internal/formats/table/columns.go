package table

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Origin says where a table comes from, for errors.
type Origin struct {
	File       string
	Unit       string // What [Row].Line counts: "line", or "row" in a file that has no lines.
	HeaderLine int    // Zero if the names stand on no line.
}

// Columns are what all rows of a table share: the names, and how each column writes numbers.
// They are safe for concurrent use.
type Columns struct {
	origin       Origin
	header       []string
	types        []Type
	notations    []Notation
	exact, loose map[string]int // By name; see indexBy.
}

// NewColumns describes a table of text. Without notations, numbers have a decimal point.
func NewColumns(origin Origin, header []string, notations []Notation) *Columns {
	if notations == nil {
		notations = slices.Repeat([]Notation{{mark: '.', assumed: true}}, len(header))
	}
	exact := indexBy(header, func(name string) string { return name })
	return &Columns{origin, header, make([]Type, len(header)), notations, exact, indexBy(header, LooseName)}
}

// NewTypedColumns describes a table whose file has types. A decimal mark other than zero holds for numbers that it stores as text.
func NewTypedColumns(origin Origin, fields []Field, decimal rune) *Columns {
	c := NewColumns(origin, xslices.Map(fields, func(f Field) string { return f.Name }), nil)
	for i, f := range fields {
		if c.types[i] = f.Type; f.Type == Text && decimal != 0 {
			c.notations[i] = Notation{mark: decimal}
		}
	}
	return c
}

// Fields returns the names and types of the columns.
func (c *Columns) Fields() []Field {
	fields := make([]Field, len(c.header))
	for i, name := range c.header {
		fields[i] = Field{name, c.types[i]}
	}
	return fields
}

// Row makes a row of this table, from one cell for each column.
func (c *Columns) Row(line int, cells []string) Row { return Row{line, cells, c} }

// Has reports whether some column is called name, as [Columns.Column] matches names.
func (c *Columns) Has(name string) bool {
	_, found := c.loose[LooseName(name)]
	return found
}

// Header returns the names of the columns, without spaces around them.
func (c *Columns) Header() []string { return slices.Clone(c.header) }

// Column returns the index of the column called name. If none has exactly that
// name, case, spacing and underscores are ignored. Two matches are an error.
func (c *Columns) Column(name string) (int, error) {
	index, found := c.exact[name]
	if !found {
		index, found = c.loose[LooseName(name)]
	}
	if found && index == several {
		return 0, fmt.Errorf("%s: more than one column is called %q; rename one", c.origin.File, name)
	}
	if found {
		return index, nil
	}
	const shown = 50
	names := fmt.Sprintf("%.80q", c.header[:min(len(c.header), shown)])
	if len(c.header) > shown {
		names += fmt.Sprintf(" and %d more", len(c.header)-shown)
	}
	if c.origin.HeaderLine > 0 {
		names += fmt.Sprintf(", from line %d", c.origin.HeaderLine)
	}
	return 0, fmt.Errorf("%s: no column is called %q; the columns are %s", c.origin.File, name, names)
}

// several stands for the index of a name that more than one column has.
const several = -1

func indexBy(header []string, key func(name string) string) map[string]int {
	indices := make(map[string]int, len(header))
	for i, name := range header {
		name = key(name)
		if _, taken := indices[name]; taken {
			i = several
		}
		indices[name] = i
	}
	return indices
}

// LooseName drops spaces, underscores, case and the differences of Unicode form.
func LooseName(name string) string {
	name = norm.NFC.String(name)
	// Some letters have two lower cases.
	return strings.ToLower(strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), "")))
}
