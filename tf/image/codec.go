package image

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// DecodeOptions are the settings of Decode and ReadFile.
type DecodeOptions struct {
	_ compat.Growable

	// Channels is 1 for grey, 3 for RGB or 4 for RGBA. The default keeps those
	// of the file.
	Channels int
	// DType is Uint8, which is the default, Uint16 or Float32.
	DType tf.DType
	// Frames asks for a batch that holds every frame of an animation, or the one
	// frame of a still image. The default is the first frame, as one image.
	Frames bool
}

// Decode decodes a JPEG, PNG, GIF, BMP or WebP file that a string scalar holds. It
// tells the format from the contents. WebP keeps its own channels, 4 if it is animated.
func Decode(contents *tf.Tensor, options DecodeOptions) *tf.Tensor {
	if options.DType == 0 {
		options.DType = tf.Uint8
	}
	shape := tf.Shape{tf.Unknown, tf.Unknown, tf.Unknown}
	switch options.Channels {
	case 0:
	case 1, 3, 4:
		shape[2] = options.Channels
	default:
		return check.Refuse(contents, "Decode: Channels must be 0, 1, 3 or 4, got %d", options.Channels)
	}
	x := op.DecodeImage(contents, op.DecodeImageChannels(options.Channels), op.DecodeImageDtype(options.DType),
		op.DecodeImageExpandAnimations(options.Frames))
	if options.Frames {
		x = x.ReshapeTo(tf.Concat(0, tf.ShapeOf(-1), x.DynamicShape().Slice(tf.From(heightAxis))))
		shape = append(tf.Shape{tf.Unknown}, shape...)
	}
	return x.EnsureShape(shape)
}

// ReadFile reads and decodes an image file.
func ReadFile(path string, options DecodeOptions) *tf.Tensor {
	contents, err := os.ReadFile(path)
	if err != nil {
		return tf.Failed(err)
	}
	x := Decode(tf.Scalar(string(contents)), options)
	if err := x.Err(); err != nil {
		return tf.Failed(fmt.Errorf("decoding %s: %w", path, err))
	}
	return x
}

// EncodePNG encodes one image of 1 to 4 channels as a string scalar. Uint16
// pixels keep their depth, and floats are converted to Uint8.
func EncodePNG(x *tf.Tensor) *tf.Tensor { return op.EncodePng(storable("EncodePNG", x)) }

// JPEGOptions are the settings of EncodeJPEG.
type JPEGOptions struct {
	_ compat.Growable

	// Quality is from 1 to 100. The default is 95.
	Quality int
	// Progressive orders the file so that it loads from coarse to fine.
	Progressive bool
}

// EncodeJPEG encodes one grey or RGB image as a string scalar, after converting
// it to Uint8.
func EncodeJPEG(x *tf.Tensor, options JPEGOptions) *tf.Tensor {
	if options.Quality == 0 {
		options.Quality = 95
	}
	return op.EncodeJpeg(ConvertDType(storable("EncodeJPEG", x), tf.Uint8),
		op.EncodeJpegQuality(options.Quality), op.EncodeJpegProgressive(options.Progressive))
}

// storable returns one image in a dtype that files hold. It refuses wider
// integers, which most likely hold 0 to 255 and would turn black.
func storable(caller string, x *tf.Tensor) *tf.Tensor {
	x = check.Shape(caller+": the image", x, tf.Shape{tf.Unknown, tf.Unknown, tf.Unknown})
	switch dtype := x.DType(); {
	case dtype.IsFloat():
		return ConvertDType(x, tf.Uint8)
	case dtype != tf.Uint8 && dtype != tf.Uint16:
		return check.Refuse(x, "%s needs uint8, uint16 or float pixels, got %v", caller, dtype)
	}
	return x
}

// WriteFile writes one image in the format that the path's extension names:
// .png, .jpg or .jpeg. It replaces an existing file atomically.
func WriteFile(path string, x *tf.Tensor) error {
	var encoded *tf.Tensor
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		encoded = EncodePNG(x)
	case ".jpg", ".jpeg":
		encoded = EncodeJPEG(x, JPEGOptions{})
	default:
		return tf.Errorf(tf.InvalidArgument, "WriteFile: %s must end in .png, .jpg or .jpeg", path)
	}
	contents, err := tf.Value[string](encoded)
	if err != nil {
		return err
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, contents)
		return err
	})
}
