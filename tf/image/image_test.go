package image_test

import (
	"bytes"
	"errors"
	goimage "image"
	"image/color"
	"image/color/palette"
	"image/gif"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// Values and gradients are compared with Python's in the package tests.

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestGoImagesAgreeWithTensorFlowsDecoder(t *testing.T) {
	for _, channels := range []int{1, 3, 4} {
		x := reference.Uniform(1, tf.Uint8, 0, 256, 5, 7, channels)
		img := must[goimage.Image](t)(image.ToImage(x))
		var file bytes.Buffer
		if err := png.Encode(&file, img); err != nil {
			t.Fatal(err)
		}
		reference.Near(t, "written by Go", image.Decode(tf.Scalar(file.String()), image.DecodeOptions{}), x, 0)

		encoded := must[string](t)(tf.Value[string](image.EncodePNG(x)))
		img = must[goimage.Image](t)(png.Decode(strings.NewReader(encoded)))
		reference.Near(t, "read by Go", image.FromImage(img, channels), x, 0)

		part := img.(interface {
			SubImage(goimage.Rectangle) goimage.Image
		}).SubImage(goimage.Rect(2, 1, 6, 3))
		reference.Near(t, "a part", image.FromImage(part, channels), image.Crop(x, 1, 2, 2, 4), 0)
	}
}

func TestFromImageDividesOutAlpha(t *testing.T) {
	img := goimage.NewRGBA(goimage.Rect(-1, -1, 0, 0))
	img.Set(-1, -1, color.RGBA{R: 51, A: 51})
	reference.Near(t, "a faint red", image.FromImage(img, 4), tf.FromSlice([]uint8{255, 0, 0, 51}, 1, 1, 4), 0)
}

func TestDecodeFrames(t *testing.T) {
	black, white := goimage.NewPaletted(goimage.Rect(0, 0, 1, 1), palette.Plan9), goimage.NewPaletted(goimage.Rect(0, 0, 1, 1), palette.Plan9)
	white.Set(0, 0, color.White)
	var file bytes.Buffer
	if err := gif.EncodeAll(&file, &gif.GIF{Image: []*goimage.Paletted{black, white}, Delay: []int{0, 0}}); err != nil {
		t.Fatal(err)
	}
	want := tf.FromSlice([]uint8{0, 0, 0, 255, 255, 255}, 2, 1, 1, 3)
	reference.Near(t, "all frames", image.Decode(tf.Scalar(file.String()), image.DecodeOptions{Frames: true}), want, 0)
	reference.Near(t, "the first", image.Decode(tf.Scalar(file.String()), image.DecodeOptions{}), want.Slice(tf.At(0)), 0)
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	x := tf.Fill([]int{16, 16, 3}, 128, tf.Uint8)
	for _, name := range []string{"a.png", "b.JPG"} {
		path := filepath.Join(dir, name)
		if err := image.WriteFile(path, x); err != nil {
			t.Fatal(err)
		}
		reference.Near(t, name, image.ReadFile(path, image.DecodeOptions{}), x, 0)

		whole := must[[]byte](t)(os.ReadFile(path))
		for _, kept := range []int{0, 10, len(whole) / 2} {
			if err := os.WriteFile(path, whole[:kept], 0o644); err != nil {
				t.Fatal(err)
			}
			if err := image.ReadFile(path, image.DecodeOptions{}).Err(); err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%d bytes of %s: got %v, want an error that names the file", kept, name, err)
			}
		}
	}
	if err := image.ReadFile(filepath.Join(dir, "none.png"), image.DecodeOptions{}).Err(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	if err := image.WriteFile(filepath.Join(dir, "c.tiff"), x); !errors.Is(err, tf.InvalidArgument) {
		t.Errorf("an unknown format: got %v", err)
	}
}

func TestRandomTransformsReachEveryOutcome(t *testing.T) {
	random := must[*tf.Random](t)(tf.NewRandom(1))
	x := tf.Range(0, 9, 1).Reshape(3, 3, 1)
	for name, c := range map[string]struct {
		draw    func() *tf.Tensor
		corners []int32
	}{
		"left-right": {func() *tf.Tensor { return image.RandomFlipLeftRight(nil, random, x) }, []int32{0, 2}},
		"up-down":    {func() *tf.Tensor { return image.RandomFlipUpDown(nil, random, x) }, []int32{0, 6}},
		"crop":       {func() *tf.Tensor { return image.RandomCrop(nil, random, x, 2, 2) }, []int32{0, 1, 3, 4}},
	} {
		var corners []*tf.Tensor
		for range 40 {
			corners = append(corners, c.draw().Slice(tf.At(0), tf.At(0)))
		}
		seen, _ := tf.Concat(0, corners...).Unique()
		reference.Near(t, name, seen.Sort(0), tf.FromSlice(c.corners), 0)
	}
}

func TestTracesKnowTheSizesAskedFor(t *testing.T) {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		x := image.Decode(in[0], image.DecodeOptions{Channels: 3})
		results := []*tf.Tensor{
			image.Resize(x, 4, 5, image.ResizeOptions{}),
			image.Resize(x, 4, 5, image.ResizeOptions{Antialias: true}),
			image.ResizeWithPad(x, 4, 5, image.ResizeOptions{}),
			image.Crop(x, 1, 1, 4, 5),
			image.CropOrPad(x, 4, 5),
		}
		for i, result := range results {
			if !result.Shape().Equal(tf.Shape{4, 5, 3}) {
				t.Errorf("result %d: got shape %v (error %v)", i, result.Shape(), result.Err())
			}
		}
		return results, nil
	}, tf.FunctionOptions{})
	defer f.Close()
	must[[]*tf.Tensor](t)(f.Call(nil, image.EncodePNG(tf.Zeros(tf.Uint8, 8, 8, 1))))
}

func TestMistakesAreNamed(t *testing.T) {
	x := tf.Zeros(tf.Float32, 4, 4, 3)
	for want, result := range map[string]*tf.Tensor{
		"needs shape [height, width, channels]": image.FlipUpDown(tf.Zeros(tf.Float32, 4, 4)),
		"needs 1 channel(s)":                    image.GrayscaleToRGB(x),
		"RGBToHSV needs floats":                 image.RGBToHSV(x.Cast(tf.Uint8)),
		"uint8, uint16 or float pixels":         image.EncodePNG(x.Cast(tf.Int32)),
		"fraction above 0":                      image.CentralCrop(x, 1.5),
		"is negative":                           image.Crop(x, 0, 0, -1, 2),
		"FromImage takes at most":               image.FromImage(goimage.Black, 3),
	} {
		if err := result.Err(); !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid argument that says %q", err, want)
		}
	}
}
