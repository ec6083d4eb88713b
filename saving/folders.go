package saving

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/tf"
)

// replaceFolder writes dir atomically. What is there must be empty, or of this
// kind: it holds the first of parts, and nothing that matches none of them.
func replaceFolder(ctx context.Context, dir, kind string, parts []string, fill func(staged string) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w", kind, err)
	}
	matches := func(entry fs.DirEntry, pattern string) bool {
		ok, _ := filepath.Match(pattern, entry.Name())
		return ok
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".DS_Store" })
	ofKind := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matches(entry, parts[0]) })
	for _, entry := range entries {
		if !ofKind || !slices.ContainsFunc(parts, func(part string) bool { return matches(entry, part) }) {
			return tf.Errorf(tf.AlreadyExists, "%s holds %q, which is no part of %s and would be lost; choose a new or empty folder", dir, entry.Name(), kind)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return atomicfs.WriteDir(dir, func(staged string) error {
		if err := fill(staged); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// folderOnDisk returns the folder that fsys is a plain view of, or "".
func folderOnDisk(fsys fs.FS) string {
	diskName := func(name string) string {
		f, err := fsys.Open(name)
		if err != nil {
			return ""
		}
		defer f.Close()
		if file, ok := f.(*os.File); ok {
			return filepath.Clean(file.Name())
		}
		return ""
	}
	root := diskName(".")
	err := fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		if root == "" || diskName(name) != filepath.Join(root, name) {
			return fs.ErrInvalid
		}
		return err
	})
	if err != nil {
		return ""
	}
	return root
}

// copyTree copies a file or a folder of fsys. Unlike [os.CopyFS] it follows
// links, whose targets would not be in the copy.
func copyTree(target string, fsys fs.FS, name string) error {
	source, err := fsys.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err != nil {
		return err
	} else if info.IsDir() {
		return copyFolder(target, fsys, name)
	}
	copied, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

func copyFolder(target string, fsys fs.FS, name string) error {
	entries, err := fs.ReadDir(fsys, name)
	if err == nil {
		err = os.MkdirAll(target, 0o777)
	}
	for _, entry := range entries {
		if err == nil {
			err = copyTree(filepath.Join(target, entry.Name()), fsys, path.Join(name, entry.Name()))
		}
	}
	return err
}
