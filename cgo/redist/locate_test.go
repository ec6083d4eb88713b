package redist

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLocateSaysWhatToDo(t *testing.T) {
	dir := emptyCache(t)
	_, err := Locate()
	wantError(t, err, "tfgopher install", libEnv, dir)
	if !errors.Is(err, ErrNotInstalled) {
		t.Errorf("%v is not ErrNotInstalled", err)
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		t.Setenv(libEnv, path)
		_, err = Locate()
		wantError(t, err, libEnv, filepath.Base(path))
	}
}

func TestLocateHonoursTheEnvironment(t *testing.T) {
	emptyCache(t)
	dir, err := resolve(t.TempDir())
	check(t, err)
	want := write(t, dir, "lib/libtensorflow.so.2.18.0", []byte(elf))
	check(t, os.Symlink("libtensorflow.so.2.18.0", filepath.Join(dir, "lib/libtensorflow.so.2")))
	t.Chdir(dir)
	for _, path := range []string{want, dir, "lib", "lib/libtensorflow.so.2"} {
		t.Setenv(libEnv, path)
		if lib, err := Locate(); err != nil || lib.Path != want {
			t.Errorf("%s=%s gives %q, %v; want %q", libEnv, path, lib.Path, err, want)
		}
	}
}
