package saving

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

// listOf spells names for an error message.
func listOf(names []string) string {
	const most = 40
	if len(names) == 0 {
		return "none"
	}
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

func namesOf(specs []tf.Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}

// sortedByName returns a sorted copy that shares nothing with specs.
func sortedByName(specs []tf.Spec) []tf.Spec {
	sorted := slices.Clone(specs)
	for i := range sorted {
		sorted[i].Shape = slices.Clone(sorted[i].Shape)
	}
	slices.SortFunc(sorted, func(a, b tf.Spec) int { return strings.Compare(a.Name, b.Name) })
	return sorted
}
