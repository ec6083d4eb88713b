// Package logfiles keeps the records of a request log in a folder of bounded size.
package logfiles

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
)

// A file is named for when it was begun, and at random, since servers may share a folder.
var fileName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{9}Z-[0-9a-f]{8}\.tfrecord$`)

// List returns the log's files in a folder, the oldest first. No other file is ever read or deleted.
func List(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if fileName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// A Writer appends to the log of one model. It is not safe for concurrent use.
type Writer struct {
	dir        string
	maxRecords int
	maxBytes   int64

	file    *os.File // nil between files
	records int
	size    int64
	room    int64 // that was made for the file
}

// NewWriter touches no file yet. A file gets up to maxRecords records, and all together take up to maxBytes.
func NewWriter(root, model string, maxRecords int, maxBytes int64) *Writer {
	return &Writer{dir: filepath.Join(root, url.PathEscape(model)), maxRecords: maxRecords, maxBytes: maxBytes}
}

// Write appends a record wholly, or not at all.
func (w *Writer) Write(record []byte) error {
	var framed bytes.Buffer
	if err := tfrecord.Write(&framed, record); err != nil {
		return err
	}
	size := int64(framed.Len())
	if size > w.maxBytes {
		return fmt.Errorf("a request and its answer take %d bytes, and the whole log may take %d", size, w.maxBytes)
	}
	if w.file == nil || w.records == w.maxRecords || w.size+size > w.room || w.moved() {
		const leastFiles = 16 // so that deleting one loses little
		if err := errors.Join(w.Close(), w.begin(max(w.maxBytes/leastFiles, size))); err != nil {
			return err
		}
	}
	if _, err := w.file.Write(framed.Bytes()); err != nil {
		if w.size == 0 {
			return errors.Join(err, os.Remove(w.file.Name()), w.Close())
		}
		return errors.Join(err, w.file.Truncate(w.size), w.Close())
	}
	w.records, w.size = w.records+1, w.size+size
	return nil
}

// moved reports whether someone has collected or deleted the open file.
func (w *Writer) moved() bool {
	_, err := os.Lstat(w.file.Name())
	return err != nil
}

func (w *Writer) begin(room int64) (err error) {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	if err := w.trim(w.maxBytes - room); err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%08x.tfrecord", time.Now().UTC().Format("20060102T150405.000000000Z"), rand.Uint32())
	w.file, err = os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	w.records, w.size, w.room = 0, 0, room
	return err
}

// trim keeps the newest files that fit into so many bytes.
func (w *Writer) trim(left int64) error {
	paths, err := List(w.dir)
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		info, err := os.Stat(path)
		if err == nil {
			if left -= info.Size(); left < 0 {
				err = os.Remove(path)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Close ends the open file. It may be called on nil.
func (w *Writer) Close() error {
	if w == nil || w.file == nil {
		return nil
	}
	file := w.file
	w.file = nil
	return file.Close()
}
