package bucket_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/mockbucket"
	"github.com/tfgopher/tfgopher/serving/bucket"
	"github.com/tfgopher/tfgopher/tf"
)

var check = expect.NoError

// inEachCloud runs a test on a new bucket, whose URL ends in a slash, and checks that no local copy is left.
func inEachCloud(t *testing.T, test func(t *testing.T, b *mockbucket.Bucket, url string)) {
	for _, scheme := range []string{"s3", "gs"} {
		t.Run(scheme, func(t *testing.T) {
			temporary := t.TempDir()
			t.Setenv("TMPDIR", temporary)
			t.Cleanup(func() {
				if left := copies(); len(left) > 0 {
					t.Errorf("%q are left behind", left)
				}
			})
			test(t, mockbucket.Start(t), scheme+"://"+mockbucket.Name+"/")
		})
	}
}

func copies() []string {
	names, _ := filepath.Glob(filepath.Join(os.TempDir(), "*"))
	return names
}

type files = map[string][]byte

func writing(contents files) func(context.Context, string) error {
	return func(_ context.Context, path string) error {
		if content, single := contents["."]; single {
			return os.WriteFile(path, content, 0o600)
		}
		fsys := fstest.MapFS{}
		for name, content := range contents {
			fsys[name] = &fstest.MapFile{Data: content}
		}
		return os.CopyFS(path, fsys)
	}
}

func download(t *testing.T, url string) (files, error) {
	local, err := bucket.Download(t.Context(), url)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	if content, err := os.ReadFile(local.Path); err == nil {
		return files{".": content}, nil
	}
	return mockbucket.Files(t, local.Path), nil
}

func wantFiles(t *testing.T, url string, want files) {
	t.Helper()
	got, err := download(t, url)
	check(t, err)
	if !cmp.Equal(want, got, cmp.Comparer(bytes.Equal)) {
		t.Errorf("%s holds %.40q, want %.40q", url, got, want)
	}
}

func wantCode(t *testing.T, err error, code tf.Code, parts ...string) {
	t.Helper()
	if expect.Error(t, err, parts...); !errors.Is(err, code) {
		t.Errorf("the error %v lacks the code %v", err, code)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestWhatIsUploadedIsDownloaded(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		folder := files{"empty": {}, "a b/ü?#%20+.txt": []byte("odd")}
		for i := range 10 { // several pages
			folder[fmt.Sprint("assets/", i)] = noise(i * 100)
		}
		if url[0] == 's' {
			folder["in parts"] = noise(17 << 20)
		}
		for key, want := range map[string]files{"m": folder, "m2": {"x": {1}}, "m.keras": {".": {2}}} {
			check(t, bucket.Upload(t.Context(), url+key, writing(want)))
			defer wantFiles(t, url+key, want)
		}
		// Consoles and Hadoop mark folders so.
		for _, key := range []string{"m/", "m/assets/", "m/assets", "m/assets_$folder$"} {
			b.Put(key, nil)
		}
		wantFiles(t, url+"m2/", files{"x": {1}})
		_, err := download(t, url+"m.ker")
		if wantCode(t, err, tf.NotFound, url+"m.ker"); !errors.Is(err, fs.ErrNotExist) {
			t.Error("a missing model must be fs.ErrNotExist")
		}
		_, err = download(t, url[:5]+"other/m")
		wantCode(t, err, tf.NotFound, "other/m")
	})
}

func TestNamesCannotLeaveTheFolder(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		for _, name := range []string{"../../../../escaped", "..__0x2f__escaped", "/rooted", "a//b", "a/./b", "..", ".", "a__0x0__b", "good"} {
			b.Delete("")
			b.Put("m/good/file", []byte("x"))
			b.Put("m/"+name, []byte("x"))
			_, err := download(t, url+"m")
			wantCode(t, err, tf.InvalidArgument, "cannot be a file")
		}
		for _, bad := range []string{url + "../m", url + "a//b", url + ".", url[:5], url[:5] + "/m", url[:5] + "models?endpoint=x", url[:5] + "me:secret@models/m"} {
			_, err := download(t, bad)
			wantCode(t, err, tf.InvalidArgument, "is not like")
		}
	})
}

func TestABrokenDownloadGoesOn(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		want := files{"weights": noise(100_000)}
		b.Put("m/weights", want["weights"])
		var reads atomic.Int32
		b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if mockbucket.Reads(r, "weights") {
				reads.Add(1)
			}
			mockbucket.Break(w, r, next, 15_000)
		})
		if wantFiles(t, url+"m", want); reads.Load() != 7 {
			t.Errorf("it took %d requests, want 7 that each go further", reads.Load())
		}
	})
}

func TestFailuresOfTheBucketAreNamed(t *testing.T) {
	defer func(former time.Duration) { *bucket.MaxSilence = former }(*bucket.MaxSilence)
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		for i := range 5 {
			b.Put(fmt.Sprint("m/", i), noise(10))
		}
		laterPage := func(r *http.Request) bool { return r.FormValue("continuation-token")+r.FormValue("pageToken") != "" }
		reads := func(r *http.Request) bool { return mockbucket.Reads(r, "3") }
		for name, c := range map[string]struct {
			when   func(*http.Request) bool
			answer mockbucket.Interceptor
			code   tf.Code
		}{
			"a cut listing": {laterPage, func(w http.ResponseWriter, r *http.Request, next http.Handler) { mockbucket.Break(w, r, next, 100) }, tf.Unavailable},
			"no progress":   {reads, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, tf.Unavailable},
			"silence":       {reads, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }, tf.Unavailable},
			"a refusal":     {reads, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(403) }, tf.PermissionDenied},
		} {
			if *bucket.MaxSilence = time.Minute; name == "silence" {
				*bucket.MaxSilence = 100 * time.Millisecond
			}
			b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if c.when(r) {
					c.answer(w, r, next)
				} else {
					next.ServeHTTP(w, r)
				}
			})
			_, err := download(t, url+"m")
			t.Log(name, err)
			wantCode(t, err, c.code, url+"m")
		}
		b.Intercept(nil)
		defer func(former int) { *bucket.MaxObjects = former }(*bucket.MaxObjects)
		*bucket.MaxSilence, *bucket.MaxObjects = time.Minute, 4
		_, err := download(t, url+"m")
		wantCode(t, err, tf.ResourceExhausted, "limit of 4 objects")
	})
}

func TestTheSettingsOfS3(t *testing.T) {
	mockbucket.Start(t).Put("m", []byte{1})
	t.Setenv("AWS_ENDPOINT_URL_S3", os.Getenv("AWS_ENDPOINT_URL"))
	t.Setenv("AWS_ENDPOINT_URL", os.Getenv("AWS_ENDPOINT_URL")+"/of-other-services")
	t.Setenv("AWS_REGION", "")
	wantFiles(t, "s3://models/m", files{".": {1}})
	t.Setenv("AWS_PROFILE", "absent")
	_, err := download(t, "s3://models/m")
	wantCode(t, err, tf.FailedPrecondition, "AWS settings", "absent")
}

func TestWhatAKilledProcessLeftIsRemoved(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		b.Put("m", []byte{1})
		inUse, err := bucket.Download(t.Context(), url+"m")
		check(t, err)
		defer inUse.Close()
		check(t, os.CopyFS(copies()[0]+"-killed", os.DirFS(copies()[0]))) // Nobody holds its lock.
		wantFiles(t, url+"m", files{".": {1}})
		if _, err := os.Stat(inUse.Path); err != nil || len(copies()) != 1 {
			t.Errorf("the copies are %q, and that in use gives %v", copies(), err)
		}
	})
}

func TestAFolderThatChangesIsNotCopied(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		for name, change := range map[string]func(){
			"overwritten": func() { b.Put("m/a", []byte("new")) },
			"added to":    func() { b.Put("m/c", []byte("new")) },
			"deleted":     func() { b.Delete("m/b") },
		} {
			b.Delete("")
			b.Put("m/a", []byte("old"))
			b.Put("m/b", []byte("old"))
			b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if mockbucket.Reads(r, "b") {
					change()
				}
				next.ServeHTTP(w, r)
			})
			_, err := download(t, url+"m")
			t.Log(name)
			wantCode(t, err, tf.Unavailable, "still being written")
		}
	})
}

func TestANewFolderMustSettle(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		b.Put("old/a", nil)
		b.DateTruly()
		b.Put("new/a", nil)
		b.Put("new.keras", nil)
		patient := &bucket.Store{SettleTime: time.Hour}
		for _, key := range []string{"old", "new.keras"} {
			check(t, patient.Fetch(t.Context(), url+key, filepath.Join(t.TempDir(), key)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if err := patient.Fetch(ctx, url+"new", filepath.Join(t.TempDir(), "new")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a new folder gives %v, and must be waited for", err)
		}
		var upload sync.Once
		b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if mockbucket.Reads(r, "a") {
				t.Error("a folder is read before it has settled")
			}
			next.ServeHTTP(w, r)
			upload.Do(func() { b.Put("new/b", nil) })
		})
		err := (&bucket.Store{SettleTime: 100 * time.Millisecond}).Fetch(t.Context(), url+"new", filepath.Join(t.TempDir(), "new"))
		wantCode(t, err, tf.Unavailable, "still being written")
	})
}

func TestAnUploadNeverShowsAPartOfAModel(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		old := files{"saved_model.pb": {1}, "variables/a": {1}, "variables/b": {1}, "assets.extra/stale": {1}}
		fresh := files{"saved_model.pb": {2}, "variables/a": {2}, "variables/b": {2}, "assets/words": {2}}
		check(t, bucket.Upload(t.Context(), url+"m", writing(old)))
		var mu sync.Mutex
		var writes, failAt int
		b.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			defer mu.Unlock()
			if r.Method != http.MethodGet && r.Method != http.MethodHead {
				if writes++; writes > failAt {
					w.WriteHeader(http.StatusForbidden)
					return
				}
			}
			next.ServeHTTP(w, r)
			now := files{}
			for _, key := range b.Keys("m/") {
				now[strings.TrimPrefix(key, "m/")] = b.Get(key)
			}
			if now["saved_model.pb"] != nil && !cmp.Equal(now, old) && !cmp.Equal(now, fresh) {
				t.Errorf("a reader could take %v for a model", now)
			}
		})
		// Each upload gets further than the last, and finds what that has left.
		for bucket.Upload(t.Context(), url+"m", writing(fresh)) != nil {
			mu.Lock()
			writes, failAt = 0, failAt+1
			mu.Unlock()
			if failAt > 10 {
				t.Fatal("the upload never succeeds")
			}
		}
		wantFiles(t, url+"m", fresh)
	})
}

func TestAnUploadLosesNothing(t *testing.T) {
	inEachCloud(t, func(t *testing.T, b *mockbucket.Bucket, url string) {
		model := files{"saved_model.pb": {1}}
		check(t, bucket.Upload(t.Context(), url+"m/1", writing(model)))
		for key, contents := range map[string]files{"m": model, "": model, "m/1": {".": {1}}, "m/1/saved_model.pb": model} {
			wantCode(t, bucket.Upload(t.Context(), url+key, writing(contents)), tf.AlreadyExists, "m/1/saved_model.pb", "would be lost")
		}
		expect.Error(t, bucket.Upload(t.Context(), url+"m/1", func(context.Context, string) error { return errors.New("no export") }), "no export")
		expect.Error(t, bucket.Upload(t.Context(), url+"m/1", writing(nil)), "nothing was written")
		wantFiles(t, url, files{"m/1/saved_model.pb": {1}})
		b.Fail(true)
		wantCode(t, bucket.Upload(t.Context(), url+"m/2", func(context.Context, string) error {
			t.Error("the model is written for a bucket that fails")
			return nil
		}), tf.Unavailable)
	})
}
