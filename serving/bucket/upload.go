package bucket

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Upload calls write, such as a Keras model's Export or Save method, with a path in $TMPDIR, and
// copies the file or folder that it makes to url. A path that is not a bucket's goes straight to write.
//
// It replaces an earlier model of the same kind, and refuses a folder that holds anything else. A file
// is replaced at once. While a folder is written, and after that has failed, it holds no model that
// would load. Two uploads must not write one folder at the same time.
func Upload(ctx context.Context, url string, write func(ctx context.Context, path string) error) error {
	if write == nil {
		return wire.Errorf(tf.InvalidArgument, "an upload needs a function that writes the model")
	}
	if !IsURL(url) {
		return write(ctx, url)
	}
	at, err := new(Store).open(ctx, url)
	if err != nil {
		return err
	}
	if _, err := at.list(ctx); err != nil { // Writing may take long, so try the bucket first.
		return err
	}
	dir, remove, err := atomicfs.TempDir()
	if err != nil {
		return err
	}
	defer remove()
	local := filepath.Join(dir, at.base())
	if err := write(ctx, local); err != nil {
		return err
	}
	names, err := filesAt(local)
	if err != nil || len(names) == 0 {
		return wire.Errorf(tf.InvalidArgument, "nothing was written that could go to %s (%v)", at, err)
	}
	return at.replace(ctx, local, names)
}

// filesAt returns the names of the files in a folder, or "." for a file.
func filesAt(root string) (names []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			path, err = filepath.Rel(root, path)
			names = append(names, path)
		}
		return err
	})
	return names, err
}

// keyFiles are those by which loaders know a SavedModel, a folder like the hub's, and a checkpoint.
var keyFiles = []string{"saved_model.pb", "saved_model.pbtxt", "config.json", "variables.index"}

// savedModelExtras are the parts that one SavedModel may have, and the next lack.
var savedModelExtras = []string{"saved_model.pbtxt", "variables", "assets", "assets.extra", "fingerprint.pb", "keras_metadata.pb", "debug"}

func topOf(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

func (at place) replace(ctx context.Context, local string, names []string) error {
	objects, err := at.list(ctx)
	if err != nil {
		return err
	}
	old := slices.Sorted(maps.Keys(objects))
	replaceable := map[string]bool{}
	for _, name := range names {
		replaceable[topOf(name)] = true
	}
	for _, name := range old {
		top := topOf(name)
		if !objects[name].isFile || !replaceable[top] && (!replaceable[keyFiles[0]] || !slices.Contains(savedModelExtras, top)) {
			return wire.Errorf(tf.AlreadyExists, "%s holds %.300q, which is no part of what is written and would be lost; choose a new or empty folder", at, at.keyOf(name))
		}
	}
	if at.keyOf(names[0]) == "." {
		return wire.Errorf(tf.InvalidArgument, "a file needs a name in the bucket, as in %s/NAME", at)
	}
	isKey := func(name string) bool { return slices.Contains(keyFiles, name) }
	isStale := func(name string) bool { return !slices.Contains(names, name) }
	put := func(ctx context.Context, name string) error { return at.upload(ctx, name, filepath.Join(local, name)) }
	for _, step := range []struct {
		do    func(context.Context, string) error
		names []string
		only  func(string) bool
	}{
		// A lone key file is replaced at once, so that its folder is never empty.
		{at.delete, old, func(name string) bool { return isKey(name) && (len(old) > 1 || !slices.Equal(old, names)) }},
		{put, names, func(name string) bool { return !isKey(name) }},
		{at.delete, old, func(name string) bool { return isStale(name) && !isKey(name) }},
		{put, names, isKey},
	} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(transfersAtOnce)
		for _, name := range step.names {
			if step.only(name) {
				group.Go(func() error { return step.do(ctx, name) })
			}
		}
		if err := group.Wait(); err != nil {
			return at.failure("writing", err)
		}
	}
	return nil
}

func (at place) upload(ctx context.Context, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return at.client.Upload(ctx, at.keyOf(name), file, &blob.WriterOptions{ContentType: "application/octet-stream"})
}

func (at place) delete(ctx context.Context, name string) error {
	if err := at.client.Delete(ctx, at.keyOf(name)); gcerrors.Code(err) != gcerrors.NotFound || isRefusal(err) {
		return err
	}
	return nil
}
