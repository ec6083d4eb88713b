// Package goroutine helps to run the user's code safely. It tells goroutines apart, so
// that code which is called back under a lock does not wait for itself, and carries
// a panic to the goroutine that can recover it.
package goroutine

import (
	"bytes"
	"runtime"
	"strconv"
)

// ID returns the number of the calling goroutine, which is never 0. It takes some microseconds.
func ID() uint64 {
	header := make([]byte, 32) // "goroutine 18 [running]:"
	id, _ := strconv.ParseUint(string(bytes.Fields(header[:runtime.Stack(header, false)])[1]), 10, 64)
	return id
}
