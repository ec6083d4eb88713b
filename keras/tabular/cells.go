package tabular

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/formats/table"
)

// missingSpellings stand for a missing value in a column of any kind.
var missingSpellings = []string{"", "?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "<NA>", "NULL", "null", "Null", "NaN", "nan", "NAN", `\N`}

// blankSpellings do so only among numbers and dates, since they could name a category.
var blankSpellings = []string{"-", "--", "–", "—", ".", "None", "none", "nil", "NaT", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"}

func isMissing(cell string) bool { return len(cell) <= 4 && slices.Contains(missingSpellings, cell) }

// isBlank reports whether a cell of a column of numbers or dates has no value.
func isBlank(cell string) bool {
	if cell != "" && '0' <= cell[0] && cell[0] <= '9' {
		return false
	}
	return isMissing(cell) || slices.Contains(blankSpellings, cell)
}

// The spellings of truth values, in lower case.
var (
	trueSpellings  = []string{"true", "yes", "t", "y", "1"}
	falseSpellings = []string{"false", "no", "f", "n", "0"}
)

func truthOf(cell string) (value, ok bool) {
	if len(cell) > len("false") {
		return false, false
	}
	word := strings.ToLower(plainInteger(cell))
	value = slices.Contains(trueSpellings, word)
	return value, value || slices.Contains(falseSpellings, word)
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

// categoryKey is equal for the spellings of one category. Case counts only in
// codes of one or two letters, where it often means something.
func categoryKey(cell string) string {
	cell = norm.NFC.String(plainInteger(cell))
	if utf8.RuneCountInString(cell) <= 2 {
		return cell
	}
	return strings.ToLower(strings.Join(strings.Fields(cell), " "))
}

// readNumber reads a finite number. A truth value counts as 1 or 0.
func readNumber(row table.Row, column int) (float64, error) {
	x, err := row.Float(column)
	if err != nil {
		if truth, ok := truthOf(row.Cells[column]); ok {
			return boolToFloat(truth), nil
		}
	} else if math.IsNaN(x) || math.IsInf(x, 0) {
		err = row.Errorf(column, "%.80q would spoil every weight; fill in a number, or remove the row", row.Cells[column])
	}
	return x, err
}

func boolToFloat(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
