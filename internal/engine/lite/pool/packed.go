package pool

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// packedFiles holds the packed weights of all pools. Models that differ only in their
// shapes pack to the same bytes, and so need one file between them.
var packedFiles struct {
	sync.Mutex
	all []*packedFile
}

type packedFile struct {
	*os.File
	size      int64
	users     int
	released  atomic.Bool
	gathering sync.WaitGroup
}

// sharePacked takes over a file, and returns it or an equal one, which must be released.
func sharePacked(file *os.File, size int64) *packedFile {
	packedFiles.Lock()
	defer packedFiles.Unlock()
	for _, other := range packedFiles.all {
		if other.size == size && equalFiles(file, other.File, size) {
			other.users++
			_ = file.Close()
			return other
		}
	}
	added := &packedFile{File: file, size: size, users: 1}
	added.gathering.Go(func() { gather(file, int(size), added.released.Load) })
	packedFiles.all = append(packedFiles.all, added)
	return added
}

func equalFiles(a, b io.ReaderAt, size int64) bool {
	const chunk = 1 << 16
	x, y := make([]byte, chunk), make([]byte, chunk)
	for at := int64(0); at < size; at += chunk {
		count := min(chunk, size-at)
		_, xErr := a.ReadAt(x[:count], at)
		_, yErr := b.ReadAt(y[:count], at)
		if xErr != nil || yErr != nil || !bytes.Equal(x[:count], y[:count]) {
			return false
		}
	}
	return true
}

// file is nil for a model with nothing to pack.
func (p *packedFile) file() *os.File {
	if p == nil {
		return nil
	}
	return p.File
}

func (p *packedFile) release() {
	packedFiles.Lock()
	defer packedFiles.Unlock()
	if p.users--; p.users == 0 {
		packedFiles.all = slices.DeleteFunc(packedFiles.all, func(other *packedFile) bool { return other == p })
		p.released.Store(true)
		p.gathering.Wait()
		_ = p.Close()
	}
}
