// Package filecheck explains why a file could not be parsed, in one message
// that names the file and the cause: it is missing, a folder, empty, a Git LFS
// pointer, a web page, of another known format, or damaged.
//
// Loaders call [Explain] or [ExplainPath] after parsing fails.
package filecheck

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Format names a kind of file as it reads in a sentence. A format that has no
// constant is written out: Format("a TFRecord file").
type Format string

// The formats that are recognized by their first bytes.
const (
	Zip    Format = "a zip archive"
	HDF5   Format = "an HDF5 file"
	NPY    Format = "a NumPy .npy file"
	Gzip   Format = "gzip-compressed data"
	Bzip2  Format = "bzip2-compressed data"
	XZ     Format = "xz-compressed data"
	Zstd   Format = "Zstandard-compressed data"
	Tar    Format = "a tar archive"
	PNG    Format = "a PNG image"
	JPEG   Format = "a JPEG image"
	GIF    Format = "a GIF image"
	WebP   Format = "a WebP image"
	PDF    Format = "a PDF document"
	TFLite Format = "a TensorFlow Lite model"
	Pickle Format = "a Python pickle"
	Office Format = "an old Microsoft Office file, such as .xls"
	HTML   Format = "an HTML page"
	LFS    Format = "a Git LFS pointer"
)

// HeadSize is how many of a file's first bytes are enough to recognize it.
const HeadSize = 512

var signatures = []struct {
	offset int
	magic  string
	format Format
}{
	{0, "version https://git-lfs.", LFS},
	{0, "PK\x03\x04", Zip},
	{0, "PK\x05\x06", Zip},
	{0, "\x89HDF\r\n\x1a\n", HDF5},
	{0, "\x93NUMPY", NPY},
	{0, "\x1f\x8b\x08", Gzip},
	{4, "1AY&SY", Bzip2},
	{0, "\xfd7zXZ\x00", XZ},
	{0, "\x28\xb5\x2f\xfd", Zstd},
	{257, "ustar", Tar},
	{0, "\x89PNG\r\n\x1a\n", PNG},
	{0, "\xff\xd8\xff", JPEG},
	{0, "GIF87a", GIF},
	{0, "GIF89a", GIF},
	{8, "WEBPVP8", WebP},
	{0, "%PDF-", PDF},
	{4, "TFL3", TFLite},
	{0, "\x80\x04\x95", Pickle},
	{0, "\x80\x05\x95", Pickle},
	{0, "\xd0\xcf\x11\xe0", Office},
}

var cures = map[Format]string{
	LFS:   `; fetch the real file with "git lfs pull"`,
	HTML:  "; a download probably saved a web page in place of the file",
	Gzip:  "; decompress it first",
	Bzip2: "; decompress it first",
	XZ:    "; decompress it first",
	Zstd:  "; decompress it first",
	Tar:   "; unpack it first",
}

// Detect returns the format of a file that starts with head, or "" if it is
// none of this package's constants.
func Detect(head []byte) Format {
	head = head[:min(len(head), HeadSize)]
	for _, s := range signatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.format
		}
	}
	text := bytes.ToLower(bytes.TrimLeft(head, "\ufeff \t\r\n"))
	if bytes.HasPrefix(text, []byte("<!doctype html")) || bytes.HasPrefix(text, []byte("<html")) {
		return HTML
	}
	return ""
}

// NamesKerasFile reports whether a path ends as those of Keras's model files do, in any case.
func NamesKerasFile(path string) bool {
	return slices.Contains([]string{".keras", ".h5", ".hdf5"}, strings.ToLower(filepath.Ext(path)))
}

// NamesJSONFile reports whether a path ends in .json, in any case.
func NamesJSONFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// IsSavedModel reports whether dir has the file that describes a SavedModel.
func IsSavedModel(dir string) bool {
	return has(dir, "saved_model.pb") || has(dir, "saved_model.pbtxt")
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// IsCheckpoint reports whether path is the prefix or the index of a TensorFlow checkpoint.
func IsCheckpoint(path string) bool {
	prefix, isIndex := strings.CutSuffix(path, ".index")
	return has(prefix+".index", "") && (isIndex || !has(path, ""))
}

// IsKerasFolder reports whether dir holds the parts of an unzipped .keras archive.
func IsKerasFolder(dir string) bool {
	return has(dir, "config.json") && (has(dir, "model.weights.h5") || has(dir, "model.weights.json"))
}

// NamesTFLiteFile reports whether a path ends in .tflite, in any case.
func NamesTFLiteFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".tflite") }

// DetectPath is [Detect] for a regular file on disk. It returns "" for anything else.
func DetectPath(path string) Format {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	return Detect(Head(f))
}

func endsInSignature(head []byte) bool {
	for _, s := range signatures {
		if s.offset == 0 && len(head) > 0 && strings.HasPrefix(s.magic, string(head)) {
			return true
		}
	}
	return false
}

// Explain turns cause, the error from opening or parsing the file called name,
// into a message for the user. Head holds the file's first bytes. The result
// wraps cause, and is nil if cause is.
func Explain(name string, head []byte, want Format, cause error) error {
	if cause == nil {
		return nil
	}
	var pathErr *fs.PathError
	var problem string
	switch got := Detect(head); {
	case errors.Is(cause, fs.ErrNotExist) && (strings.HasPrefix(name, "s3:/") || strings.HasPrefix(name, "gs:/")):
		problem = "this is not a local path; only a model can come from a bucket, and in Go that takes bucket.Download"
	case len(head) == 0 && errors.Is(cause, fs.ErrNotExist):
		problem = fmt.Sprintf("the file does not exist; expected %s", want)
	case errors.As(cause, &pathErr) && pathErr.Path == name:
		problem = fmt.Sprintf("cannot read the file: %v", pathErr.Err)
	case len(head) == 0 && pathErr == nil:
		problem = fmt.Sprintf("the file is empty; expected %s", want)
	case got != "" && got != want:
		problem = fmt.Sprintf("expected %s, but the file is %s%s", want, got, cures[got])
	case errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF):
		problem = fmt.Sprintf("the file is cut short: %v", cause)
	case got == Zip && errors.Is(cause, zip.ErrFormat): // Its index comes last.
		problem = "the file is cut short or damaged: the index of the zip archive cannot be read"
	case got == "" && endsInSignature(head):
		problem = fmt.Sprintf("the file is cut short after %d bytes; expected %s", len(head), want)
	default:
		problem = fmt.Sprintf("cannot be read as %s: %v", want, cause)
	}
	return &explained{name + ": " + problem, cause}
}

// ExplainPath is [Explain] for a file on disk, whose first bytes it reads.
func ExplainPath(path string, want Format, cause error) error {
	if cause == nil {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Explain(path, nil, want, errors.Join(err, cause))
	case info.IsDir():
		return &explained{fmt.Sprintf("%s: expected %s, but this is a folder", path, want), cause}
	case !info.Mode().IsRegular(): // Opening a pipe again could block for ever.
		return fmt.Errorf("%s: cannot be read as %s: %w", path, want, cause)
	}
	f, err := os.Open(path)
	if err != nil {
		return Explain(path, nil, want, errors.Join(err, cause))
	}
	defer func() { _ = f.Close() }()
	return Explain(path, Head(f), want, cause)
}

// Head returns as many of the first [HeadSize] bytes of r as can be read.
func Head(r io.ReaderAt) []byte {
	head := make([]byte, HeadSize)
	n, _ := r.ReadAt(head, 0)
	return head[:n]
}

// Rename has an error speak of the path that the user knows, rather than of a copy. It returns nil for nil.
func Rename(err error, copied, known string) error {
	if err == nil {
		return nil
	}
	return &explained{strings.ReplaceAll(err.Error(), copied, known), err}
}

// explained keeps a cause for errors.Is without repeating its text.
type explained struct {
	message string
	cause   error
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.cause }
