package tokenizers

import (
	"unicode/utf8"
	"unsafe"
)

// A char is a character on its way to the model, with the bytes of the caller's text that it came from.
type char struct {
	r          rune
	start, end int32
}

// with returns another character from the same place.
func (c char) with(r rune) char { return char{r, c.start, c.end} }

// appendChars appends text[start:end].
func appendChars(dst []char, text string, start, end int) []char {
	for text = text[:end]; start < end; {
		r, size := utf8.DecodeRuneInString(text[start:])
		dst = append(dst, char{r, int32(start), int32(start + size)})
		start += size
	}
	return dst
}

// appendAt appends s, all of it from the place of c.
func appendAt(dst []char, s string, c char) []char {
	for _, r := range s {
		dst = append(dst, c.with(r))
	}
	return dst
}

// rewritten is a character that has no place yet. It replaces the next few
// characters of the source, or with 0 is put in after the last one replaced.
func rewritten(r rune, replaces int) char { return char{r: r, end: int32(replaces)} }

// replaceMore makes a character from [rewritten] replace n more.
func (c *char) replaceMore(n int) { c.end += int32(n) }

// replaces is the count that a character from [rewritten] holds.
func (c char) replaces() int { return int(c.end) }

// place gives each character from [rewritten] the place of the first one that it replaces.
// It counts through the source, as the reference does, so reordered marks swap places.
func place(chars, source []char) {
	next := 0
	for i, c := range chars {
		from := next
		if c.replaces() <= 0 {
			from--
		}
		chars[i] = source[max(0, min(from, len(source)-1))].with(c.r)
		next += c.replaces()
	}
}

// A view shows characters as UTF-8.
type view struct {
	bytes []byte
	index []int32 // of the character that each byte belongs to, and then their number
}

// of returns the characters as a string, which holds only until the view is used again.
func (v *view) of(chars []char) string {
	v.bytes, v.index = v.bytes[:0], v.index[:0]
	for i, c := range chars {
		v.bytes = utf8.AppendRune(v.bytes, c.r)
		for len(v.index) < len(v.bytes) {
			v.index = append(v.index, int32(i))
		}
	}
	v.index = append(v.index, int32(len(chars)))
	return asString(v.bytes)
}

// asString spares a copy of bytes that do not change while the string is in use.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// An interval is a range of positions, without end.
type interval struct{ start, end int32 }

// chars turns an interval of bytes into one of characters.
func (v *view) chars(start, end int) interval { return interval{v.index[start], v.index[end]} }
