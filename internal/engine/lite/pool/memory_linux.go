package pool

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// memoryFile is like diskFile, but needs no folder, and no disk can fill up under it.
func memoryFile() (writer, reader *os.File, err error) {
	const name = "tfgopher-litert"
	if fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC); err == nil {
		if writer, reader, err := withReader(os.NewFile(uintptr(fd), name), fmt.Sprint("/proc/self/fd/", fd)); err == nil {
			return writer, reader, nil
		}
	}
	return diskFile()
}
