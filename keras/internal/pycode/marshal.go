package pycode

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A code object holds what we use of Python's.
type code struct {
	file, name              string
	positional, keywordOnly int
	flags                   int
	instructions            []byte
	constants               []any
	names                   []string // of globals, attributes and modules
	locals, free            []string
	hasCells, hasHandlers   bool
}

// An unreadable is a constant that no expression may hold. It says what it is.
type unreadable string

// An unmarshaller keeps its first error, and gives zeros after that.
type unmarshaller struct {
	version *version
	data    []byte
	objects []remembered
	count   int
	// hasSlash says that a number has the byte of a slash where that matters.
	hasSlash bool
	err      error
}

// A remembered object can be referred to again. Its weight counts all objects in it, and is 0 while it is being read.
type remembered struct {
	value  any
	weight int
}

// rememberFlag marks the type of an object that may be referred to.
const rememberFlag = 0x80

func (u *unmarshaller) require(holds bool) {
	if !holds && u.err == nil {
		u.err = errOtherVersion
	}
}

func (u *unmarshaller) take(n int) []byte {
	if u.require(n >= 0 && n <= len(u.data)); u.err != nil {
		return make([]byte, min(max(n, 0), 16))
	}
	taken := u.data[:n]
	u.data = u.data[n:]
	return taken
}

func (u *unmarshaller) int32() int { return int(int32(binary.LittleEndian.Uint32(u.take(4)))) }

func (u *unmarshaller) byte() int { return int(u.take(1)[0]) }

func (u *unmarshaller) object(depth int) any {
	before, slot, kind := u.count, len(u.objects), u.byte()
	if kind&rememberFlag != 0 {
		u.objects = append(u.objects, remembered{})
	}
	if u.count++; u.err == nil && (u.count > maxConstants || depth > maxDepth) {
		u.err = fmt.Errorf("its constants are past the limit of %d, in %d levels", maxConstants, maxDepth)
	}
	if u.err != nil {
		return nil
	}
	value := u.contents(kind&^rememberFlag, depth)
	if kind&rememberFlag != 0 {
		u.objects[slot] = remembered{value, u.count - before}
	}
	return value
}

func (u *unmarshaller) contents(kind, depth int) any {
	switch kind {
	case 'N':
		return nil
	case 'T', 'F':
		return kind == 'T'
	case '.':
		return Ellipsis{}
	case 'i':
		u.noteSlash(0, 4)
		return u.int32()
	case 'l':
		return u.long()
	case 'g':
		u.noteSlash(4, 8)
		return math.Float64frombits(binary.LittleEndian.Uint64(u.take(8)))
	case 'y':
		u.take(16)
		return unreadable("a complex number")
	case 's':
		return u.take(u.int32())
	case 'u', 't', 'a', 'A':
		return string(u.take(u.int32()))
	case 'z', 'Z':
		return string(u.take(u.byte()))
	case '(':
		return u.items(u.int32(), depth)
	case ')':
		return u.items(u.byte(), depth)
	case '>':
		u.items(u.int32(), depth)
		return unreadable("a set")
	case 'c':
		return u.code(depth + 1)
	case 'r':
		slot := u.int32()
		if u.require(slot >= 0 && slot < len(u.objects) && u.objects[slot].weight > 0); u.err == nil {
			u.count += u.objects[slot].weight
			return u.objects[slot].value
		}
	}
	u.require(false)
	return nil
}

func (u *unmarshaller) noteSlash(from, to int) {
	u.hasSlash = u.hasSlash || to <= len(u.data) && slices.Contains(u.data[from:to], '/')
}

// long reads digits of 15 bits, the least first. Their count has the number's sign.
func (u *unmarshaller) long() any {
	count := u.int32()
	digits, value := u.take(2*max(count, -count)), 0
	if len(digits) > 8 {
		return unreadable("a whole number of more than 60 bits")
	}
	for i := len(digits) - 2; i >= 0; i -= 2 {
		value = value<<15 | int(binary.LittleEndian.Uint16(digits[i:])&0x7fff)
	}
	if count < 0 {
		return -value
	}
	return value
}

func (u *unmarshaller) items(count, depth int) []any {
	u.require(count >= 0)
	items := []any{}
	for i := 0; i < count && u.err == nil; i++ {
		items = append(items, u.object(depth+1))
	}
	return items
}

func next[T any](u *unmarshaller, depth int) T {
	value, ok := u.object(depth).(T)
	u.require(ok)
	return value
}

func (u *unmarshaller) names(depth int) (names []string) {
	for _, item := range next[[]any](u, depth) {
		name, isText := item.(string)
		u.require(isText && !strings.ContainsFunc(name, isNotOfAName))
		names = append(names, name)
	}
	return names
}

func isNotOfAName(r rune) bool {
	return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("_.<>", r)
}

// The kinds of variables, from 3.11 on.
const (
	cellVariable = 0x40
	freeVariable = 0x80
)

func (u *unmarshaller) code(depth int) *code {
	c, minor := &code{positional: u.int32()}, u.version.minor
	if minor >= 8 {
		u.int32() // how many parameters are positional only
	}
	c.keywordOnly = u.int32()
	if minor < 11 {
		u.int32() // how many locals there are
	}
	u.int32() // the size of the stack
	c.flags = u.int32()
	c.instructions, c.constants, c.names = next[[]byte](u, depth), next[[]any](u, depth), u.names(depth)
	if c.locals = u.names(depth); minor < 11 {
		c.free = u.names(depth)
		c.hasCells = len(u.names(depth)) > 0
	} else {
		kinds, all := next[[]byte](u, depth), c.locals
		u.require(len(kinds) == len(all))
		for i := len(all) - 1; i >= 0 && u.err == nil; i-- {
			if c.hasCells = c.hasCells || kinds[i]&cellVariable != 0; kinds[i]&freeVariable != 0 {
				u.require(len(c.locals) == i+1) // they come last
				c.locals, c.free = all[:i], all[i:]
			}
		}
	}
	c.file, c.name = next[string](u, depth), next[string](u, depth)
	if minor >= 11 {
		next[string](u, depth) // the qualified name
	}
	u.int32()              // the first line
	next[[]byte](u, depth) // the others
	if minor >= 11 {
		c.hasHandlers = len(next[[]byte](u, depth)) > 0
	}
	u.require(c.positional >= 0 && c.keywordOnly >= 0 && c.positional+c.keywordOnly <= len(c.locals) && !strings.ContainsFunc(c.name, isNotOfAName))
	return c
}
