//go:build !linux

package pool

import "os"

func memoryFile() (writer, reader *os.File, err error) { return diskFile() }

func gather(*os.File, int, func() bool) {}
