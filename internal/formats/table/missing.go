package table

import "strings"

// MissingSpellings are those of [IsMissing], besides the empty cell.
var MissingSpellings = []string{"NA", "N/A", "NULL", "NaN", "?", "<NA>", `\N`, "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}

// IsMissing reports whether a cell is one of the usual ways to say that there is no value,
// which include a spreadsheet's errors. Case does not matter.
func IsMissing(cell string) bool {
	if cell == "" || len(cell) > len("#DIV/0!") || cell[0] >= '0' && cell[0] <= '9' {
		return cell == ""
	}
	for _, spelling := range MissingSpellings {
		if len(cell) == len(spelling) && strings.EqualFold(cell, spelling) {
			return true
		}
	}
	return false
}
