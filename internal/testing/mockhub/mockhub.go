// Package mockhub is a model hub on the loopback interface, for tests.
package mockhub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Hub serves models as the real one does: small files itself, and weights by a redirect to a store.
type Hub struct {
	Server, Store *httptest.Server
	Cache         string // the folder that clients download into

	mu        sync.Mutex
	commits   map[string]string            // by repo@revision
	files     map[string]map[string][]byte // by commit and name
	blobs     map[string][]byte            // by SHA-256
	requests  []*http.Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Start starts an empty hub, and points all of the clients' variables at it and at an empty cache.
func Start(t testing.TB) *Hub {
	h := &Hub{commits: map[string]string{}, files: map[string]map[string][]byte{}, blobs: map[string][]byte{}}
	h.Server, h.Store = h.listen(t, h.resolve), h.listen(t, h.store)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "") // for the value to come back
			_ = os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	h.Cache = filepath.Join(home, "hub")
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", h.Server.URL)
	return h
}

func (h *Hub) listen(t testing.TB, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.requests = append(h.requests, r)
		intercept := h.intercept
		h.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			handle(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// Publish moves a revision of OWNER/NAME to a commit with those files, and returns the commit.
func (h *Hub) Publish(t testing.TB, repo, revision string, files fs.FS) string {
	contents := map[string][]byte{}
	if err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[name], err = fs.ReadFile(files, name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	digest := sha1.New()
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		sum := fmt.Sprintf("%x", sha256.Sum256(contents[name]))
		h.blobs[sum] = contents[name]
		digest.Write([]byte(name + sum))
	}
	commit := fmt.Sprintf("%x", digest.Sum(nil))
	h.commits[repo+"@"+revision], h.commits[repo+"@"+commit], h.files[commit] = commit, commit, contents
	return commit
}

// Intercept has answer see each request first, to the hub or its store. It reports whether it answered.
func (h *Hub) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = answer
}

// Requests returns those that came since it was last called.
func (h *Hub) Requests() (requests []*http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests, h.requests = h.requests, nil
	return requests
}

func (h *Hub) resolve(w http.ResponseWriter, r *http.Request) {
	repo, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/resolve/")
	revision, name, _ := strings.Cut(rest, "/")
	h.mu.Lock()
	known, commit := h.commits[repo+"@main"] != "", h.commits[repo+"@"+strings.ReplaceAll(revision, "%2F", "/")]
	content, exists := h.files[commit][name]
	h.mu.Unlock()

	header := w.Header()
	refuse := func(code string, status int) {
		header.Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	header.Set("X-Repo-Commit", commit)
	switch {
	case !known:
		refuse("RepoNotFound", http.StatusUnauthorized)
	case commit == "":
		refuse("RevisionNotFound", http.StatusNotFound)
	case !exists:
		refuse("EntryNotFound", http.StatusNotFound)
	case strings.HasSuffix(name, ".safetensors"):
		sum := fmt.Sprintf("%x", sha256.Sum256(content))
		header.Set("X-Linked-Etag", strconv.Quote(sum))
		header.Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, h.Store.URL+"/"+sum+"?signature=private", http.StatusFound)
	default:
		header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

func (h *Hub) store(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	content := h.blobs[strings.TrimPrefix(r.URL.Path, "/")]
	h.mu.Unlock()
	w.Header().Set("ETag", `"the-stores-own"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
