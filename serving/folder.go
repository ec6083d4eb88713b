package serving

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/saving"
)

// folder is where one version's files are.
type folder struct {
	fsys fs.FS
	name string // for messages
	file string // the .tflite file on disk, if the model's path names that alone; fsys is then empty
}

func (c ModelConfig) open(name string) (folder, error) {
	if c.FS == nil {
		name = filepath.Join(c.Path, name)
		return folder{fsys: os.DirFS(name), name: name}, nil
	}
	name = path.Join(c.Path, name)
	fsys, err := fs.Sub(c.FS, name)
	return folder{fsys: fsys, name: name}, err
}

// folders lists the versions that the source holds now.
func (c ModelConfig) folders() (map[int64]folder, error) {
	if c.FS == nil && c.Path == "" {
		return nil, nil
	}
	if c.FS == nil && filecheck.NamesTFLiteFile(c.Path) {
		if info, err := os.Stat(c.Path); err == nil && !info.IsDir() {
			return map[int64]folder{1: {fsys: embed.FS{}, name: c.Path, file: c.Path}}, nil
		}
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
	if len(found) == 0 && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return filecheck.NamesTFLiteFile(entry.Name()) }) {
		found[1] = root
	}
	return found, nil
}

func (f folder) load(ctx context.Context, options saving.LoadOptions) (*saving.Model, error) {
	if f.file != "" {
		return saving.LoadWith(ctx, f.file, options)
	}
	return saving.LoadFS(ctx, f.fsys, options)
}

// fingerprint changes when the folder's files do. Unreadable files count as absent,
// since loading reports them.
func (f folder) fingerprint() string {
	if info, err := os.Stat(f.file); err == nil {
		return fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
	}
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
