package data

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/imagefiles"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// An imageList is what a folder holds.
type imageList struct {
	files   []imageFile
	skipped []skippedFile
}

type skippedFile struct {
	path   string
	reason error
}

var errOutsideClass = errors.New("it is not in the subfolder of a class")

func (l *imageList) findClasses(dir string, wanted []string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("expected a folder with a subfolder of images for each class: %w", err)
	}
	var found []string
	for _, entry := range entries {
		if imagefiles.IsHidden(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name())) // It may be a link.
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			found = append(found, entry.Name())
		} else if imagefiles.HasExtension(entry.Name()) {
			l.skipped = append(l.skipped, skippedFile{filepath.Join(dir, entry.Name()), errOutsideClass})
		}
	}
	if len(found) == 0 {
		return nil, tf.Errorf(tf.NotFound, "%s has no subfolders; put the images of each class in one", dir)
	}
	if len(wanted) == 0 {
		return found, nil
	}
	for i, class := range wanted {
		if !slices.Contains(found, class) {
			return nil, tf.Errorf(tf.NotFound, "%s has no subfolder %q; it has %.2000s", dir, class, fmt.Sprintf("%q", found))
		}
		if slices.Index(wanted, class) < i {
			return nil, tf.Errorf(tf.InvalidArgument, "the class %q is given twice", class)
		}
	}
	return slices.Clone(wanted), nil
}

func (l *imageList) addClass(folder string, label int32, o ImageOptions) error {
	root := folder + string(filepath.Separator)
	paths, err := imagefiles.List(folder, func(path string, reason error) { l.skipped = append(l.skipped, skippedFile{path, reason}) })
	files := xslices.Map(paths, func(path string) imageFile { return imageFile{path, label} })
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return tf.Errorf(tf.NotFound, "%s has no file that ends in %s; remove the folder, or list the others in Classes",
			root, strings.Join(imagefiles.Extensions, ", "))
	}
	failures, before := make([]error, len(files)), len(l.files)
	if o.SkipUnreadable {
		tryImages(files, o.Channels, failures)
	}
	for i, file := range files {
		if failures[i] == nil {
			l.files = append(l.files, file)
		} else {
			l.skipped = append(l.skipped, skippedFile{file.path, failures[i]})
		}
	}
	if len(l.files) == before {
		return fmt.Errorf("none of the %d images in %s can be read; the first: %w", len(files), root, failures[0])
	}
	return nil
}

// tryImages decodes each file, on all cores, and notes why it cannot.
func tryImages(files []imageFile, channels int, failures []error) {
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < len(files); i += workers {
				tensors, err := files[i].load(context.Background(), ImageOptions{Channels: channels})
				tensorlist.CloseAll(tensors)
				failures[i] = err
			}
		})
	}
	wg.Wait()
}

func (l *imageList) reportSkipped(dir string, onSkip func(path string, reason error)) {
	switch {
	case onSkip != nil:
		for _, file := range l.skipped {
			onSkip(file.path, file.reason)
		}
	case len(l.skipped) > 0:
		slog.Warn("FromImageFolder skips files; ImageOptions.OnSkip lists them all",
			"folder", dir, "count", len(l.skipped), "first", l.skipped[0].path, "reason", l.skipped[0].reason)
	}
}
