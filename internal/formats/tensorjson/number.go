package tensorjson

import (
	"math"
	"strconv"
)

// number is a scanned number: mantissa × 10^exponent, unless it is slow.
type number struct {
	mantissa uint64
	exponent int32
	negative bool
	integer  bool // written with no fraction or exponent
	slow     bool // only the text has the value
}

// number reads a number, or stays in place.
func (s *scanner) number() (n number, ok bool) {
	s.peek()
	text, at := s.text, s.at
	if at < len(text) && text[at] == '-' {
		n.negative = true
		at++
	}
	first := at
	mantissa, at := digits(text, at, 0)
	count := at - first
	if count == 0 {
		return s.notFinite(at)
	}
	if text[first] == '0' {
		if count > 1 {
			return n, false
		}
		count = 0
	}
	n.integer = true
	if at < len(text) && text[at] == '.' {
		first = at + 1
		if mantissa, at = digits(text, first, mantissa); at == first {
			return n, false
		}
		n.integer, n.exponent = false, int32(first-at)
		for count == 0 && first < at && text[first] == '0' { // Leading zeros cannot overflow.
			first++
		}
		count += at - first
	}
	if at < len(text) && text[at]|0x20 == 'e' {
		sign := int32(1)
		if first = at + 1; first < len(text) && (text[first] == '+' || text[first] == '-') {
			if text[first] == '-' {
				sign = -1
			}
			first++
		}
		var power uint64
		if power, at = digits(text, first, 0); at == first {
			return n, false
		}
		n.integer, n.exponent, n.slow = false, n.exponent+sign*int32(power), at-first > 4
	}
	const digitsInUint64 = 19
	n.mantissa, n.slow = mantissa, n.slow || count > digitsInUint64
	s.at = at
	return n, true
}

func digits(text []byte, at int, value uint64) (uint64, int) {
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		value = value*10 + uint64(text[at]-'0')
	}
	return value, at
}

func (s *scanner) notFinite(afterSign int) (number, bool) {
	start := s.at
	s.at = afterSign
	if s.takeWord("Infinity") || s.takeWord("Inf") || start == afterSign && s.takeWord("NaN") {
		return number{slow: true}, true
	}
	s.at = start
	return number{}, false
}

// exactPowers are the powers of ten that a float64 holds exactly.
var exactPowers = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// quick returns the value if one product or quotient is sure to round as the exact
// value does.
func (n number) quick(bits int) (f float64, ok bool) {
	switch f = float64(n.mantissa); {
	case n.slow || int(max(n.exponent, -n.exponent)) >= len(exactPowers):
		return 0, false
	case n.exponent < 0:
		f /= exactPowers[-n.exponent]
	default:
		f *= exactPowers[n.exponent]
	}
	if bits == 64 {
		ok = n.mantissa <= 1<<53
	} else {
		// f is off by under two units in its last place. That changes the nearest
		// float32 only if the 29 bits to be dropped are close to one half.
		const half, margin = 1 << 28, 4
		dropped := math.Float64bits(f) % (2 * half)
		ok = (dropped < half-margin || dropped > half+margin) && f < math.MaxFloat32
	}
	if n.negative {
		f = -f
	}
	return f, ok
}

// float reads a number that, converted to a float of 32 or 64 bits, is the nearest.
func (s *scanner) float(bits int) (float64, bool) {
	s.peek()
	start := s.at
	n, ok := s.number()
	if !ok {
		return 0, false
	}
	if f, ok := n.quick(bits); ok {
		return f, true
	}
	f, err := strconv.ParseFloat(string(s.text[start:s.at]), bits)
	if err != nil {
		s.at = start
	}
	return f, err == nil
}

// integer reads a whole number that fits the type, and returns its bits.
func (s *scanner) integer(bits int, signed bool) (value uint64, ok bool) {
	s.peek()
	start := s.at
	n, ok := s.number()
	ok = ok && n.integer
	if ok && n.slow {
		var err error
		n.mantissa, err = strconv.ParseUint(string(s.text[start:s.at]), 10, 64)
		ok = err == nil
	}
	value, most := n.mantissa, uint64(math.MaxUint64)>>(64-bits)
	switch {
	case signed && n.negative:
		value, most = -value, most/2+1
	case signed:
		most /= 2
	case n.negative:
		most = 0
	}
	if !ok || n.mantissa > most {
		s.at = start
		return 0, false
	}
	return value, true
}
