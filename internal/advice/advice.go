// Package advice words the cure in an error twice: for a Go program, which has
// options and functions, and for the command, which has flags.
package advice

import "strings"

type advice struct{ inGo, inCommand string }

func (a *advice) Error() string { return a.inGo }

// New returns a cure to put in an error with %w. Its text is inGo.
func New(inGo, inCommand string) error { return &advice{inGo, inCommand} }

// ForCommand returns the text of an error, with the command's wording of each cure in it.
func ForCommand(err error) string { return reword(err.Error(), err) }

func reword(text string, err error) string {
	switch err := err.(type) { //nolint:errorlint // it visits each error of the tree
	case *advice:
		return strings.Replace(text, err.inGo, err.inCommand, 1)
	case interface{ Unwrap() error }:
		return reword(text, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			text = reword(text, inner)
		}
	}
	return text
}
