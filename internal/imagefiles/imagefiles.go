// Package imagefiles finds and decodes the images in a folder, in the same way for training and for scoring.
package imagefiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// Extensions are those of the files that count as images.
var Extensions = []string{".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".webp"}

// HasExtension reports whether a name is that of an image.
func HasExtension(name string) bool {
	return slices.Contains(Extensions, strings.ToLower(filepath.Ext(name)))
}

// IsHidden reports whether a file or folder is one that its owner does not see.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

var (
	errNoImageName  = errors.New("its name does not end in one of " + strings.Join(Extensions, " "))
	errLinkedFolder = errors.New("it is a link to a folder, which is followed only as a class")
)

// List returns the paths of the images at any depth in a folder, sorted. It calls skip for
// the other files, unless they are hidden.
func List(folder string, skip func(path string, reason error)) (paths []string, err error) {
	// With a separator at its end, a root that is a link is followed.
	root := folder + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && IsHidden(entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || IsHidden(entry.Name()):
		case HasExtension(path):
			paths = append(paths, path)
		default:
			reason := errNoImageName
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				reason = errLinkedFolder
			}
			skip(path, reason)
		}
		return nil
	})
	return paths, err
}

// Pixels decodes a scalar that holds content into float32 values from 0 to 255. A height of zero keeps the image's size.
func Pixels(encoded *tf.Tensor, content []byte, height, width, channels int) *tf.Tensor {
	var pixels *tf.Tensor
	if filecheck.Detect(content) == filecheck.WebP { // Its decoder gives only the file's own channels.
		pixels = withChannels(image.Decode(encoded, image.DecodeOptions{}), channels)
	} else {
		pixels = image.Decode(encoded, image.DecodeOptions{Channels: channels})
	}
	if height > 0 {
		pixels = image.Resize(pixels, height, width, image.ResizeOptions{})
	}
	return pixels.Cast(tf.Float32)
}

// withChannels makes grey, RGB or RGBA of uint8 pixels that are RGB or RGBA.
func withChannels(pixels *tf.Tensor, channels int) *tf.Tensor {
	if channels == 1 {
		return image.RGBToGrayscale(withChannels(pixels, 3))
	}
	opaque := pixels.Pad([][2]int{{0, 0}, {0, 0}, {0, 1}}, tf.PadOptions{Value: 255})
	return opaque.Slice(tf.Ellipsis, tf.Span(0, channels))
}

// Explain says why the content of the file at path could not be decoded.
func Explain(path string, content []byte, cause error) error {
	// A damaged image is no other format than the one that it starts as.
	want := filecheck.Detect(content)
	if want != filecheck.PNG && want != filecheck.JPEG && want != filecheck.GIF && want != filecheck.WebP {
		want = "a BMP, GIF, JPEG, PNG or WebP image"
	}
	return filecheck.Explain(path, content, want, cause)
}
