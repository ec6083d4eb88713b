package serving

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// folder is where one version's files are.
type folder struct {
	fsys fs.FS
	name string // for messages
}

func (c ModelConfig) open(name string) (folder, error) {
	if c.FS == nil {
		name = filepath.Join(c.Path, name)
		return folder{os.DirFS(name), name}, nil
	}
	name = path.Join(c.Path, name)
	fsys, err := fs.Sub(c.FS, name)
	return folder{fsys, name}, err
}

// folders lists the versions that the source holds now.
func (c ModelConfig) folders() (map[int64]folder, error) {
	if c.FS == nil && c.Path == "" {
		return nil, nil
	}
	root, err := c.open(".")
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(root.fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("reading the folder %s: %w", root.name, err)
	}
	found := map[int64]folder{}
	for _, entry := range entries {
		if name := entry.Name(); name == "saved_model.pb" || name == "saved_model.pbtxt" {
			return map[int64]folder{1: root}, nil
		}
		if number, err := strconv.ParseUint(entry.Name(), 10, 63); err == nil && !entry.Type().IsRegular() {
			if found[int64(number)], err = c.open(entry.Name()); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// fingerprint changes when the folder's files do. Unreadable files count as absent,
// since loading reports them.
func (f folder) fingerprint() string {
	var fingerprint strings.Builder
	_ = fs.WalkDir(f.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := fs.Stat(f.fsys, name); err == nil {
				_, _ = fmt.Fprintln(&fingerprint, name, info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return fingerprint.String()
}
