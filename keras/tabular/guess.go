package tabular

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/naming"
)

// fewValues is the most different values that make a column of numbers and words, or a label of whole numbers, a set of categories.
const fewValues = 10

// What the name of a column, in snake case, says of it.
var (
	idName    = regexp.MustCompile(`^$|^unnamed|^(index|idx|row|key|no|nr|#)$|(^|_)(id|uuid|guid|row_?(num|number|no|names?))$|^id_`)
	timeName  = regexp.MustCompile(`(^|_)(t|time|timestamp|date|(year|month|week|day|hour|minute|second|period|step)s?)($|_)`)
	className = regexp.MustCompile(`(^|_)(class|label|category|type|digit|cluster|group|species)(_id)?$`)
)

func nameMatches(pattern *regexp.Regexp, name string) bool {
	return pattern.MatchString(strings.Join(strings.Fields(strings.ToLower(name)), "_")) || pattern.MatchString(naming.SnakeCase(name)) && isASCII(name)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// mostlyFits reports whether a column's strays are few enough to be slips, or words for a missing value.
func (c columnSurvey) mostlyFits(strays tally) bool {
	const slips, words = 0.05, 3
	share := float64(strays.total()) / float64(max(c.filled, 1))
	return strays != nil && c.filled > 0 && (share <= slips || len(strays) <= words && share < 0.5)
}

// wordsForMissing returns a column's strays, unless it has nothing else. Reading it then fails, and names one.
func (c columnSurvey) wordsForMissing(strays tally) []string {
	if strays.total() == c.filled {
		return nil
	}
	return slices.Sorted(maps.Keys(strays))
}

// unit returns the one unit or currency of a column's numbers, if they have any, and whether there is only one.
func (c columnSurvey) unit() (unit string, sole bool) {
	units := slices.DeleteFunc(c.units.commonestFirst(), func(unit string) bool { return unit == "" })
	if len(units) == 0 {
		return "", c.units != nil
	}
	return units[0], len(units) == 1
}

func (s *survey) guessKind(name string, column int) Kind {
	c, values, present := s.columns[column], tally{}, 0
	for _, cell := range s.cells(column) {
		if !table.IsMissing(cell) {
			values[categoryKey(cell)]++
			present++
		}
	}
	unit, soleUnit := c.unit()
	// A few values such as 1, 2 and 3+, or 2WD and 4WD, are names.
	worded := len(c.notNumbers) > 0 || unit != "" && unit != "%" && !isCurrency(unit)
	switch {
	case present <= 1 || len(values) == 1 && present == len(s.sample):
		return Constant
	case c.mostlyFits(c.notDates):
		return Date
	case c.mostlyFits(c.notNumbers) && soleUnit && (!worded || len(values) > fewValues):
		return s.guessAmongNumbers(name, column, len(values), present)
	}
	mostlyUnique, words := len(values) > present/2, 0
	for value, count := range values {
		words += count * (strings.Count(value, " ") + 1 + countIdeographs(value)/2)
	}
	switch {
	case len(values) <= fewValues:
		return Category
	case mostlyUnique && words >= 2*present && !nameMatches(idName, name), words >= 5*present && len(values) > 10*fewValues:
		return Text
	case len(values) > present*9/10:
		return ID
	}
	return Category
}

// guessAmongNumbers tells quantities from codes and ids, in a column whose sample has so many distinct values in so many cells.
func (s *survey) guessAmongNumbers(name string, column, distinct, present int) Kind {
	low, high, padded := math.MaxInt, math.MinInt, false
	for _, cell := range s.cells(column) {
		if isBlank(cell) || s.columns[column].notNumbers[cell] > 0 {
			continue
		}
		n, err := wholeNumber(cell)
		if err != nil {
			return Number
		}
		low, high, padded = min(low, n), max(high, n), padded || len(cell) > 3 && cell[0] == '0' && !strings.ContainsAny(cell, ".,")
	}
	// A counter may have gaps, where rows were removed or held out.
	counts := distinct == present && float64(high)-float64(low) < 1.5*float64(s.rows)
	switch {
	case nameMatches(idName, name) && distinct > present*9/10, counts && present > 2*fewValues && !nameMatches(timeName, name):
		return ID
	case (padded || nameMatches(idName, name)) && distinct <= present/10:
		return Category
	}
	return Number
}

func wholeNumber(cell string) (int, error) { return strconv.Atoi(plainInteger(cell)) }

// countIdeographs counts the characters of scripts that put no space between words.
func countIdeographs(text string) (count int) {
	for _, r := range text {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			count++
		}
	}
	return count
}

func (s *survey) guessTask(name string, column int) Task {
	c, classes := s.columns[column], classesOf(s.labels)
	few, whole := s.labels != nil && len(classes) <= fewValues, true
	for _, class := range classes {
		_, err := wholeNumber(class)
		whole = whole && (err == nil || isBlank(class))
	}
	switch {
	case !c.mostlyFits(c.notNumbers), s.labels != nil && len(classes) <= 2, few && (whole || len(c.notNumbers) > 0):
		return Classification
	case s.labels != nil && whole && nameMatches(className, name) && len(classes) <= s.rows/5:
		return Classification
	}
	return Regression
}

// groupSpellings returns the spellings of each category, the commonest first in both respects.
func groupSpellings(cells tally) [][]string {
	key := categoryKey
	if areTruthValues(cells) {
		key = func(cell string) string {
			value, _ := truthOf(cell)
			return strconv.FormatBool(value)
		}
	}
	return groupBy(cells, key)
}

func groupBy(cells tally, keyOf func(string) string) (ordered [][]string) {
	groups, counts := map[string][]string{}, tally{}
	for _, cell := range cells.commonestFirst() {
		key := keyOf(cell)
		groups[key] = append(groups[key], cell)
		counts[key] += cells[cell]
	}
	for _, key := range counts.commonestFirst() {
		ordered = append(ordered, groups[key])
	}
	return ordered
}

// areTruthValues is false for letters that only look so, such as the codes f, n and t.
func areTruthValues(cells tally) bool {
	letters := map[string]bool{}
	for cell := range cells {
		if _, ok := truthOf(cell); !ok {
			return false
		}
		letters[strings.ToLower(cell)] = true
	}
	clash := letters["f"] && letters["n"] || letters["t"] && letters["y"]
	return !clash || slices.ContainsFunc(slices.Collect(maps.Keys(cells)), func(cell string) bool { return len(cell) > 1 })
}

// classesOf returns the commonest spelling of each class, sorted: numbers by value, and false before true.
func classesOf(labels tally) (classes []string) {
	for _, spellings := range groupSpellings(labels) {
		classes = append(classes, spellings[0])
	}
	rank := func(class string) float64 {
		if x, err := strconv.ParseFloat(class, 64); err == nil && !math.IsNaN(x) {
			return x
		}
		if truth, ok := truthOf(class); ok && len(classes) == 2 {
			return boolToFloat(truth)
		}
		return math.Inf(1)
	}
	slices.SortFunc(classes, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(norm.NFC.String(a), norm.NFC.String(b)))
	})
	return classes
}
