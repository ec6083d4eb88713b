package tabular

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// blankSpellings stand for a missing value only among numbers and dates, since they could name a category.
var blankSpellings = []string{"-", "--", "–", "—", ".", "None", "none", "nil", "NaT"}

// isBlank reports whether a cell of a column of numbers or dates has no value.
func isBlank(cell string) bool {
	if cell != "" && '0' <= cell[0] && cell[0] <= '9' {
		return false
	}
	return table.IsMissing(cell) || slices.Contains(blankSpellings, cell)
}

// The spellings of truth values, in lower case.
var truthSpellings = map[bool][]string{true: {"true", "yes", "t", "y", "1"}, false: {"false", "no", "f", "n", "0"}}

func truthOf(cell string) (value, ok bool) {
	if len(cell) > len("false") {
		return false, false
	}
	word := strings.ToLower(plainInteger(cell))
	value = slices.Contains(truthSpellings[true], word)
	return value, value || slices.Contains(truthSpellings[false], word)
}

// plainInteger drops from a whole number the zeros that programs add or remove, as in 007 and 7.0.
func plainInteger(cell string) string {
	whole, fraction, _ := strings.Cut(cell, ".")
	digits := strings.TrimPrefix(whole, "-")
	if digits == "" || strings.Trim(digits, "0123456789") != "" || len(fraction) > 2 || strings.Trim(fraction, "0") != "" {
		return cell
	}
	if whole[0] == '-' {
		return whole
	}
	return whole[min(len(whole)-len(strings.TrimLeft(whole, "0")), len(whole)-1):]
}

// categoryKey is equal for the spellings of one category, with or without a full stop after it. Case
// counts only in codes of one or two letters, where it often means something.
func categoryKey(cell string) string {
	cell = norm.NFKC.String(plainInteger(cell))
	if word, ok := strings.CutSuffix(cell, "."); ok && strings.ContainsFunc(word, unicode.IsLetter) {
		cell = word
	}
	if utf8.RuneCountInString(cell) <= 2 {
		return cell
	}
	return strings.ToLower(strings.Join(strings.Fields(cell), " "))
}

func isInfinity(cell string) bool {
	cell = strings.TrimLeft(cell, "+-")
	return strings.EqualFold(cell, "inf") || strings.EqualFold(cell, "infinity")
}

func isCurrency(unit string) bool {
	return strings.ContainsFunc(unit, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}

// readNumber reads a finite number of a column that had this unit in training, if any. A truth value counts as 1 or 0.
func readNumber(row table.Row, column int, unit string) (float64, error) {
	cell := row.Cells[column]
	x, written, err := row.Quantity(column)
	switch {
	case err != nil:
		if truth, ok := truthOf(cell); ok {
			return boolToFloat(truth), nil
		}
	case written != "" && written != unit && (unit != "" || !isCurrency(written)):
		err = row.Errorf(column, "%.80q has a unit that the model does not know for this column; convert it, and write it like -12.5%s", cell, unit)
	case math.IsNaN(x) || math.IsInf(x, 0):
		err = row.Errorf(column, "%.80q would spoil every weight; fill in a number, or remove the row", cell)
	}
	return x, err
}

func boolToFloat(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
