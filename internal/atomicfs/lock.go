package atomicfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

var errLocked = errors.New("locked by another writer")

// Lock waits until the caller alone, among all processes, holds the lock file
// at path, which it creates with its parents. Closing the result, or the end of
// the process, releases the lock. The file stays.
func Lock(ctx context.Context, path string) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return nil, err
	}
	for {
		f, err := tryLock(path)
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, errLocked) {
			return nil, err
		}
		select { // A blocking flock cannot be cancelled.
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func tryLock(path string) (_ *os.File, err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = f.Close()
		}
	}()
	switch err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return nil, errLocked
	case err != nil:
		return nil, &fs.PathError{Op: "flock", Path: path, Err: err}
	}
	// The last holder may have deleted the file between our open and our lock.
	held, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if current, err := os.Stat(path); err != nil || !os.SameFile(held, current) {
		return nil, errLocked
	}
	return f, nil
}
