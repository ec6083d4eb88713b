package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

var imageExtensions = []string{".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".webp"}

func hasImageExtension(name string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(name)))
}

// An imageList is what a folder holds.
type imageList struct {
	files   []imageFile
	skipped []skippedFile
}

type skippedFile struct {
	path   string
	reason error
}

var (
	errNoImageName  = errors.New("its name does not end in one of " + strings.Join(imageExtensions, " "))
	errOutsideClass = errors.New("it is not in the subfolder of a class")
	errLinkedFolder = errors.New("it is a link to a folder, which is followed only as a class")
)

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

func (l *imageList) findClasses(dir string, wanted []string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("expected a folder with a subfolder of images for each class: %w", err)
	}
	var found []string
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name())) // It may be a link.
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			found = append(found, entry.Name())
		} else if hasImageExtension(entry.Name()) {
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
	// With a separator at its end, a root that is a link is followed.
	root := folder + string(filepath.Separator)
	var files []imageFile
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isHidden(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || isHidden(entry.Name()):
		case hasImageExtension(path):
			files = append(files, imageFile{path, label})
		default:
			reason := errNoImageName
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				reason = errLinkedFolder
			}
			l.skipped = append(l.skipped, skippedFile{path, reason})
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return tf.Errorf(tf.NotFound, "%s has no file that ends in %s; remove the folder, or list the others in Classes",
			root, strings.Join(imageExtensions, ", "))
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
