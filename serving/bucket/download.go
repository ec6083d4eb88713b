package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// A Copy is a model on the local disk.
type Copy struct {
	_ compat.Growable

	// Path is the file or folder to load.
	Path string

	remove func()
}

// Close removes what was downloaded. A SavedModel may read its assets later, so close the model first.
func (c *Copy) Close() error {
	if c != nil && c.remove != nil {
		c.remove()
	}
	return nil
}

// Download copies the object or folder at url into $TMPDIR, as [Store.Fetch] does.
// A path that is not a bucket's is returned as it is, so that a program can take either.
func Download(ctx context.Context, url string) (*Copy, error) {
	if !IsURL(url) {
		return &Copy{Path: url}, nil
	}
	l, err := parse(url)
	if err != nil {
		return nil, err
	}
	dir, remove, err := atomicfs.TempDir()
	if err != nil {
		return nil, err
	}
	local := &Copy{Path: filepath.Join(dir, l.base()), remove: remove}
	if err := new(Store).Fetch(ctx, url, local.Path); err != nil {
		remove()
		return nil, err
	}
	return local, nil
}

// Fetch copies the object or folder at url to a local path that is not in use. If it fails, it leaves
// nothing there. The code is tf.Unavailable if the objects were changing or the bucket failed.
func (s *Store) Fetch(ctx context.Context, url, path string) error {
	at, err := s.open(ctx, url)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); path == "" || err == nil {
		return wire.Errorf(tf.AlreadyExists, "a copy of %s needs a path that is not in use, got %q", at, path)
	}
	objects, err := at.list(ctx)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return wire.WithCode(tf.NotFound, &fs.PathError{Op: "reading", Path: at.String(), Err: fs.ErrNotExist})
	}
	names := slices.Sorted(maps.Keys(objects))
	if i := slices.IndexFunc(names, func(name string) bool { return !objects[name].isFile }); i >= 0 {
		return wire.Errorf(tf.InvalidArgument, "%s holds an object called %.300q, which cannot be a file in a folder", at, names[i])
	}
	if wait := s.timeToSettle(objects); wait > 0 {
		if err := cmp.Or(sleep(ctx, wait), at.stillHolds(ctx, objects)); err != nil {
			return err
		}
	}
	group, transfers := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	for name, o := range objects {
		group.Go(func() error { return at.download(transfers, name, o, filepath.Join(path, name)) })
	}
	err = at.failure("reading", group.Wait())
	if err = cmp.Or(at.stillHolds(ctx, objects), err); err != nil { // A change explains a failure best.
		return errors.Join(err, os.RemoveAll(path))
	}
	return nil
}

// timeToSettle trusts the bucket's times only for what is long past. Its clock is not ours, and
// S3 dates a large object by when its upload began.
func (s *Store) timeToSettle(objects map[string]object) time.Duration {
	wait := cmp.Or(s.SettleTime, defaultSettleTime)
	longPast := s.firstUse.Add(-wait - 15*time.Minute).UnixNano()
	for name, o := range objects {
		if name != "." && o.written > longPast {
			return wait
		}
	}
	return 0
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (at place) stillHolds(ctx context.Context, objects map[string]object) error {
	now, err := at.list(ctx)
	if err == nil && !maps.Equal(now, objects) {
		return wire.Errorf(tf.Unavailable, "%s is still being written", at)
	}
	return err
}

// download goes on where a connection broke, for as long as that gets further.
func (at place) download(ctx context.Context, name string, o object, path string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), fs.ModePerm); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	for offset, failures := int64(0), 0; ; {
		r, err := at.client.NewRangeReader(ctx, at.keyOf(name), offset, -1, onlyTagged(o.tag))
		if err != nil { // The SDK has tried again already.
			return err
		}
		n, err := io.Copy(file, r)
		_ = r.Close() // It says nothing of what was read.
		if offset += n; err == nil && offset < r.Size() {
			err = io.ErrUnexpectedEOF
		}
		if failures++; n > 0 {
			failures = 0
		}
		// With every byte in hand, the failure is that of a checksum.
		_, local := errors.AsType[*fs.PathError](err)
		if err == nil || local || failures == tries || offset == r.Size() {
			return err
		}
		if err := sleep(ctx, time.Duration(failures)*pause); err != nil {
			return err
		}
	}
}
