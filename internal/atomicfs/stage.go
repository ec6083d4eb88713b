package atomicfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const stagePrefix = ".tfgopher-tmp-"

// A stage is the hidden folder of one write. Its owner holds a lock that the
// kernel drops if the owner dies, which is how leftovers are told from work in
// progress.
type stage struct {
	dir  string
	lock *os.File
}

func newStage(parent string) (*stage, error) {
	for {
		dir, err := os.MkdirTemp(parent, stagePrefix)
		if err != nil {
			return nil, err
		}
		s, err := claim(dir)
		if err == nil {
			return s, nil
		}
		// Until it is locked, a new stage looks like a leftover to others.
		if !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) {
			_ = os.RemoveAll(dir)
			return nil, err
		}
	}
}

func claim(dir string) (*stage, error) {
	lock, err := tryLock(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	return &stage{dir: dir, lock: lock}, nil
}

func (s *stage) content() string { return filepath.Join(s.dir, "content") }

// remove deletes the lock after the content, so it cannot delete the content of
// a next owner. What it fails to delete is left for the next write.
func (s *stage) remove() {
	_ = os.RemoveAll(s.content())
	_ = os.Remove(s.lock.Name())
	_ = s.lock.Close()
	_ = os.Remove(s.dir)
}

// Clean removes what killed writers left in dir, as far as it can. Every write
// does so too; Clean is for a run that finds it has nothing to write.
func Clean(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), stagePrefix) {
			continue
		}
		if s, err := claim(filepath.Join(dir, entry.Name())); err == nil {
			s.remove()
		}
	}
}
