package pool

import (
	"fmt"
	"os"
	"unsafe"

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

// hugePage is their size on x86-64, and on arm64 with pages of 4 KiB.
const hugePage = 2 << 20

// gather moves a file in memory into huge pages, until stop says so. A small batch spends its time waiting
// for weights, and those that lie side by side come about a tenth sooner. It does nothing before Linux 6.1.
func gather(file *os.File, size int, stop func() bool) {
	if size -= size % hugePage; size == 0 {
		return
	}
	// The kernel wants addresses that are aligned like their offsets.
	room, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return
	}
	defer func() { _ = unix.Munmap(room) }()
	aligned := room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:][:size]
	_, err = unix.MmapPtr(int(file.Fd()), 0, unsafe.Pointer(&aligned[0]), uintptr(size), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_FIXED)
	for ; err == nil && len(aligned) > 0 && !stop(); aligned = aligned[hugePage:] {
		if err = unix.Madvise(aligned[:hugePage], unix.MADV_COLLAPSE); err == unix.EAGAIN { // A call is using the page.
			err = nil
		}
	}
}
