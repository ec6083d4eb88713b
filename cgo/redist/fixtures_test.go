package redist

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/third_party/pins"
)

const elf = "\x7fELF"

var check = expect.NoError

var wantError = expect.Error

// emptyCache gives the test a cache of its own, and returns the install folder.
func emptyCache(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv(libEnv, "")
	dir, err := cacheFolder(CUDA)
	check(t, err)
	return dir
}

func wantLibrary(t *testing.T, content string) Library {
	t.Helper()
	lib, err := Locate()
	check(t, err)
	if got, err := os.ReadFile(lib.Path); err != nil || string(got) != elf+content {
		t.Fatalf("the library holds %.20q, %v; want %.20q", got, err, elf+content)
	}
	return lib
}

func wantNoLeftovers(t *testing.T, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(dir))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "libtensorflow-") {
			t.Errorf("%s was left in the cache", entry.Name())
		}
	}
}

// An entry is a file, or a symbolic link if it has a link.
type entry struct{ name, content, link string }

func tarball(t *testing.T, entries ...entry) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	w := tar.NewWriter(z)
	for _, e := range entries {
		h := &tar.Header{Name: e.name, Mode: 0o555, Size: int64(len(e.content)), Linkname: e.link}
		if e.link != "" {
			h.Typeflag = tar.TypeSymlink
		}
		check(t, w.WriteHeader(h))
		_, err := io.WriteString(w, e.content)
		check(t, err)
	}
	check(t, w.Close())
	check(t, z.Close())
	return b.Bytes()
}

// cArchive is laid out like the makers' archives.
func cArchive(t *testing.T, content string) []byte {
	return tarball(t,
		entry{name: "./include/tensorflow/c/c_api.h"},
		entry{name: "./lib/libtensorflow.so.2", link: "libtensorflow.so.2.18.0"},
		entry{name: "./lib/libtensorflow.so.2.18.0", content: elf + content},
		entry{name: "./LICENSE", content: "terms"})
}

func wheel(t *testing.T, project string, entries ...entry) []byte {
	return wheelOfVersion(t, project, "1.0", entries...)
}

func wheelOfVersion(t *testing.T, project, version string, entries ...entry) []byte {
	info := project + "-" + version + ".dist-info/"
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, e := range append(entries,
		entry{name: info + "METADATA", content: "Metadata-Version: 2.1\nName: " + project + "\nVersion: " + version + "\n"},
		entry{name: info + "WHEEL", content: "Wheel-Version: 1.0\n"},
	) {
		w, err := z.Create(e.name)
		check(t, err)
		_, err = io.WriteString(w, e.content)
		check(t, err)
	}
	check(t, z.Close())
	return b.Bytes()
}

func pin(name string, data []byte) pins.File {
	return pins.File{Name: name, Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
}

func write(t *testing.T, dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

// pinnedWheels writes a small build for a Python and a platform that no test runs on.
func pinnedWheels(t *testing.T) (build pins.Build, dir string) {
	dir = t.TempDir()
	add := func(name string, data []byte) {
		write(t, dir, name, data)
		build.Wheels = append(build.Wheels, pin(name, data))
	}
	add("tfstub-1.0-cp36-cp36m-linux_s390x.whl", wheel(t, "tfstub",
		entry{name: "tensorflow/libtensorflow_cc.so.2", content: elf + "wheel"},
		entry{name: "tensorflow/THIRD_PARTY_NOTICES.txt"},
		entry{name: "tensorflow/__init__.py"},
		entry{name: "tensorflow/python/_pywrap.so"}))
	add("nvstub-1.0-py3-none-linux_s390x.linux_mips.whl", wheel(t, "nvstub",
		entry{name: "nvidia/cusolver/lib/libcusolver.so.11"},
		entry{name: "nvidia/cusolver/include/cusolverDn.h"},
		entry{name: "nvidia/nvjitlink/lib/libnvJitLink.so.12"},
		entry{name: "nvstub-1.0.dist-info/licenses/License.txt"}))
	build.CUDA = CUDA
	return build, dir
}
