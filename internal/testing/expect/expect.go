// Package expect has the checks of errors that the tests of all packages share.
package expect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// NoError ends the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error fails the test unless there is an error, whose text has each of the parts.
func Error(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got the error %v, want one with %q", err, parts)
	}
}

// OneLine checks that err is one line of moderate length, with all of the parts.
func OneLine(t *testing.T, err error, parts ...string) {
	t.Helper()
	text := fmt.Sprint(err)
	lacks := func(part string) bool { return !strings.Contains(text, part) }
	if err == nil || len(text) > 2000 || strings.Contains(text, "\n") || slices.ContainsFunc(parts, lacks) {
		t.Errorf("want one line with %q, got %.2500q", parts, text)
	}
}

// ErrorOf drops the first of two results.
func ErrorOf[T any](_ T, err error) error { return err }
