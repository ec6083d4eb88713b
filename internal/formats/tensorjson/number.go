package tensorjson

import (
	"encoding/binary"
	"math"
	"strconv"
)

const digitsInUint64 = 19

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
		ok = roundsSurely(f)
	}
	if n.negative {
		f = -f
	}
	return f, ok
}

// roundsSurely reports whether a positive f, which is off by under two units in its last place, has the same
// nearest float32 as the exact value. It may not if the 29 bits to be dropped are close to one half.
func roundsSurely(f float64) bool {
	const half, margin = 1 << 28, 4
	dropped := math.Float64bits(f) % (2 * half)
	return (dropped < half-margin || dropped > half+margin) && f < math.MaxFloat32
}

// float reads a number that, converted to a float of 32 or 64 bits, is the nearest.
func (s *scanner) float(bits int) (float64, bool) {
	s.peek()
	start := s.at
	n, ok := s.number()
	if !ok {
		return s.strictNonFinite()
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

// appendDecimals reads float32s such as -1.25, each with the comma after it, and stops before anything else.
// Nearly all of a request's bytes are those, and one loop reads them several times as fast as [scanner.float].
func (s *scanner) appendDecimals(data []byte) (_ []byte, count int) {
	const longestRun = 1024 // so that a request which is too large is soon refused
	text, at := s.text, s.at
	for ; count < longestRun && at+1 < len(text); count++ {
		first := at
		if text[first] == ' ' {
			first++
		}
		negative := text[first] == '-'
		if negative {
			first++
		}
		mantissa, point := digits(text, first, 0)
		end, places := point, 0
		if point < len(text) && text[point] == '.' {
			mantissa, end = digits(text, point+1, mantissa)
			places = end - point - 1
		}
		whole := point - first
		if end == len(text) || text[end] != ',' || text[end-1] == '.' || whole == 0 || whole > 1 && text[first] == '0' || whole+places > digitsInUint64 {
			break
		}
		f := float64(mantissa) / exactPowers[places]
		if !roundsSurely(f) {
			break
		}
		if negative {
			f = -f
		}
		data, at = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(f))), end+1
	}
	s.at = at
	return data, count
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
