// Package mockbucket is a bucket on the loopback interface, for tests. It answers both as S3 and as Google Cloud Storage.
package mockbucket

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// Name is the bucket's, as in s3://models/PATH and gs://models/PATH.
const Name = "models"

// pageSize is small, so that nearly every listing has several pages.
const pageSize = 3

// A Bucket holds objects. It dates them a day back, so that no reader waits for them to settle.
type Bucket struct {
	t       testing.TB
	objects *s3mem.Backend
	clock   clock
	failing atomic.Bool

	intercept atomic.Pointer[Interceptor]
}

// An Interceptor answers a request in the bucket's place, or passes it on to the bucket.
type Interceptor func(w http.ResponseWriter, r *http.Request, bucket http.Handler)

type clock struct{ current atomic.Bool }

func (c *clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func (c *clock) Now() time.Time {
	if c.current.Load() {
		return time.Now().UTC()
	}
	return time.Now().UTC().Add(-24 * time.Hour)
}

// Start starts an empty bucket. It points the variables of both SDKs at it, with made-up credentials
// and no metadata service, for this process and those that it starts.
func Start(t testing.TB) *Bucket {
	b := &Bucket{t: t}
	b.objects = s3mem.New(s3mem.WithTimeSource(&b.clock))
	expect.NoError(t, b.objects.CreateBucket(Name))
	s3 := b.listen(gofakes3.New(paged{b.objects}, gofakes3.WithTimeSource(&b.clock), gofakes3.WithTimeSkewLimit(0)).Server())
	gcs := b.listen(b.gcs())
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_") {
			t.Setenv(name, "") // for the value to come back
			_ = os.Unsetenv(name)
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s3.URL, "AWS_REGION": "us-east-1", "AWS_MAX_ATTEMPTS": "1",
		"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
		"STORAGE_EMULATOR_HOST": gcs.Listener.Addr().String(), "GOOGLE_APPLICATION_CREDENTIALS": absent,
		"GCE_METADATA_HOST": gcs.Listener.Addr().String(), // Google's SDK has no switch for it, and finds nothing here.
	} {
		t.Setenv(name, value)
	}
	return b
}

func (b *Bucket) listen(bucket http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.failing.Load() {
			http.Error(w, "the bucket is down", http.StatusServiceUnavailable)
		} else if intercept := b.intercept.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, bucket)
		} else {
			bucket.ServeHTTP(w, r)
		}
	}))
	b.t.Cleanup(server.Close)
	return server
}

// paged shortens the pages of listings.
type paged struct{ gofakes3.Backend }

func (p paged) ListBucket(name string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	if page.MaxKeys <= 0 || page.MaxKeys > pageSize {
		page.MaxKeys = pageSize
	}
	return p.Backend.ListBucket(name, prefix, page)
}

// Fail sets whether every request gets status 503.
func (b *Bucket) Fail(failing bool) { b.failing.Store(failing) }

// Intercept gives further requests to an interceptor, or with nil to the bucket again.
func (b *Bucket) Intercept(intercept Interceptor) { b.intercept.Store(&intercept) }

// DateTruly gives further objects the present time.
func (b *Bucket) DateTruly() { b.clock.current.Store(true) }

// Put stores an object.
func (b *Bucket) Put(key string, content []byte) { expect.NoError(b.t, b.put(key, content)) }

func (b *Bucket) put(key string, content []byte) error {
	headers := map[string]string{"Last-Modified": b.clock.Now().Format(http.TimeFormat)}
	_, err := b.objects.PutObject(Name, key, headers, bytes.NewReader(content), int64(len(content)), nil)
	return err
}

// PutFolder stores the files of a local folder below a key, with saved_model.pb last.
func (b *Bucket) PutFolder(key, dir string) {
	files := Files(b.t, dir)
	for _, last := range []bool{false, true} {
		for name, content := range files {
			if (name == "saved_model.pb") == last {
				b.Put(path.Join(key, name), content)
			}
		}
	}
}

// Files returns the content of each file below a local folder.
func Files(t testing.TB, dir string) map[string][]byte {
	files, fsys := map[string][]byte{}, os.DirFS(dir)
	expect.NoError(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(fsys, name)
		}
		return err
	}))
	return files
}

// Get returns an object's content, or nil.
func (b *Bucket) Get(key string) []byte {
	object, err := b.objects.GetObject(Name, key, nil)
	if err != nil {
		return nil
	}
	defer object.Contents.Close()
	content, _ := io.ReadAll(object.Contents) // It is in memory.
	return content
}

// Keys returns those that start with a prefix, in order.
func (b *Bucket) Keys(prefix string) (keys []string) {
	list, err := b.objects.ListBucket(Name, &gofakes3.Prefix{HasPrefix: true, Prefix: prefix}, gofakes3.ListBucketPage{})
	expect.NoError(b.t, err)
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

// Delete removes the objects whose keys start with a prefix.
func (b *Bucket) Delete(prefix string) {
	_, err := b.objects.DeleteMulti(Name, b.Keys(prefix)...)
	expect.NoError(b.t, err)
}

// Reads reports whether a request of either SDK is for the content of an object whose key ends so.
func Reads(r *http.Request, suffix string) bool {
	key, isObject := strings.CutPrefix(r.URL.Path, "/"+Name+"/")
	return r.Method == http.MethodGet && isObject && key != "" && strings.HasSuffix(key, suffix)
}

// Break sends an answer as far as so many bytes of its body, and then cuts the connection.
func Break(w http.ResponseWriter, r *http.Request, bucket http.Handler, after int) {
	answer := httptest.NewRecorder()
	bucket.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Next(after))
	if answer.Body.Len() > 0 {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}
