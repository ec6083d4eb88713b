package atomicfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// checkLocal refuses a URL, which would otherwise become a folder called "s3:".
func checkLocal(path string) error {
	if scheme, _, ok := strings.Cut(path, "://"); ok && !strings.Contains(scheme, "/") {
		return fmt.Errorf("%s is not a local path; only a model can go to a bucket, and in Go that takes bucket.Upload", path)
	}
	return nil
}

// CheckFile returns an error if [WriteFile] could not begin at path. It leaves nothing behind, and makes no folder.
func CheckFile(path string) error {
	if err := checkLocal(path); err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("expected a file or nothing there, found %s", describe(old.Mode().Type()))
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	parent := filepath.Dir(path)
	for _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != filepath.Dir(parent); _, err = os.Stat(parent) {
		parent = filepath.Dir(parent)
	}
	s, err := newStage(parent)
	if err == nil {
		s.remove()
	}
	return err
}
