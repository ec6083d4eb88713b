package csvtable

import (
	"fmt"
	"slices"
	"strings"
)

// Header returns the names of the columns, without spaces around them.
func (r *Reader) Header() []string { return slices.Clone(r.header) }

// Column returns the index of the column called name. If none has exactly that
// name, case, spacing and underscores are ignored. Two matches are an error.
func (r *Reader) Column(name string) (int, error) {
	index, found := r.exact[name]
	if !found {
		index, found = r.loose[looseName(name)]
	}
	if found && index == several {
		return 0, fmt.Errorf("%s: more than one column is called %q; rename one", r.name, name)
	}
	if found {
		return index, nil
	}
	const shown = 50
	names := fmt.Sprintf("%.80q", r.header[:min(len(r.header), shown)])
	if len(r.header) > shown {
		names += fmt.Sprintf(" and %d more", len(r.header)-shown)
	}
	if r.headerLine > 0 {
		names += fmt.Sprintf(", from line %d", r.headerLine)
	}
	return 0, fmt.Errorf("%s: no column is called %q; the columns are %s", r.name, name, names)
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

// looseName drops spaces, underscores and case. Some letters have two lower cases.
func looseName(name string) string {
	return strings.ToLower(strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", " ")), "")))
}
