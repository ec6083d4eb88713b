package redist

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func installFrom(t *testing.T, from string) error {
	_, err := Install(t.Context(), InstallOptions{From: from})
	return err
}

func installArchive(t *testing.T, content string) string {
	archive := write(t, t.TempDir(), "own.tar.gz", cArchive(t, content))
	check(t, installFrom(t, archive))
	return archive
}

func TestSecondRunDoesNothingUnlessDamaged(t *testing.T) {
	dir := emptyCache(t)
	archive := installArchive(t, "one")
	lib := wantLibrary(t, "one")
	marker := write(t, dir, "marker", nil)
	check(t, installFrom(t, archive))
	if _, err := os.Stat(marker); err != nil || lib.Verified {
		t.Errorf("got %+v, and the marker: %v", lib, err)
	}

	check(t, os.Truncate(lib.Path, 2))
	_, err := Locate()
	wantError(t, err, "has 2 bytes", "tfgopher install")
	check(t, installFrom(t, archive))
	wantLibrary(t, "one")

	installArchive(t, "two")
	wantLibrary(t, "two")
	wantNoLeftovers(t, dir)
}

func TestBuildsLiveSideBySide(t *testing.T) {
	emptyCache(t)
	for _, build := range []Build{CPUBuild, CUDABuild} {
		archive := write(t, t.TempDir(), "own.tar.gz", cArchive(t, flavor(build == CUDABuild)))
		_, err := Install(t.Context(), InstallOptions{Build: build, From: archive})
		check(t, err)
	}
	wantLibrary(t, flavor(CUDA))
}

func TestInstallFromLibraryFolder(t *testing.T) {
	dir := emptyCache(t)
	from := t.TempDir()
	write(t, from, "LICENSE", nil)
	write(t, from, "lib/libtensorflow.so.2.19.1", []byte(elf+"folder"))
	check(t, os.Symlink("libtensorflow.so.2.19.1", filepath.Join(from, "lib/libtensorflow.so.2")))
	check(t, os.Symlink(write(t, from, "elsewhere/libz.so.1.3", nil), filepath.Join(from, "lib/libz.so.1")))
	check(t, installFrom(t, from))
	marker := write(t, dir, "marker", nil)
	check(t, installFrom(t, from))
	check(t, os.RemoveAll(from))
	wantLibrary(t, "folder")
	for _, path := range []string{marker, dir + "/LICENSE", dir + "/lib/libz.so.1"} {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func TestPinnedFilesAreVerified(t *testing.T) {
	emptyCache(t)
	build, wheels := pinnedWheels(t)
	sources := []string{wheels, filepath.Join(wheels, build.Wheels[0].Name)}
	for _, from := range sources {
		lib, err := install(t.Context(), build, InstallOptions{From: from, Force: true})
		if err != nil || !lib.Verified || len(lib.Preload) != 2 {
			t.Errorf("from %s: %+v, %v", from, lib, err)
		}
	}
	write(t, wheels, build.Wheels[1].Name, wheel(t, "altered"))
	for _, from := range sources {
		_, err := install(t.Context(), build, InstallOptions{From: from})
		wantError(t, err, build.Wheels[1].Name, build.Wheels[1].SHA256)
	}
}

func TestBadSourceKeepsTheOldLibrary(t *testing.T) {
	dir := emptyCache(t)
	installArchive(t, "old")

	good := cArchive(t, "new")
	badChecksum := bytes.Clone(good)
	badChecksum[len(good)-8]++
	var huge bytes.Buffer
	z := gzip.NewWriter(&huge)
	check(t, tar.NewWriter(z).WriteHeader(&tar.Header{Name: "lib/libtensorflow.so", Size: 1 << 40}))
	check(t, z.Close())

	for _, c := range []struct {
		want string
		data []byte
	}{
		{"expected a wheel", nil},
		{"expected a wheel", []byte("<html>")},
		{"unexpected EOF", good[:len(good)/2]},
		{"checksum", badChecksum},
		{"not a valid zip", wheel(t, "cut")[:40]},
		{"limit of 16 GiB", huge.Bytes()},
		{"no TensorFlow library in bad", wheel(t, "other")},
		{"not a shared library", tarball(t, entry{name: "lib/libtensorflow.so.2", content: "text"})},
		{"not a name", tarball(t, entry{name: "../../escaped"})},
		{"not a name", tarball(t, entry{name: filepath.Join(t.TempDir(), "escaped")})},
		{"not a name", wheel(t, "other", entry{name: "nvidia/../../../escaped"})},
		{"same folder", tarball(t, entry{name: "lib", link: t.TempDir()})},
		{"same folder", tarball(t, entry{name: "lib", link: ".."})},
		{"exists", tarball(t, entry{name: "twice"}, entry{name: "twice"})},
	} {
		wantError(t, installFrom(t, write(t, t.TempDir(), "bad", c.data)), c.want)
	}
	wantError(t, installFrom(t, t.TempDir()), "no TensorFlow library")
	wantError(t, installFrom(t, filepath.Join(t.TempDir(), "missing")), "missing")
	other := pinnedBuild(!CUDA)
	for _, pin := range other.Wheels[:min(1, len(other.Wheels))] {
		wantError(t, installFrom(t, write(t, t.TempDir(), pin.Name, good)), "is "+buildName(other))
	}
	wantLibrary(t, "old")
	wantNoLeftovers(t, dir)
}

func TestTooManyFilesAreRefused(t *testing.T) {
	u := unpacker{files: maxUnpackedFiles}
	wantError(t, u.admit("one more", 0), "limit of 10000 files")
}

func TestCancelledInstallKeepsTheOldLibrary(t *testing.T) {
	dir := emptyCache(t)
	installArchive(t, "old")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Install(ctx, InstallOptions{
		From: write(t, t.TempDir(), "new.tar.gz", cArchive(t, "new")),
		Progress: func(p Progress) {
			if p.Step == "unpacking new.tar.gz" {
				cancel()
			}
		},
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantLibrary(t, "old")
	wantNoLeftovers(t, dir)
}
