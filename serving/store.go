package serving

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/filecheck"
)

// A Store keeps models away from the local disk, under URLs, for [Options.Store].
// Package serving/bucket has the one for s3:// and gs://.
type Store interface {
	// Holds reports whether a [ModelConfig.Path] is one of the store's URLs.
	Holds(url string) bool
	// List returns all the files in the folder at url by their paths within it, or else the one file there
	// as ".". Each has a text that changes when the file does. It is called at every search for versions.
	List(ctx context.Context, url string) (map[string]string, error)
	// Fetch copies a version, which is a file or a folder, to a local path. It must fail rather than give a part
	// of one. After an error with the code tf.Unavailable it is called again at the next search.
	Fetch(ctx context.Context, url, path string) error
}

// stored is a version in a store.
type stored struct {
	store  Store
	url    string
	stamps map[string]string // of its files, as it was listed
}

// listing is the names in a store, in the form in which versions are found and formats are asked.
type listing struct{ fstest.MapFS }

// folders lists the versions that the model's source holds now.
func (m *model) folders(ctx context.Context) (map[int64]folder, error) {
	options, url := &m.manager.options, strings.TrimSuffix(m.config.Path, "/")
	if !m.config.isIn(options.Store) {
		return m.config.folders(options.Formats)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	stamps, err := options.Store.List(ctx, url)
	if err != nil || len(stamps) == 0 {
		return nil, err
	}
	root, names := path.Base(url), listing{fstest.MapFS{}}
	within := map[string]map[string]string{root: stamps} // the files of each possible version
	for name, stamp := range stamps {
		names.MapFS[path.Join(root, name)] = &fstest.MapFile{}
		if top, _, _ := strings.Cut(name, "/"); top != "." {
			if top = path.Join(root, top); within[top] == nil {
				within[top] = map[string]string{}
			}
			within[top][name] = stamp
		}
	}
	found, err := ModelConfig{FS: names, Path: root}.folders(options.Formats)
	for number, f := range found {
		f.stored = &stored{options.Store, url + strings.TrimPrefix(f.source.Path, root), within[f.source.Path]}
		found[number] = f
	}
	return found, err
}

func (c ModelConfig) isIn(store Store) bool {
	return c.FS == nil && store != nil && store.Holds(c.Path)
}

func (s *stored) fingerprint() string { return fmt.Sprint(s.stamps) } // A map is printed in order.

// completes reports whether a version has gained files and kept the rest, as when its upload had only paused.
func (s *stored) completes(former *stored) bool {
	return s != nil && former != nil && len(s.stamps) > len(former.stamps) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(former.stamps)), func(name string) bool { return s.stamps[name] != former.stamps[name] })
}

// fetch puts a copy of a stored version in its folder's place.
func (v *Version) fetch(ctx context.Context) error {
	dir, remove, err := atomicfs.TempDir()
	if err != nil {
		return err
	}
	v.removeFiles = remove
	f := v.folder
	local := filepath.Join(dir, path.Base(f.source.Path))
	if err := f.stored.store.Fetch(ctx, f.stored.url, local); err != nil {
		return err
	}
	if v.folder = onDisk(local); f.single {
		v.folder = single(Source{Path: local})
	}
	v.folder.stored = f.stored
	return nil
}

// name is what logs and errors call a folder.
func (f folder) name() string {
	if f.stored != nil {
		return f.stored.url
	}
	return f.source.Path
}

// explain has an error speak of a stored version, rather than of its copy.
func (f folder) explain(err error) error {
	if err == nil || f.stored == nil || f.source.FS != nil {
		return err
	}
	return filecheck.Rename(err, f.source.Path, f.stored.url)
}
