// Package imaging turns an encoded image into a network's input, with the very
// pixels that Python's PIL gives, since that is what published models were tested with.
package imaging

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/bmp"
	"golang.org/x/image/webp"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The limits of an image, which are checked before it is decoded.
const (
	maxPixels = 1 << 27
	maxSide   = 1 << 16
)

// A raster has the channels of each pixel together, row after row.
type raster struct {
	height, width, channels int
	values                  []uint8
}

func newRaster(height, width, channels int) raster {
	return raster{height, width, channels, make([]uint8, height*width*channels)}
}

// A codec is how one format is read. TensorFlow has the same JPEG and WebP libraries as PIL.
// Its GIF decoder unpacks every frame, and that of BMP knows no palettes, so those two are Go's.
type codec struct {
	header func(io.Reader) (image.Config, error)
	decode func(ctx context.Context, encoded []byte, size image.Config) (raster, error)
	exif   func(encoded []byte) []byte // nil if the format has none
}

const bmpFormat filecheck.Format = "a BMP image"

var codecs = map[filecheck.Format]codec{
	filecheck.JPEG: {jpeg.DecodeConfig, native(decodeJPEG), exifOfJPEG},
	filecheck.PNG:  {png.DecodeConfig, native(decodePNG), exifOfPNG},
	filecheck.WebP: {webp.DecodeConfig, native(decodeWebP), exifOfWebP},
	filecheck.GIF:  {gif.DecodeConfig, inGo(decodeGIF), nil},
	bmpFormat:      {bmp.DecodeConfig, inGo(bmp.Decode), nil},
}

// A file is an encoded image whose header is sound.
type file struct {
	codec
	format  filecheck.Format
	encoded []byte
	size    image.Config
}

func open(encoded []byte) (file, error) {
	f := file{format: filecheck.Detect(encoded), encoded: encoded}
	if bytes.HasPrefix(encoded, []byte("BM")) {
		f.format = bmpFormat
	}
	const want = "a BMP, GIF, JPEG, PNG or WebP image"
	var known bool
	switch f.codec, known = codecs[f.format]; {
	case len(encoded) == 0:
		return f, errors.New("it is empty")
	case !known && f.format != "":
		return f, fmt.Errorf("it is %s, not %s", f.format, want)
	case !known:
		return f, fmt.Errorf("it is not %s: it starts with %.24q", want, encoded)
	}
	var err error
	if f.size, err = f.header(bytes.NewReader(encoded)); err != nil {
		return f, f.damaged(err)
	}
	if h, w := f.size.Height, f.size.Width; min(h, w) < 1 || max(h, w) > maxSide || h*w > maxPixels {
		return f, fmt.Errorf("it is %d by %d pixels, and the limit is %d a side and %d in all", w, h, maxSide, maxPixels)
	}
	return f, nil
}

func (f file) damaged(cause error) error {
	if native, ok := errors.AsType[*tf.Error](cause); ok {
		cause = errors.New(native.Message) // The op and the line would not help.
	}
	return fmt.Errorf("it starts as %s, but cannot be decoded: %w", f.format, cause)
}

// pixels returns the first frame, upright, in RGB or for one channel in grey. Alpha is dropped, not blended.
func (f file) pixels(ctx context.Context, channels int) (raster, error) {
	r, err := f.decode(ctx, f.encoded, f.size)
	if ctx.Err() != nil {
		return r, ctx.Err()
	}
	if err != nil {
		return r, f.damaged(err)
	}
	if r = r.withChannels(channels); f.exif != nil {
		r = r.upright(orientation(f.exif(f.encoded)))
	}
	return r, nil
}

// withChannels works in place, on RGB or RGBA.
func (r raster) withChannels(channels int) raster {
	if r.channels == channels {
		return r
	}
	for i := range r.height * r.width {
		if p := r.values[i*r.channels:][:3]; channels == 1 {
			r.values[i] = uint8((19595*uint32(p[0]) + 38470*uint32(p[1]) + 7471*uint32(p[2]) + 1<<15) >> 16)
		} else {
			copy(r.values[i*3:], p)
		}
	}
	return raster{r.height, r.width, channels, r.values[:r.height*r.width*channels]}
}

func decodeJPEG(x *tf.Tensor) *tf.Tensor {
	return op.DecodeJpeg(x, op.DecodeJpegChannels(3), op.DecodeJpegDctMethod("INTEGER_ACCURATE"))
}

func decodePNG(x *tf.Tensor) *tf.Tensor { return op.DecodePng(x, op.DecodePngChannels(3)) }

func decodeWebP(x *tf.Tensor) *tf.Tensor {
	return op.DecodeImage(x, op.DecodeImageExpandAnimations(false))
}

func native(decode func(*tf.Tensor) *tf.Tensor) func(context.Context, []byte, image.Config) (raster, error) {
	return func(ctx context.Context, encoded []byte, _ image.Config) (raster, error) {
		contents := tf.Scalar(string(encoded))
		defer contents.Close()
		scoped := contents.In(tf.NewScope(ctx))
		defer scoped.Close()
		pixels := decode(scoped)
		defer pixels.Close()
		values, err := pixels.Bytes()
		shape := pixels.Shape()
		if err == nil && (len(shape) != 3 || shape[2] < 3 || len(values) == 0) {
			err = fmt.Errorf("its pixels have the shape %v", shape)
		}
		if err != nil {
			return raster{}, err
		}
		return raster{shape[0], shape[1], shape[2], values}, nil
	}
}

// decodeGIF gives the transparent pixels the color that the file has for them, which Go's decoder clears.
func decodeGIF(r io.Reader) (image.Image, error) {
	var header bytes.Buffer
	size, err := gif.DecodeConfig(io.TeeReader(r, &header))
	if err != nil {
		return nil, err
	}
	picture, err := gif.Decode(io.MultiReader(&header, r))
	if frame, ok := picture.(*image.Paletted); ok {
		global, _ := size.ColorModel.(color.Palette)
		for i, c := range frame.Palette[:min(len(frame.Palette), len(global))] {
			if c == (color.RGBA{}) {
				frame.Palette[i] = global[i]
			}
		}
	}
	return picture, err
}

func inGo(decode func(io.Reader) (image.Image, error)) func(context.Context, []byte, image.Config) (raster, error) {
	return func(_ context.Context, encoded []byte, size image.Config) (raster, error) {
		picture, err := decode(bytes.NewReader(encoded))
		if err != nil {
			return raster{}, err
		}
		r, frame := newRaster(size.Height, size.Width, 3), picture.Bounds().Intersect(image.Rect(0, 0, size.Width, size.Height))
		for y := frame.Min.Y; y < frame.Max.Y; y++ {
			for x := frame.Min.X; x < frame.Max.X; x++ {
				c, _ := color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
				copy(r.values[(y*r.width+x)*3:], []uint8{c.R, c.G, c.B})
			}
		}
		return r, nil
	}
}
