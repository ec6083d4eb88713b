package data

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/imagefiles"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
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
	// SkipUnreadable leaves out the images that cannot be decoded, which otherwise end
	// a pass with an error. So that the dataset knows its length, FromImageFolder then
	// decodes every image once before it returns.
	SkipUnreadable bool
	// OnSkip is called with each file that is left out, before FromImageFolder returns.
	// If it is nil, the default logger gets one warning with their count.
	OnSkip func(path string, reason error)
}

// FromImageFolder reads a folder that has a subfolder of images for each class.
// An element is a float32 image [height, width, channels] with values from 0 to
// 255, and an int32 label, which is an index into the classes returned.
//
// It lists the BMP, GIF, JPEG, PNG and WebP files at any depth, and decodes each when
// it is needed. It ignores hidden files and reports the others that it skips. The
// images come class by class, so shuffle with [Whole] before training.
func FromImageFolder(dir string, o ImageOptions) (d *Dataset, classes []string) {
	if o.Height < 0 || o.Width < 0 || (o.Height == 0) != (o.Width == 0) {
		return invalid("Height and Width must both be positive or both be zero, but are %d and %d", o.Height, o.Width), nil
	}
	if o.Channels = cmp.Or(o.Channels, 3); o.Channels != 1 && o.Channels != 3 && o.Channels != 4 {
		return invalid("Channels must be 1, 3 or 4, but is %d", o.Channels), nil
	}
	var list imageList
	classes, err := list.findClasses(dir, o.Classes)
	if err != nil {
		return failed(err), nil
	}
	for label, class := range classes {
		if err := list.addClass(filepath.Join(dir, class), int32(label), o); err != nil {
			return failed(err), nil
		}
	}
	list.reportSkipped(dir, o.OnSkip)
	files := list.files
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

type imageFile struct {
	path  string
	label int32
}

func (f imageFile) load(ctx context.Context, o ImageOptions) ([]*tf.Tensor, error) {
	data, err := os.ReadFile(f.path)
	if err != nil {
		return nil, locatedError{err}
	}
	inputs := []*tf.Tensor{tf.Scalar(string(data)), tf.Scalar(f.label)}
	defer tensorlist.CloseAll(inputs)
	tensors, err := compute(ctx, inputs, func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{imagefiles.Pixels(in[0], data, o.Height, o.Width, o.Channels), in[1]}, nil
	})
	if err != nil && ctx.Err() == nil {
		err = locatedError{imagefiles.Explain(f.path, data, err)}
	}
	return tensors, err
}
