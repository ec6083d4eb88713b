package tensorjson

import "math"

// NonFinite says how NaN and the infinities are written, for which JSON has no form.
type NonFinite string

// The forms.
const (
	Bare     NonFinite = ""       // NaN, Infinity and -Infinity, as TensorFlow Serving has them
	AsNull   NonFinite = "null"   // null for all three
	AsString NonFinite = "string" // the same words in quotes, as in Protocol Buffers' JSON
)

// Check refuses a form that does not exist.
func (n NonFinite) Check() error {
	if n != Bare && n != AsNull && n != AsString {
		return invalid("nonfinite is %.40q, and must be %q or %q", n, AsNull, AsString)
	}
	return nil
}

func (n NonFinite) appendWord(dst []byte, f float64) []byte {
	word := "NaN"
	if f > 0 {
		word = "Infinity"
	} else if f < 0 {
		word = "-Infinity"
	}
	switch n {
	case AsNull:
		return append(dst, "null"...)
	case AsString:
		return AppendString(dst, word)
	}
	return append(dst, word...)
}

// strictNonFinite reads what valid JSON has in place of NaN or an infinity, or stays in place.
func (s *scanner) strictNonFinite() (float64, bool) {
	switch {
	case s.takeWord("null"), s.takeWord(`"NaN"`):
		return math.NaN(), true
	case s.takeWord(`"Infinity"`):
		return math.Inf(1), true
	case s.takeWord(`"-Infinity"`):
		return math.Inf(-1), true
	}
	return 0, false
}
