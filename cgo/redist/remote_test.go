package redist

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

// servedArchive hides pip, and pins data at a local HTTPS server.
func servedArchive(t *testing.T, data []byte, handler http.HandlerFunc) pins.Build {
	t.Setenv("PATH", t.TempDir())
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	usual := http.DefaultClient
	http.DefaultClient = server.Client()
	t.Cleanup(func() { http.DefaultClient = usual })
	build, _ := pinnedWheels(t)
	build.Archive = pin("lib.tar.gz", data)
	build.Archive.URL = server.URL
	return build
}

func TestConcurrentInstallsDownloadOnce(t *testing.T) {
	dir := emptyCache(t)
	data := cArchive(t, "served")
	var requests atomic.Int32
	build := servedArchive(t, data, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(data)
	})
	var installs sync.WaitGroup
	for range 4 {
		installs.Go(func() {
			if _, err := install(t.Context(), build, InstallOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	if lib := wantLibrary(t, "served"); !lib.Verified || lib.Source != "lib.tar.gz" || requests.Load() != 1 {
		t.Errorf("got %+v after %d requests", lib, requests.Load())
	}
	wantNoLeftovers(t, dir)

	var downloaded Progress
	_, err := install(t.Context(), build, InstallOptions{Force: true, Progress: func(p Progress) {
		if p.Step == "downloading lib.tar.gz" {
			downloaded = p
		}
	}})
	check(t, err)
	if size := int64(len(data)); downloaded.Done != size || downloaded.Total != size {
		t.Errorf("the download of %d bytes ended at %+v", size, downloaded)
	}
}

func TestBadDownloadInstallsNothing(t *testing.T) {
	defer func(usual time.Duration) { maxSilence = usual }(maxSilence)
	data, altered := cArchive(t, "served"), cArchive(t, "altered")
	for want, handler := range map[string]http.HandlerFunc{
		"SHA-256": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(altered) },
		"404":     http.NotFound,
		"limit":   func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9999999999") },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			_, _ = w.Write(data[:10])
		},
		"sent nothing": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(want, func(t *testing.T) {
			maxSilence = time.Minute
			if want == "sent nothing" {
				maxSilence = 50 * time.Millisecond
			}
			dir := emptyCache(t)
			_, err := install(t.Context(), servedArchive(t, data, handler), InstallOptions{})
			wantError(t, err, want, "lib.tar.gz")
			if _, err := os.Stat(dir); err == nil {
				t.Error("something was installed")
			}
			wantNoLeftovers(t, dir)
		})
	}
}

func TestNoSourceSaysWhatToDo(t *testing.T) {
	emptyCache(t)
	t.Setenv("PATH", t.TempDir())
	build, _ := pinnedWheels(t)
	_, err := install(t.Context(), build, InstallOptions{})
	wantError(t, err, "install pip")
	_, err = install(t.Context(), pins.Build{OS: "plan9", Arch: "386"}, InstallOptions{})
	wantError(t, err, "plan9/386", "--from")
}

func TestInstallThroughPip(t *testing.T) {
	dir := emptyCache(t)
	build, wheels := pinnedWheels(t)
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", t.TempDir())
	_, err := install(t.Context(), build, InstallOptions{})
	wantError(t, err, "pip failed", "No matching distribution")

	t.Setenv("PIP_FIND_LINKS", wheels)
	_, err = install(t.Context(), build, InstallOptions{})
	check(t, err)
	lib := wantLibrary(t, "wheel")
	if len(lib.Preload) != 2 || filepath.Base(lib.Preload[1]) != "libcusolver.so.11" {
		t.Errorf("preloads %q", lib.Preload)
	}

	var files string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files += "\n" + name
		}
		return err
	}))
	const want = `
install.json
nvidia/cusolver/lib/libcusolver.so.11
nvidia/nvjitlink/lib/libnvJitLink.so.12
nvstub-1.0.dist-info/METADATA
nvstub-1.0.dist-info/licenses/License.txt
tensorflow/THIRD_PARTY_NOTICES.txt
tensorflow/libtensorflow_cc.so.2
tfstub-1.0.dist-info/METADATA`
	if files != want {
		t.Errorf("installed:%s\nwant:%s", files, want)
	}
}
