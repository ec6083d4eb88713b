// Package meter measures what this process holds, on Linux.
package meter

import (
	"fmt"
	"os"
	"strings"
)

// Private returns the bytes of resident memory that no file backs. The pages of
// files are left out because the system may drop them, which would hide growth.
func Private() (int, error) { return kibibytes("RssAnon") }

// Data returns the bytes that count against RLIMIT_DATA.
func Data() (int, error) { return kibibytes("VmData") }

// Threads returns the number of OS threads, native ones included.
func Threads() (int, error) { return status("Threads") }

// OpenFiles returns the number of open file descriptors.
func OpenFiles() (int, error) {
	entries, err := os.ReadDir("/proc/self/fd")
	return len(entries), err
}

func kibibytes(field string) (int, error) {
	n, err := status(field)
	return n << 10, err
}

func status(field string) (n int, err error) {
	text, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	_, err = fmt.Sscan(rest, &n)
	return n, err
}
