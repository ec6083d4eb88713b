package saving

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// listOf spells names for an error message.
func listOf(names []string) string {
	const most = 40
	if len(names) == 0 {
		return "none"
	}
	quoted := xslices.Map(names[:min(len(names), most)], strconv.Quote)
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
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
