package atomicfs

import (
	"io/fs"
	"os"
	"sync"
)

// TempDir makes a private folder in $TMPDIR. If the process is killed before it
// calls remove, the next call of TempDir in any process removes the folder.
func TempDir() (dir string, remove func(), err error) {
	Clean(os.TempDir())
	s, err := newStage(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	if err := os.Mkdir(s.content(), fs.ModePerm); err != nil {
		s.remove()
		return "", nil, err
	}
	return s.content(), sync.OnceFunc(s.remove), nil
}
