// Package naming makes and shows the names of layers, variables and nodes.
package naming

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Set hands out each name once. The zero value is ready for use.
type Set struct {
	next map[string]int // for each name that is taken, the number to try after it
}

// Take returns name, with a number after it if it is taken: dense, dense_1, dense_2.
func (s *Set) Take(name string) string {
	if s.next == nil {
		s.next = map[string]int{}
	}
	free := name
	for s.Has(free) {
		free = name + "_" + strconv.Itoa(s.next[name])
		s.next[name]++
	}
	s.next[free] = 1
	return free
}

// Has reports whether a name is taken.
func (s *Set) Has(name string) bool { return s.next[name] > 0 }

var (
	wordStart    = regexp.MustCompile(`(.)([A-Z][a-z]+)`)
	upperAtLower = regexp.MustCompile(`([a-z])([A-Z])`)
)

// SnakeCase spells a class name as Keras does: Conv2DTranspose is conv2d_transpose, and MeanIoU is mean_io_u.
func SnakeCase(class string) string {
	return strings.ToLower(upperAtLower.ReplaceAllString(wordStart.ReplaceAllString(class, "${1}_$2"), "${1}_$2"))
}

// Printable quotes a name that would upset a table or steer a terminal.
func Printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
