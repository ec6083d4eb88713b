package rowwise

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// A size is a number times some symbols, each of which stands for a number that is known
// only at run time. All but the batch size are the same for a batch as for its requests.
type size struct {
	factor  int
	symbols string // one rune each, sorted
}

const (
	batchSymbol = "B"
	firstSymbol = 0x10000 // past the surrogates, which a string cannot hold
)

var (
	one   = size{factor: 1}
	batch = size{1, batchSymbol}
	// unknown is a shared size that has no symbol yet. It is not equal even to itself.
	unknown = size{1, "?"}
)

func sizesOf(shape []int) []size {
	if shape == nil {
		return nil
	}
	return append([]size{}, xslices.Map(shape, func(dim int) size {
		if dim < 0 {
			return unknown
		}
		return size{factor: dim}
	})...)
}

func (s size) isConstant() bool { return s.symbols == "" }
func (s size) hasBatch() bool   { return strings.Contains(s.symbols, batchSymbol) }
func (s size) isUnknown() bool  { return strings.Contains(s.symbols, unknown.symbols) }

func product(sizes ...size) size {
	factor, symbols := 1, []rune(nil)
	for _, s := range sizes {
		factor, symbols = factor*s.factor, append(symbols, []rune(s.symbols)...)
	}
	slices.Sort(symbols)
	return size{factor, string(symbols)}
}

// over divides, if that leaves no remainder whatever the symbols stand for.
func (s size) over(divisor size) (size, bool) {
	if divisor.factor <= 0 || s.factor%divisor.factor != 0 || divisor.isUnknown() {
		return unknown, false
	}
	for _, symbol := range divisor.symbols {
		before, after, found := strings.Cut(s.symbols, string(symbol))
		if !found {
			return unknown, false
		}
		s.symbols = before + after
	}
	return size{s.factor / divisor.factor, s.symbols}, true
}

// name gives a symbol to each size that has none.
func (a *analysis) name(sizes []size) []size {
	sizes = slices.Clone(sizes)
	for i, s := range sizes {
		if s == unknown {
			if a.symbols++; firstSymbol+a.symbols > unicode.MaxRune {
				a.fail("it is too large to analyse")
			}
			sizes[i] = size{1, string(firstSymbol + a.symbols)}
		}
	}
	return sizes
}
