package table

import (
	"regexp"
	"strings"
)

// quantityPattern has the groups: an opening bracket or sign, a currency, the digits, a unit, a closing bracket or sign.
var quantityPattern = regexp.MustCompile(`^([(+−-]?)[\s\p{Zs}]*([A-Z]{0,2}\p{Sc}|[A-Z]{3}[\s\p{Zs}])?[\s\p{Zs}]*` +
	`([(+−-]?[\d.,](?:[\d.,'’\s\p{Zs}]*\d)?(?:[eE][+-]?\d+)?[)-]?)[\s\p{Zs}]*(\p{Sc}|[%‰]|°[CF]?|\p{L}{1,4}[²³]?(?:/\p{L}{1,4}[²³]?)?)?([)-]?)$`)

// SplitUnit parts a number from the currency or unit beside it: "-$5" gives "-5" and "$",
// and "12,5 kg" gives "12,5" and "kg". Any other text has no unit, and is returned as it is.
func SplitUnit(cell string) (number, unit string) {
	if isPlain(cell) || len(cell) > maxNumberBytes || !strings.ContainsAny(cell, "0123456789") {
		return cell, ""
	}
	m := quantityPattern.FindStringSubmatch(cell)
	if m == nil || (m[2] == "") == (m[4] == "") {
		return cell, ""
	}
	if number = m[1] + m[3] + m[5]; !IsNumber(number) {
		return cell, ""
	}
	return number, strings.TrimSpace(m[2] + m[4])
}

const maxNumberBytes = 64
