package base

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Disabled reports whether TFGOPHER_DISABLE, a list with commas, names a route or a pass.
func Disabled(name string) bool {
	return slices.Contains(strings.Split(os.Getenv("TFGOPHER_DISABLE"), ","), name)
}

// Debugging reports whether TFGOPHER_DEBUG asks for graphs and routes to be printed.
func Debugging() bool {
	on, _ := strconv.ParseBool(os.Getenv("TFGOPHER_DEBUG"))
	return on
}

// Debugf prints a line to standard error, if [Debugging].
func Debugf(format string, args ...any) {
	if Debugging() {
		fmt.Fprintf(os.Stderr, "tfgopher: "+format+"\n", args...)
	}
}
