package bucket

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	defaultSettleTime = 5 * time.Second
	transfersAtOnce   = 8
	tries             = 3
	pause             = 200 * time.Millisecond // between tries
)

// maxObjects bounds a listing.
var maxObjects = 100_000

// A Store is the buckets that the process can reach, for serving's Options.Store. The zero
// value is ready to use. It must not be copied afterwards, and needs no closing.
type Store struct {
	_ compat.Growable

	// SettleTime is how long the objects of a folder must be seen to stay the same before it is
	// read. Make it longer than any pause within an upload. The default is 5 seconds, and a negative one is
	// none. There is no wait for a folder that was 15 minutes older than that when the store was first used.
	SettleTime time.Duration

	mu       sync.Mutex
	buckets  map[location]*blob.Bucket
	firstUse time.Time
}

// Holds is [IsURL].
func (*Store) Holds(url string) bool { return IsURL(url) }

// List returns the objects in the folder at url by their paths within it, or else the one object there
// as ".". Each has a text that changes when the object does. If there is nothing, the map is empty.
func (s *Store) List(ctx context.Context, url string) (map[string]string, error) {
	at, err := s.open(ctx, url)
	if err != nil {
		return nil, err
	}
	objects, err := at.list(ctx)
	if err != nil {
		return nil, err
	}
	stamps := map[string]string{}
	for name, o := range objects {
		if o.isFile {
			stamps[name] = fmt.Sprint(o.size, " ", o.written, " ", o.tag)
		}
	}
	return stamps, nil
}

// A place is a location, with the client of its bucket.
type place struct {
	location
	client *blob.Bucket
}

func (s *Store) open(ctx context.Context, url string) (place, error) {
	if s == nil {
		return place{}, wire.Errorf(tf.InvalidArgument, "the store is nil")
	}
	l, err := parse(url)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return place{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets == nil {
		s.buckets, s.firstUse = map[location]*blob.Bucket{}, time.Now()
	}
	root := location{scheme: l.scheme, bucket: l.bucket}
	if s.buckets[root] == nil {
		s.buckets[root], err = openers[l.scheme](ctx, l.bucket)
	}
	return place{l, s.buckets[root]}, l.failure("opening", err)
}

// An object is what a listing says of one.
type object struct {
	size    int64
	written int64 // in nanoseconds, by the bucket's clock
	tag     string
	isFile  bool // whether its name can be a path within a folder
}

// list returns the objects by the rest of their keys, without those that only stand for a folder.
func (at place) list(ctx context.Context) (map[string]object, error) {
	prefix := strings.TrimPrefix(at.key+"/", "/")
	objects, folders := map[string]object{}, map[string]bool{}
	all := at.client.List(&blob.ListOptions{Prefix: prefix})
	for count := 0; ; count++ {
		listed, err := all.Next(ctx)
		if err == io.EOF {
			break
		} else if err == nil && count == maxObjects {
			err = wire.Errorf(tf.ResourceExhausted, "it has more than the limit of %d objects", maxObjects)
		}
		if err != nil {
			return nil, at.failure("listing", err)
		}
		name := strings.TrimPrefix(listed.Key, prefix)
		if strings.HasSuffix(listed.Key, "/") || strings.HasSuffix(name, "_$folder$") {
			continue
		}
		objects[name] = object{listed.Size, listed.ModTime.UnixNano(), tagOf(listed), isPlain(name)}
		for dir := path.Dir(name); objects[name].isFile && dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for dir := range folders {
		if o := objects[dir]; o.size == 0 {
			delete(objects, dir)
		} else {
			o.isFile = false
			objects[dir] = o
		}
	}
	if len(objects) > 0 || at.key == "" {
		return objects, nil
	}
	first, _, err := at.client.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: at.key})
	if err == nil && len(first) > 0 && first[0].Key == at.key {
		objects["."] = object{first[0].Size, first[0].ModTime.UnixNano(), tagOf(first[0]), true}
	}
	return objects, at.failure("listing", err)
}
