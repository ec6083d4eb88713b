package tokenizers

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A normalForm is a pair of Unicode's normal forms. Package norm gives the facts of
// each character, which Unicode never changes. Its own normalizing does not
// serve: it keeps no offsets, and puts a joiner into long runs of marks.
type normalForm struct{ decomposed norm.Form }

var canonical, compatible = normalForm{norm.NFD}, normalForm{norm.NFKD}

// A Hangul syllable is a lead, a vowel and perhaps a tail, by arithmetic.
const (
	firstSyllable, lastSyllable   = 0xAC00, 0xD7A3
	firstLead, firstVowel, noTail = 0x1100, 0x1161, 0x11A7
	vowelCount, tailCount         = 21, 28
)

func properties(form norm.Form, r rune) norm.Properties {
	var buffer [utf8.UTFMax]byte
	return form.Properties(utf8.AppendRune(buffer[:0], r))
}

func combiningClass(r rune) uint8 {
	if !hasNormalForm.has(r) {
		return 0
	}
	return properties(norm.NFD, r).CCC()
}

func isPlain(chars []char) bool {
	return !slices.ContainsFunc(chars, func(c char) bool { return c.r >= utf8.RuneSelf })
}

func (f normalForm) decompose(dst, src []char, _ *scratch) []char {
	if isPlain(src) {
		return append(dst, src...)
	}
	dst = f.appendParts(dst, src)
	place(dst, src)
	return dst
}

// appendParts appends the decomposed characters, which have no place yet, with marks in their order.
func (f normalForm) appendParts(dst, src []char) []char {
	for _, c := range src {
		first := len(dst)
		switch {
		case !hasNormalForm.has(c.r):
		case firstSyllable <= c.r && c.r <= lastSyllable:
			n := c.r - firstSyllable
			dst = append(dst, rewritten(firstLead+n/tailCount/vowelCount, 0), rewritten(firstVowel+n/tailCount%vowelCount, 0))
			if n%tailCount > 0 {
				dst = append(dst, rewritten(noTail+n%tailCount, 0))
			}
		default:
			for _, r := range string(properties(f.decomposed, c.r).Decomposition()) {
				dst = append(dst, rewritten(r, 0))
			}
		}
		if len(dst) == first {
			dst = append(dst, rewritten(c.r, 0))
		}
		dst[first].replaceMore(1)
	}
	for start := 0; start < len(dst); start++ {
		end := start
		for end < len(dst) && combiningClass(dst[end].r) != 0 {
			end++
		}
		sortMarks(dst[start:end])
		start = end
	}
	return dst
}

// sortMarks is a stable sort by combining class. It counts, so that a run of a million marks is no trouble.
func sortMarks(marks []char) {
	if slices.IsSortedFunc(marks, func(a, b char) int { return cmp.Compare(combiningClass(a.r), combiningClass(b.r)) }) {
		return
	}
	var next [257]int32
	for _, c := range marks {
		next[int(combiningClass(c.r))+1]++
	}
	for class := range 256 {
		next[class+1] += next[class]
	}
	for _, c := range slices.Clone(marks) {
		class := combiningClass(c.r)
		marks[next[class]] = c
		next[class]++
	}
}

func (f normalForm) compose(dst, src []char, _ *scratch) []char {
	if isPlain(src) {
		return append(dst, src...)
	}
	parts := f.appendParts(dst, src)
	dst = parts[:0]
	starter, lastClass := -1, uint8(0)
	for _, c := range parts {
		class := combiningClass(c.r)
		if starter >= 0 && (starter == len(dst)-1 || lastClass < class) {
			if r, ok := composite(dst[starter].r, c.r); ok {
				dst[starter].r = r
				dst[starter].replaceMore(c.replaces())
				continue
			}
		}
		if lastClass = class; class == 0 {
			starter = len(dst)
		}
		dst = append(dst, c)
	}
	place(dst, src)
	return dst
}

// composite returns the one character that stands for a and b.
func composite(a, b rune) (rune, bool) {
	if b < 0x300 || properties(norm.NFC, b).BoundaryBefore() {
		return 0, false
	}
	composed := norm.NFC.String(string([]rune{a, b}))
	r, size := utf8.DecodeRuneInString(composed)
	return r, size == len(composed) && hasNormalForm.has(r)
}
