package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"gocloud.dev/gcerrors"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// IsURL reports whether a path starts with s3:// or gs://.
func IsURL(path string) bool {
	scheme, _, ok := strings.Cut(path, "://")
	return ok && openers[scheme] != nil
}

// A location is an object, or the folder of those whose keys start with its own and a slash.
type location struct {
	scheme, bucket string
	key            string // "" for the whole bucket
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// parse takes the path as it stands, with no escapes and no query, as the clouds' commands do.
func parse(url string) (location, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	name, key, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if !IsURL(url) || !bucketName.MatchString(name) || key != "" && !isPlain(key) {
		return location{}, wire.Errorf(tf.InvalidArgument, `%.300q is not like s3://BUCKET/PATH or gs://BUCKET/PATH, with no empty part, "." or ".."`, url)
	}
	return location{scheme, name, key}, nil
}

// isPlain reports whether a name stands for a file within a folder.
func isPlain(name string) bool {
	return name != "." && fs.ValidPath(name) && !strings.Contains(name, "\x00")
}

func (l location) String() string { return l.scheme + "://" + path.Join(l.bucket, l.key) }

// base is the name for a local copy. Loaders go by its extension.
func (l location) base() string { return path.Base(cmp.Or(l.key, l.bucket)) }

// keyOf returns the key of an object in the location, which is itself ".".
func (l location) keyOf(name string) string { return path.Join(l.key, name) }

// failure says what could not be done there, and gives the SDK's error a code.
func (l location) failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	code := tf.Unavailable
	if _, local := errors.AsType[*fs.PathError](err); local {
		code = tf.UnknownFailure
	} else if ours, ok := errors.AsType[*tf.Error](err); ok {
		code = ours.Code
	} else if isRefusal(err) {
		code = tf.PermissionDenied
	} else if known, ok := codes[gcerrors.Code(err)]; ok {
		code = known
	}
	return wire.WithCode(code, fmt.Errorf("%s %s: %w", doing, l, err))
}

var codes = map[gcerrors.ErrorCode]tf.Code{
	gcerrors.NotFound:         tf.NotFound,
	gcerrors.Canceled:         tf.Canceled,
	gcerrors.DeadlineExceeded: tf.DeadlineExceeded,
}
