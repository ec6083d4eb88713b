package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// nearest returns the few names that take the fewest edits to spell like name. One that is part of it, or that it is part of, comes first.
func nearest(name string, names []string) []string {
	const count, longest = 3, 100
	name = fold(name[strings.LastIndex(name, ">")+1:])
	name = name[:min(len(name), longest)]
	distances := map[string]int{}
	for _, other := range names {
		folded := fold(other)
		if distances[other] = editDistance(name, folded); min(len(name), len(folded)) > 3 && (strings.Contains(name, folded) || strings.Contains(folded, name)) {
			distances[other] -= longest
		}
	}
	sorted := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return sorted[:min(len(sorted), count)]
}

func editDistance(a, b string) int {
	row := xslices.Range(0, len(b)+1)
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
