// Package meter measures what a process holds, on Linux.
package meter

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Private returns the bytes of resident memory that no file backs. The pages of
// files are left out because the system may drop them, which would hide growth.
func Private() (int, error) { return PrivateOf(os.Getpid()) }

// PrivateOf is Private for any process.
func PrivateOf(pid int) (int, error) { return kibibytes(pid, "RssAnon") }

// OwnOf is PrivateOf with the files that the process keeps in memory, each page once however often it is mapped.
func OwnOf(pid int) (int, error) {
	anonymous, anonymousErr := field(pid, "smaps_rollup", "Pss_Anon")
	shared, sharedErr := field(pid, "smaps_rollup", "Pss_Shmem")
	return (anonymous + shared) << 10, errors.Join(anonymousErr, sharedErr)
}

// ResidentOf returns the bytes that a process has resident, the pages of files included.
func ResidentOf(pid int) (int, error) { return kibibytes(pid, "VmRSS") }

// PeakOf returns the most bytes that a process has had resident.
func PeakOf(pid int) (int, error) { return kibibytes(pid, "VmHWM") }

// ResetPeakOf lowers a process's peak to what it has resident now.
func ResetPeakOf(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

// Data returns the bytes that count against RLIMIT_DATA.
func Data() (int, error) { return kibibytes(os.Getpid(), "VmData") }

// Threads returns the number of OS threads, native ones included.
func Threads() (int, error) { return status(os.Getpid(), "Threads") }

// OpenFiles returns the number of open file descriptors.
func OpenFiles() (int, error) {
	entries, err := os.ReadDir("/proc/self/fd")
	return len(entries), err
}

func kibibytes(pid int, field string) (int, error) {
	n, err := status(pid, field)
	return n << 10, err
}

func status(pid int, name string) (int, error) { return field(pid, "status", name) }

func field(pid int, file, name string) (n int, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, err = fmt.Sscan(rest, &n)
	return n, err
}
