package filecheck

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func ExampleExplain() {
	head := []byte("<!DOCTYPE html><title>Sign in</title>")
	fmt.Println(Explain("model.h5", head, HDF5, errors.New("no signature")))
	// Output: model.h5: expected an HDF5 file, but the file is an HTML page; a download probably saved a web page in place of the file
}

func TestExplainPath(t *testing.T) {
	dir, bad := t.TempDir(), errors.New("bad header")
	path := filepath.Join(dir, "model.h5")
	check := func(path string, cause error, want string) {
		t.Helper()
		err := ExplainPath(path, HDF5, cause)
		if want = path + ": " + want; err.Error() != want || !errors.Is(err, cause) {
			t.Errorf("got %q, want %q wrapping %q", err, want, cause)
		}
	}
	check(path, fs.ErrNotExist, "the file does not exist; expected an HDF5 file")
	check(dir, bad, "expected an HDF5 file, but this is a folder")
	for _, c := range []struct {
		content string
		cause   error
		want    string
	}{
		{"", io.EOF, "the file is empty; expected an HDF5 file"},
		{"", &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}, "cannot read the file: permission denied"},
		{"version https://git-lfs.github.com/spec/v1\n", bad, `expected an HDF5 file, but the file is a Git LFS pointer; fetch the real file with "git lfs pull"`},
		{"PK\x03\x04", bad, "expected an HDF5 file, but the file is a zip archive"},
		{"\x1f\x8b\x08", bad, "expected an HDF5 file, but the file is gzip-compressed data; decompress it first"},
		{"\x1c\x00\x00\x00TFL3", bad, "expected an HDF5 file, but the file is a TensorFlow Lite model"},
		{"\x89HDF\r\n\x1a\n", io.ErrUnexpectedEOF, "the file is cut short: unexpected EOF"},
		{"\x89HDF\r\n\x1a\n", bad, "cannot be read as an HDF5 file: bad header"},
		{"noise", bad, "cannot be read as an HDF5 file: bad header"},
	} {
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		check(path, c.cause, c.want)
	}
	if err := ExplainPath(path, HDF5, nil); err != nil {
		t.Errorf("no cause gave %v", err)
	}
}

func TestByteSize(t *testing.T) {
	for want, shape := range map[int][]int{4: nil, 24: {2, 3}, 0: {5, 0}} {
		if got, err := ByteSize(shape, 4); got != want || err != nil {
			t.Errorf("%v: got %d, %v, want %d", shape, got, err, want)
		}
	}
	for _, shape := range [][]int{{-1}, {1 << 62}, {0, 1 << 40, 1 << 40}} {
		if _, err := ByteSize(shape, 4); err == nil {
			t.Errorf("%v was accepted", shape)
		}
	}
}
