package imaging

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

// plain only resizes.
func plain(height, width, channels int, filter Filter) *Recipe {
	return &Recipe{
		Height: height, Width: width, Channels: channels, Fit: Stretch, ResizeHeight: height, ResizeWidth: width, Filter: filter,
		Rescale: 1, Mean: make([]float64, channels), Deviation: slices.Repeat([]float64{1}, channels),
	}
}

func TestPixelsAreThoseOfPIL(t *testing.T) {
	var cases []struct {
		Name            string
		Encoded, Pixels *tf.Tensor
		Filter          Filter
	}
	reference.Call(t, "testdata/pil.py", "cases", nil, &cases)
	for _, c := range cases {
		shape := c.Pixels.Shape()
		recipe := plain(shape[0], shape[1], shape[2], c.Filter)
		encoded, _ := c.Encoded.Bytes()
		got := make([]float32, recipe.Size())
		if err := recipe.Apply(t.Context(), encoded, got); err != nil {
			t.Errorf("%s: %v", c.Name, err)
			continue
		}
		want, _ := tf.Values[float32](c.Pixels)
		levels := float32(0)
		if strings.Contains(c.Name, "CMYK") { // TensorFlow rounds the product of ink and black down.
			levels = 1
		}
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) <= levels }) {
			t.Errorf("%s: %v", c.Name, reference.Compare(tf.FromSlice(got, shape...), c.Pixels, 0))
		}
	}
}

func encodings(height, width int) (files [][]byte) {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(i * 37)
	}
	var buffers [4]bytes.Buffer
	_, _ = png.Encode(&buffers[0], picture), jpeg.Encode(&buffers[1], picture, nil)
	_, _ = gif.Encode(&buffers[2], picture, nil), bmp.Encode(&buffers[3], picture)
	for _, b := range buffers {
		files = append(files, b.Bytes())
	}
	return files
}

func TestBadImagesAreRefusedWithTheirCause(t *testing.T) {
	recipe := plain(4, 4, 3, Bicubic)
	apply := func(encoded []byte) error { return recipe.Apply(t.Context(), encoded, make([]float32, recipe.Size())) }
	for _, encoded := range encodings(40, 40) {
		expect.OneLine(t, apply(encoded[:len(encoded)*2/3]), "cannot be decoded")
		expect.OneLine(t, apply(encoded[:11]), "cannot be decoded")
	}
	for content, want := range map[string]string{"": "empty", "cat.jpg": `"cat.jpg"`, "%PDF-1.4": "a PDF document", "<html>": "HTML"} {
		expect.OneLine(t, apply([]byte(content)), want)
	}
	huge := encodings(1, 1)[2]
	binary.LittleEndian.PutUint32(huge[6:], 20000<<16|20000)
	expect.OneLine(t, apply(huge), "20000 by 20000", "134217728")
	expect.OneLine(t, apply(encodings(1, maxSide+1)[0]), "65536")

	recipe.Fit, recipe.NoCrop = AsItIs, true
	expect.OneLine(t, apply(encodings(4, 5)[0]), "5 by 4", "only 4 by 4")
}

func TestALongThinImageIsNotResizedWhole(t *testing.T) {
	recipe := plain(1024, 1024, 1, Bicubic) // The whole would have 2³⁶ pixels.
	recipe.Fit = ShortSide
	expect.NoError(t, recipe.Apply(t.Context(), encodings(1, maxSide)[0], make([]float32, recipe.Size())))
}

func FuzzImage(f *testing.F) {
	for _, encoded := range encodings(3, 5) {
		f.Add(encoded)
	}
	f.Add([]byte("RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"))
	f.Add([]byte("\xff\xd8\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"))
	recipe := plain(4, 4, 3, Lanczos)
	recipe.Fit = Contain
	f.Fuzz(func(t *testing.T, encoded []byte) {
		file, err := open(encoded)
		if file.exif != nil {
			orientation(file.exif(encoded))
		}
		if err == nil && file.size.Height*file.size.Width < 1<<16 {
			result := make([]float32, recipe.Size())
			if recipe.Apply(t.Context(), encoded, result) == nil && (slices.Min(result) < 0 || slices.Max(result) > 255) {
				t.Errorf("got %v", result)
			}
		}
	})
}

func BenchmarkPhoto(b *testing.B) {
	encoded, recipe := encodings(1080, 1920)[1], plain(224, 224, 3, Bicubic)
	recipe.Fit, recipe.ResizeHeight = ShortSide, 256
	for result := make([]float32, recipe.Size()); b.Loop(); {
		expect.NoError(b, recipe.Apply(b.Context(), encoded, result))
	}
}
