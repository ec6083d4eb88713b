// Package atomicfs replaces a file or a folder all at once.
//
// The new content is written in a hidden folder beside the target, synced, and
// renamed into place. Whether the writer fails or is killed, the target is
// wholly old or wholly new. Each write also removes what killed writers left in
// the same parent folder. Concurrent writers are safe: the last one wins.
package atomicfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path with what write produces. The writer is
// buffered. Missing parents are created, a symbolic link is written through,
// and a replaced file keeps its permissions.
func WriteFile(path string, write func(w io.Writer) error) error {
	return replace(path, 0, func(staged string, perm fs.FileMode) error {
		f, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm&0o666)
		if err != nil {
			return err
		}
		defer f.Close()
		w := bufio.NewWriter(f)
		if err := write(w); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		return f.Close()
	})
}

// WriteDir replaces the folder at path with what fill puts in the empty folder
// dir. Missing parents, links and permissions are treated as by [WriteFile].
// All that the old folder held is deleted, so the caller must first make sure
// that it is the caller's to replace.
func WriteDir(path string, fill func(dir string) error) error {
	return replace(path, fs.ModeDir, func(staged string, perm fs.FileMode) error {
		if err := os.Mkdir(staged, perm|0o700); err != nil {
			return err
		}
		return fill(staged)
	})
}

type builder func(staged string, perm fs.FileMode) error

func replace(path string, kind fs.FileMode, build builder) error {
	if path == "" {
		return errors.New("the path to write is empty")
	}
	if err := checkLocal(path); err != nil {
		return err
	}
	if err := buildAndCommit(path, kind, build); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func buildAndCommit(path string, kind fs.FileMode, build builder) error {
	target, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	perm := fs.ModePerm
	old, err := os.Stat(target)
	exists := err == nil
	switch {
	case exists && old.Mode().Type() != kind:
		return fmt.Errorf("expected %s or nothing there, found %s", describe(kind), describe(old.Mode().Type()))
	case exists:
		perm = old.Mode().Perm()
		if target, err = filepath.EvalSymlinks(target); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}

	parent := filepath.Dir(target)
	if err := os.MkdirAll(parent, fs.ModePerm); err != nil {
		return err
	}
	Clean(parent)
	s, err := newStage(parent)
	if err != nil {
		return err
	}
	defer s.remove()

	if err := build(s.content(), perm); err != nil {
		return err
	}
	if exists {
		// The umask may have narrowed the permissions.
		if err := os.Chmod(s.content(), perm); err != nil {
			return err
		}
	}
	if err := syncTree(s.content()); err != nil {
		return err
	}
	err = os.Rename(s.content(), target)
	if kind.IsDir() && errors.Is(err, fs.ErrExist) {
		if err = exchange(s.content(), target); err != nil {
			return fmt.Errorf("cannot swap in the new folder (remove the old one, or choose another name): %w", err)
		}
	}
	if err != nil {
		return err
	}
	return syncPath(parent)
}

func describe(kind fs.FileMode) string {
	switch {
	case kind.IsDir():
		return "a folder"
	case kind.IsRegular():
		return "a file"
	}
	return "a device, pipe or socket"
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return syncPath(path)
	})
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
