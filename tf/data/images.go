package data

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// ImageOptions are the settings of [FromImageFolder].
type ImageOptions struct {
	// Height and Width are the size that images are resized to, bilinearly.
	// If both are zero, each image keeps its own.
	Height, Width int
	// Channels is 1 for grey, 3 for RGB, which is the default, or 4 for RGBA.
	Channels int
	// Classes are the subfolders to read, in the order of their labels. The
	// default is all of them, sorted.
	Classes []string
}

var imageExtensions = []string{".bmp", ".gif", ".jpeg", ".jpg", ".png"}

// FromImageFolder reads a folder that has a subfolder of images for each class.
// An element is a float32 image [height, width, channels] with values from 0 to
// 255, and an int32 label, which is an index into the classes returned.
//
// It lists the BMP, GIF, JPEG and PNG files at any depth, leaving out hidden
// ones, and decodes each when it is needed. They come class by class, so shuffle
// with [Whole] before training.
func FromImageFolder(dir string, o ImageOptions) (d *Dataset, classes []string) {
	if o.Height < 0 || o.Width < 0 || (o.Height == 0) != (o.Width == 0) {
		return invalid("Height and Width must both be positive or both be zero, but are %d and %d", o.Height, o.Width), nil
	}
	if o.Channels = cmp.Or(o.Channels, 3); o.Channels != 1 && o.Channels != 3 && o.Channels != 4 {
		return invalid("Channels must be 1, 3 or 4, but is %d", o.Channels), nil
	}
	classes, err := listClasses(dir, o.Classes)
	if err != nil {
		return failed(err), nil
	}
	files, err := listImages(dir, classes)
	if err != nil {
		return failed(err), nil
	}
	l := &loader{one: func(ctx context.Context, item any) ([]*tf.Tensor, error) { return item.(imageFile).load(ctx, o) }}
	return &Dataset{length: len(files), stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		for _, file := range files {
			if err := emit(element{loader: l, item: file, origin: origin{file: file.path}}); err != nil {
				return err
			}
		}
		return nil
	}}, classes
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

func listClasses(dir string, wanted []string) ([]string, error) {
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

type imageFile struct {
	path  string
	label int32
}

func listImages(dir string, classes []string) (files []imageFile, err error) {
	for label, class := range classes {
		// With a separator at its end, a root that is a link is followed.
		root, before := filepath.Join(dir, class)+string(filepath.Separator), len(files)
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && isHidden(entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && !isHidden(entry.Name()) && slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path))):
				files = append(files, imageFile{path, int32(label)})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, tf.Errorf(tf.NotFound, "%s has no file that ends in %s; remove the folder, or list the others in Classes",
				root, strings.Join(imageExtensions, ", "))
		}
	}
	return files, nil
}

func (f imageFile) load(ctx context.Context, o ImageOptions) ([]*tf.Tensor, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, locatedError{err}
	}
	inputs := []*tf.Tensor{tf.Scalar(string(data)), tf.Scalar(f.label)}
	defer bridge.CloseAll(inputs)
	tensors, err := compute(ctx, inputs, func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		pixels := image.Decode(in[0], image.DecodeOptions{Channels: o.Channels})
		if o.Height > 0 {
			pixels = image.Resize(pixels, o.Height, o.Width, image.ResizeOptions{})
		}
		return []*tf.Tensor{pixels.Cast(tf.Float32), in[1]}, nil
	})
	if err != nil && ctx.Err() == nil {
		// A damaged image is no other format than the one that it starts as.
		want := filecheck.Detect(data)
		if want != filecheck.PNG && want != filecheck.JPEG && want != filecheck.GIF {
			want = "a BMP, GIF, JPEG or PNG image"
		}
		err = locatedError{filecheck.Explain(f.path, data, want, err)}
	}
	return tensors, err
}
