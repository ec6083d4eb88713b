package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/advice"
)

// pointNumber matches a number with a decimal point. Its thousands may be grouped.
var pointNumber = regexp.MustCompile(`^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$`)

var errSetMark = advice.New("set the decimal mark", "set the decimal mark with --decimal")

var errNotNumber = errors.New("is not a number; write it like -12.5, with no unit")

// readAs returns text in Go's spelling, if it is a number with the given mark.
func readAs(text string, mark rune) (string, bool) {
	text = strings.Map(func(r rune) rune {
		if r > 0xff00 && r <= 0xff5e { // Full-width forms, as an East Asian keyboard types them.
			r -= 0xff00 - ' '
		}
		switch r {
		case '−':
			return '-'
		case mark:
			return '.'
		case '.':
			return ','
		}
		return r
	}, text)
	// Accountants put a negative number in brackets, or its sign at the end.
	if n := len(text); n > 2 && text[0] == '(' && text[n-1] == ')' {
		text = "-" + text[1:n-1]
	} else if n > 1 && text[n-1] == '-' {
		text = "-" + text[:n-1]
	}
	if isPlain(text) {
		return text, true
	}
	if !pointNumber.MatchString(text) {
		return "", false
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789+-.eE", r) {
			return r
		}
		return -1
	}, text), true
}

// isPlain spares the commonest numbers the pattern.
func isPlain(text string) bool {
	text = strings.TrimPrefix(text, "-")
	point := false
	for i := range len(text) {
		if c := text[i]; c == '.' && i > 0 && !point {
			point = true
		} else if c < '0' || c > '9' {
			return false
		}
	}
	return text != ""
}

// IsNumber reports whether a text is a number, with either decimal mark.
func IsNumber(cell string) bool {
	if isPlain(cell) {
		return true
	}
	if cell == "" || strings.ContainsFunc(cell, func(r rune) bool { return r != 'e' && r != 'E' && unicode.IsLetter(r) }) {
		return false
	}
	_, point := readAs(strings.TrimSpace(cell), '.')
	_, comma := readAs(strings.TrimSpace(cell), ',')
	return point || comma
}

// Notation is what is known of a column's decimal mark.
type Notation struct {
	mark    rune // Zero if unknown.
	assumed bool // No number of the column showed it, so the other mark is not taken to group thousands.
}

// FindNotations looks in each column for numbers that only one mark can explain.
// A forced mark other than zero holds for all.
func FindNotations(rows [][]string, columns int, separator, forced rune) []Notation {
	points, commas, anyComma, anyPoint := make([]bool, columns), make([]bool, columns), false, false
	for _, cells := range rows {
		for i, cell := range cells[:min(len(cells), columns)] {
			cell, _ = SplitUnit(strings.TrimSpace(cell))
			_, point := readAs(cell, '.')
			_, comma := readAs(cell, ',')
			points[i], commas[i] = points[i] || point && !comma, commas[i] || comma && !point
			anyComma, anyPoint = anyComma || commas[i], anyPoint || points[i]
		}
	}
	notations := make([]Notation, columns)
	for i := range notations {
		switch {
		case forced != 0:
			notations[i].mark = forced
		case points[i] && !commas[i]:
			notations[i].mark = '.'
		case commas[i] && !points[i]:
			notations[i].mark = ','
		case !anyComma && (anyPoint || separator == ','):
			notations[i] = Notation{mark: '.', assumed: !anyPoint || separator != ','}
		case anyComma && !anyPoint && separator != ',':
			notations[i] = Notation{mark: ',', assumed: true}
		}
	}
	return notations
}

// read returns the number that text stands for, in Go's spelling.
func (n Notation) read(text string) (string, error) {
	if n.mark == '.' && isPlain(text) {
		return text, nil
	}
	if n.mark != 0 {
		if number, ok := readAs(text, n.mark); ok && (!n.assumed || !strings.ContainsRune(text, '.'+','-n.mark)) {
			return number, nil
		}
	}
	withPoint, point := readAs(text, '.')
	withComma, comma := readAs(text, ',')
	switch {
	case !point && !comma:
		return "", errNotNumber
	case point && comma && withPoint != withComma:
		return "", fmt.Errorf("could mean %s or %s; %w", withPoint, withComma, errSetMark)
	case point && (n.mark != ',' || n.assumed):
		return withPoint, nil
	case n.mark == 0 || n.mark == ',' && n.assumed:
		return withComma, nil
	}
	return "", fmt.Errorf("does not fit the column's decimal mark %q; correct it, or %w", n.mark, errSetMark)
}

func (n Notation) float(text string) (float64, error) {
	number, err := n.read(text)
	if err != nil {
		switch strings.ToLower(text) {
		case "nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity":
			number = text
		default:
			return 0, err
		}
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, errors.New("is too large for a float64; correct it")
	}
	return value, nil
}

func (n Notation) int(text string) (int64, error) {
	number, err := n.read(text)
	if err != nil {
		return 0, err
	}
	// An exponent is refused: it is how a spreadsheet shows that it lost digits.
	whole, fraction, _ := strings.Cut(number, ".")
	value, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("is too large for an int64; read the column as floats or text")
	case err != nil || strings.Trim(fraction, "0") != "":
		return 0, errors.New("is not written as a whole number; correct it, or read the column as floats")
	}
	return value, nil
}

// AppendFloat writes a number of 32 or 64 bits with the fewest digits that give it back.
// Only one that is very large or small has an exponent, so a whole number reads as one.
func AppendFloat(text []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(text, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(text, x, 'f', -1, bits)
}
