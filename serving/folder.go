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
	source Source
	fsys   fs.FS // of the source, or empty if that is a single file or a name
	single bool
	stored *stored                             // if it is in a store; the source has only names until it is fetched
	live   func(context.Context, string) error // exports it, if it is a snapshot
}

func onDisk(dir string) folder { return folder{source: Source{Path: dir}, fsys: os.DirFS(dir)} }

func single(source Source) folder { return folder{source: source, fsys: embed.FS{}, single: true} }

// source returns the source of a file or folder within the model's.
func (c ModelConfig) source(name string) Source {
	if c.FS == nil {
		return Source{Path: filepath.Join(c.Path, name)}
	}
	return Source{FS: c.FS, Path: path.Join(c.Path, name)}
}

func (c ModelConfig) open(name string) (folder, error) {
	source := c.source(name)
	if c.FS == nil {
		return onDisk(source.Path), nil
	}
	fsys, err := fs.Sub(c.FS, source.Path)
	return folder{source: source, fsys: fsys}, err
}

func (s Source) stat() (fs.FileInfo, error) {
	if s.FS == nil {
		return os.Stat(s.Path)
	}
	return fs.Stat(s.FS, s.Path)
}

// isFile reports whether a source is a model in one file.
func (all formats) isFile(s Source) bool {
	info, err := s.stat()
	_, listed := s.FS.(listing)
	return err == nil && !info.IsDir() && ((s.FS == nil || listed) && filecheck.NamesTFLiteFile(s.Path) || all.of(s) != nil)
}

// folders lists the versions that the source holds now.
func (c ModelConfig) folders(all formats) (map[int64]folder, error) {
	switch {
	case c.FS == nil && c.Path == "":
		return nil, nil
	case c.FS == nil && strings.Contains(c.Path, "://"):
		return map[int64]folder{1: single(Source{Path: c.Path})}, nil
	case all.isFile(c.source(".")):
		return map[int64]folder{1: single(c.source("."))}, nil
	}
	root, err := c.open(".")
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(root.fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("reading the folder %s: %w", root.source.Path, err)
	}
	found := map[int64]folder{}
	for _, entry := range entries {
		name := entry.Name()
		if name == "saved_model.pb" || name == "saved_model.pbtxt" {
			return map[int64]folder{1: root}, nil
		}
		stem := strings.TrimSuffix(name, path.Ext(name))
		number, err := strconv.ParseUint(stem, 10, 63)
		switch {
		case err != nil:
		case stem == name && !entry.Type().IsRegular():
			if found[int64(number)], err = c.open(name); err != nil {
				return nil, err
			}
		case found[int64(number)].fsys == nil && all.isFile(c.source(name)):
			found[int64(number)] = single(c.source(name))
		}
	}
	isTFLite := func(entry fs.DirEntry) bool { return filecheck.NamesTFLiteFile(entry.Name()) }
	if len(found) == 0 && (slices.ContainsFunc(entries, isTFLite) || all.of(root.source) != nil) {
		found[1] = root
	}
	return found, nil
}

func (f folder) load(ctx context.Context, all formats, options saving.LoadOptions) (_ Servable, err error) {
	var saved *saving.Model
	if f.live != nil {
		return f.snapshot(ctx, all, options)
	} else if format := all.of(f.source); format != nil {
		return format.Load(ctx, f.source, options)
	} else if f.single {
		saved, err = saving.LoadWith(ctx, f.source.Path, options)
	} else {
		saved, err = saving.LoadFS(ctx, f.fsys, options)
	}
	return Servable{Saved: saved, Close: saved.Close}, err
}

// fingerprint changes when the folder's files do. Unreadable files count as absent,
// since loading reports them.
func (f folder) fingerprint() string {
	if f.stored != nil {
		return f.stored.fingerprint()
	}
	if f.single {
		info, err := f.source.stat()
		if err != nil {
			return ""
		}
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
