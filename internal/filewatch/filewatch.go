// Package filewatch reads small files again when they change. It compares their contents, so it also
// follows a link that is swapped, as Kubernetes does, and a file whose time is kept.
package filewatch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxSize is the size of the largest file that is read.
	MaxSize = 1 << 20
	// A change counts once two readings this far apart agree, which passes over a file that is being written.
	interval = 500 * time.Millisecond
)

// Watch gives apply the files' text as UTF-8 now, and returns its error. If there is none, it does
// so again after each change until ctx ends, and logs what fails.
func Watch(ctx context.Context, log *slog.Logger, apply func(texts [][]byte) error, paths ...string) error {
	w, err := start(log, apply, paths)
	if err != nil {
		return err
	}
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				w.poll()
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}

type watcher struct {
	log           *slog.Logger
	apply         func([][]byte) error
	paths         []string
	last, settled reading
}

// A reading is the text of all the files, or why there is none.
type reading struct {
	texts [][]byte
	err   error
}

func (r reading) equal(other reading) bool {
	return fmt.Sprint(r.err) == fmt.Sprint(other.err) && slices.EqualFunc(r.texts, other.texts, bytes.Equal)
}

func start(log *slog.Logger, apply func([][]byte) error, paths []string) (*watcher, error) {
	first := readAll(paths)
	w := &watcher{log, apply, paths, first, first}
	return w, w.use(first)
}

func (w *watcher) use(r reading) error {
	if r.err != nil {
		return r.err
	}
	if err := w.apply(r.texts); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(w.paths, " and "), err)
	}
	return nil
}

func (w *watcher) poll() {
	before := w.last
	if w.last = readAll(w.paths); !w.last.equal(before) || w.last.equal(w.settled) {
		return
	}
	w.settled = w.last
	if err := w.use(w.settled); err != nil {
		w.log.Error("a changed file has a fault", "error", err)
	} else {
		w.log.Info("a changed file is in force", "file", w.paths[0])
	}
}

func readAll(paths []string) (r reading) {
	for _, path := range paths {
		text, err := read(path)
		if err != nil {
			return reading{err: err}
		}
		r.texts = append(r.texts, text)
	}
	return r
}

func read(path string) ([]byte, error) {
	// A pipe would be empty at the second reading, or block it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file, so it could not be read again", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s exceeds the limit of %d bytes", path, MaxSize)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}
