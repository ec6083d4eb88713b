package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/mockhub"
)

const model = "hf://owner/model"

var (
	weights    = strings.Repeat("0123456789abcdef", smallestShown/16)
	weightsSum = fmt.Sprintf("%x", sha256.Sum256([]byte(weights)))
)

func init() { pauses = []time.Duration{0, 0} }

func files(namesAndContents ...string) fs.FS {
	folder := fstest.MapFS{}
	for pair := range slices.Chunk(namesAndContents, 2) {
		folder[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return folder
}

func start(t *testing.T) (h *mockhub.Hub, commit string) {
	h = mockhub.Start(t)
	return h, h.Publish(t, "owner/model", "main", files("config.json", "one", "model.safetensors", weights, "pytorch_model.bin", "pickle"))
}

// load asks for files as a model's loader does, and returns the config and the weights.
func load(ctx context.Context, source string, progress io.Writer) (content string, err error) {
	err = Use(ctx, source, progress, func(r *Repo) error {
		config, err := r.ReadFile(ctx, "config.json")
		if err != nil {
			return err
		}
		if _, err := r.File(ctx, "1_Pooling/config.json"); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("an optional file gives %w", err)
		}
		path, err := r.Weights(ctx, "")
		if err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		content = string(config) + string(data)
		return err
	})
	return content, err
}

func loads(t *testing.T, source, want string) (shown string) {
	t.Helper()
	var progress strings.Builder
	if got, err := load(t.Context(), source, &progress); err != nil || got != want {
		t.Errorf("%s gives %.20q and %v, want %.20q", source, got, err, want)
	}
	return progress.String()
}

func fails(t *testing.T, source string, parts ...string) {
	t.Helper()
	expect.OneLine(t, expect.ErrorOf(load(t.Context(), source, io.Discard)), parts...)
}

func forWeights(answer http.HandlerFunc) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/"+weightsSum {
			answer(w, r)
		}
		return r.URL.Path == "/"+weightsSum
	}
}

func TestTheCacheHasPythonsLayout(t *testing.T) {
	h, commit := start(t)
	if shown := loads(t, model, "one"+weights); shown != "downloading owner/model/model.safetensors (1.0 MB)\n" {
		t.Errorf("the download shows %q", shown)
	}
	dir := filepath.Join(h.Cache, "models--owner--model")
	ref, _ := os.ReadFile(dir + "/refs/main")
	link, _ := os.Readlink(dir + "/snapshots/" + commit + "/model.safetensors")
	blobs, _ := os.ReadDir(dir + "/blobs")
	if string(ref) != commit || link != "../../blobs/"+weightsSum || len(blobs) != 2 || !exists(dir+"/.no_exist/"+commit+"/1_Pooling/config.json") {
		t.Errorf("the cache has the ref %q, the link %q and the blobs %v", ref, link, blobs)
	}

	for source, want := range map[string]int{model: 1, model + "@" + commit: 0} {
		h.Requests()
		if shown, requests := loads(t, source, "one"+weights), h.Requests(); len(requests) != want || shown != "" {
			t.Errorf("from the cache, %s makes %d requests and shows %q", source, len(requests), shown)
		}
	}
	expect.NoError(t, os.Remove(dir+"/blobs/"+weightsSum))
	loads(t, model, "one"+weights)

	h.Publish(t, "owner/model", "refs/pr/1", files("config.json", "two", "model.safetensors", weights))
	if shown := loads(t, model+"@refs/pr/1", "two"+weights); shown != "" || !exists(dir+"/refs/refs/pr/1") {
		t.Errorf("another revision with the same weights shows %q", shown)
	}
}

func TestTheCacheServesWhenTheHubDoesNot(t *testing.T) {
	h, commit := start(t)
	t.Setenv("HF_HUB_OFFLINE", "1")
	fails(t, model, "not in the cache", "HF_HUB_OFFLINE")
	t.Setenv("HF_HUB_OFFLINE", "0")
	loads(t, model, "one"+weights)

	// The new commit's weights do not arrive, so the revision must stay at the old one.
	h.Publish(t, "owner/model", "main", files("config.json", "two", "model.safetensors", "new"))
	defer func(old time.Duration) { updatePatience = old }(updatePatience)
	updatePatience = 200 * time.Millisecond
	for _, answer := range []func(http.ResponseWriter, *http.Request) bool{
		func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.RawQuery != "" {
				w.WriteHeader(http.StatusBadGateway)
			}
			return r.URL.RawQuery != ""
		},
		func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true },
		func(w http.ResponseWriter, _ *http.Request) bool {
			_, _ = io.WriteString(w, "<html>Log in")
			return true
		},
	} {
		h.Intercept(answer)
		if shown := loads(t, model, "one"+weights); !strings.Contains(shown, "using the cached copy") {
			t.Errorf("it shows %q", shown)
		}
	}
	h.Intercept(nil)
	updatePatience = time.Minute
	loads(t, model, "twonew")

	t.Setenv("TRANSFORMERS_OFFLINE", "yes")
	t.Setenv("HF_HUB_OFFLINE", "")
	h.Requests()
	if loads(t, model, "twonew"); len(h.Requests()) > 0 {
		t.Error("a request is made offline")
	}

	// Where Python has listed a commit's files, one that was never fetched is not taken to be absent.
	trees := filepath.Join(h.Cache, "models--owner--model", "trees")
	expect.NoError(t, os.CopyFS(trees, files(commit+".json", `{"format_version":1,"files":{"modules.json":{"size":1}}}`)))
	err := Use(t.Context(), model+"@"+commit, nil, func(r *Repo) error { return expect.ErrorOf(r.File(t.Context(), "modules.json")) })
	if expect.Error(t, err, "modules.json is not in the cache"); errors.Is(err, fs.ErrNotExist) {
		t.Error("a listed file is said not to exist")
	}
}

func TestABrokenDownloadResumes(t *testing.T) {
	h, _ := start(t)
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
	h.Intercept(forWeights(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Range") {
		case "":
			w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
			_, _ = io.WriteString(w, weights[:1000])
		case "bytes=1000-": // This one stalls.
			w.Header().Set("Content-Range", fmt.Sprintf("bytes 1000-%d/%d", len(weights)-1, len(weights)))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, weights[1000:3000])
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	_, err := load(t.Context(), model, io.Discard)
	if expect.OneLine(t, err, "model.safetensors", "cannot be reached"); strings.Contains(fmt.Sprint(err), "private") {
		t.Errorf("the signed address is shown in %q", err)
	}
	h.Intercept(nil)
	loads(t, model, "one"+weights)
	if requests := h.Requests(); requests[len(requests)-1].Header.Get("Range") != "bytes=3000-" {
		t.Errorf("the next run asks for %v", requests[len(requests)-1].Header)
	}
}

func TestOnlyAVerifiedFileEntersTheCache(t *testing.T) {
	h, _ := start(t)
	blob := filepath.Join(h.Cache, "models--owner--model", "blobs", weightsSum)
	for _, wrong := range []string{"x" + weights[1:], weights + "more"} {
		h.Intercept(forWeights(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, wrong) }))
		if fails(t, model, "model.safetensors", "digest"); exists(blob) || exists(blob+".incomplete") {
			t.Error("a wrong file is kept")
		}
	}
	ignoreRanges := forWeights(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, weights) })
	for left, answer := range map[string]func(http.ResponseWriter, *http.Request) bool{"wrong": nil, weights + "x": nil, weights: nil, weights[:9]: ignoreRanges} {
		h.Intercept(answer)
		expect.NoError(t, os.WriteFile(blob+".incomplete", []byte(left), 0o600))
		loads(t, model, "one"+weights)
		expect.NoError(t, os.Remove(blob))
	}

	h.Publish(t, "owner/small", "main", files("config.json", "one"))
	h.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, "owe")
		}
		return r.Method == http.MethodGet
	})
	fails(t, "hf://owner/small", "config.json", "digest")
}

func TestTheTokenGoesToTheEndpointAlone(t *testing.T) {
	for want, variables := range map[string]map[string]string{
		"Bearer stored": {}, "Bearer given": {"HF_TOKEN": "given"}, "": {"HF_TOKEN": "given", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"},
	} {
		h, _ := start(t)
		expect.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("stored\n"), 0o600))
		for name, value := range variables {
			t.Setenv(name, value)
		}
		h.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			rest, renamed := strings.CutPrefix(r.URL.Path, "/owner/old/")
			if renamed {
				http.Redirect(w, r, "/owner/model/"+rest, http.StatusTemporaryRedirect)
			}
			return renamed
		})
		loads(t, "hf://owner/old", "one"+weights)
		sent := map[string][]string{}
		for _, r := range h.Requests() {
			sent["http://"+r.Host] = slices.Compact(append(sent["http://"+r.Host], r.Header.Get("Authorization")))
		}
		// The store differs only in its port, and net/http would send it the header.
		if !slices.Equal(sent[h.Server.URL], []string{want}) || !slices.Equal(sent[h.Store.URL], []string{""}) {
			t.Errorf("with %v, the hub at %s and its store get %q", variables, h.Server.URL, sent)
		}
	}
}

func TestNamesStayInTheirFolderAndCodeIsNeverFetched(t *testing.T) {
	h, commit := start(t)
	for _, source := range []string{"hf://", "hf://a/b/c", "hf://../b", "hf://a/..", "hf://a--b/c", "hf://a/b@", "hf://a/b@../../x", "hf://a/b?c", "hf://a/b@/x"} {
		fails(t, source, "hf://OWNER/NAME")
	}
	if fails(t, "owner/model", "no such file"); len(h.Requests()) > 0 {
		t.Error("what is not a name on the hub causes a request")
	}
	for _, source := range []string{model, t.TempDir()} {
		expect.NoError(t, Use(t.Context(), source, nil, func(r *Repo) error {
			for _, name := range []string{"../a.json", "/a.json", "a/../../b.json", `..\a.json`, "a\x00.json"} {
				expect.Error(t, expect.ErrorOf(r.File(t.Context(), name)), "does not stay")
			}
			expect.Error(t, expect.ErrorOf(r.Weights(t.Context(), "..")), "does not stay")
			for _, name := range []string{"pytorch_model.bin", "modeling.py", "a.pt"} {
				expect.Error(t, expect.ErrorOf(r.File(t.Context(), name)), "no code")
			}
			return nil
		}))
	}
	if requests := h.Requests(); len(requests) != 1 {
		t.Errorf("%d requests are made, want only that for the commit", len(requests))
	}

	h.Publish(t, "owner/pickled", "main", files("config.json", "", "pytorch_model.bin", "pickle"))
	fails(t, "hf://owner/pickled", "no file model.safetensors", "pickle")
	h.Publish(t, "owner/leaves", "main", files("config.json", "", "model.safetensors.index.json", `{"weight_map":{"a":"../a.safetensors"}}`))
	fails(t, "hf://owner/leaves", "same folder")

	for want, header := range map[string]http.Header{
		"names no commit": {"X-Repo-Commit": {"../../outside"}},
		"ETag":            {"X-Repo-Commit": {commit}, "Etag": {`"../../outside"`}},
		"268435456":       {"X-Repo-Commit": {commit}, "Etag": {"a"}, "X-Linked-Size": {"268435457"}},
		"redirects more":  {"Location": {"/again"}},
	} {
		h.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			for key, values := range header {
				w.Header()[key] = values
			}
			if header["Location"] != nil {
				w.WriteHeader(http.StatusFound)
			}
			return true
		})
		fails(t, model, want)
	}
}

func TestShardsAreFetchedWithTheirIndex(t *testing.T) {
	h := mockhub.Start(t)
	const index = `{"weight_map":{"a":"1.safetensors","b":"2.safetensors"}}`
	commit := h.Publish(t, "owner/model", "main", files("config.json", "", "model.safetensors.index.json", index,
		"1.safetensors", "1", "2.safetensors", "", "unused.safetensors", "3"))
	loads(t, model, index)
	if entries, _ := os.ReadDir(newCache(h.Cache, "owner/model").snapshot(commit)); len(entries) != 4 {
		t.Errorf("the snapshot has %v", entries)
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	h, _ := start(t)
	fails(t, "hf://owner/other", "hf://owner/other", "no such model", "HF_TOKEN")
	fails(t, model+"@v2", "no such revision")
	h.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("X-Error-Code", "GatedRepo")
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	fails(t, model, "gated")
	h.Server.Close()
	fails(t, model, "cannot be reached")
	if exists(h.Cache) {
		t.Error("a failure leaves something in the cache")
	}
}

func TestLoadsAtOnceShareOneDownloadUnderPythonsLock(t *testing.T) {
	h, _ := start(t)
	lock, err := atomicfs.Lock(t.Context(), filepath.Join(h.Cache, ".locks", "models--owner--model", weightsSum+".lock"))
	expect.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := load(ctx, model, &bytes.Buffer{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while another holds the lock", err)
	}
	expect.NoError(t, lock.Close())

	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { loads(t, model, "one"+weights) })
	}
	group.Wait()
	if downloads := slices.DeleteFunc(h.Requests(), func(r *http.Request) bool { return r.URL.Path != "/"+weightsSum }); len(downloads) != 1 {
		t.Errorf("the weights are downloaded %d times", len(downloads))
	}
}

func TestEachVariableForTheCacheOverridesTheLast(t *testing.T) {
	mockhub.Start(t)
	t.Setenv("HF_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	home := t.TempDir()
	for _, c := range [][3]string{
		{"HOME", home, "/.cache/huggingface/hub"}, {"XDG_CACHE_HOME", home + "/x", "/x/huggingface/hub"}, {"HF_HOME", "~/hf", "/hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "$HOME/old", "/old"}, {"HF_HUB_CACHE", home + "/new", "/new"},
	} {
		t.Setenv(c[0], c[1])
		if s, err := readSettings(); err != nil || s.cache != home+c[2] {
			t.Errorf("with %s=%s the cache is %s: %v", c[0], c[1], s.cache, err)
		}
	}
}
