package data_test

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

func encodedImage(t *testing.T, name string, size int) string {
	img := image.NewRGBA(image.Rect(0, 0, size+3, size))
	for i := range size * (size + 3) {
		img.Set(i/size, i%size, color.RGBA{uint8(7 * i), uint8(20 * size), uint8(255 - i), 255})
	}
	var b bytes.Buffer
	if filepath.Ext(name) == ".png" {
		check(t, png.Encode(&b, img))
	} else {
		check(t, jpeg.Encode(&b, img, nil))
	}
	return b.String()
}

func imageFolder(t *testing.T) string {
	dir := t.TempDir()
	for i, name := range []string{"dog/1.png", "dog/2.JPG", "cat/b.png", "cat/more/a.jpeg"} {
		writeFile(t, dir, name, encodedImage(t, name, 5+i))
	}
	writeFile(t, dir, "cat/notes.txt", "not an image")
	return dir
}

func TestImageFolderAgreesWithKeras(t *testing.T) {
	dir := imageFolder(t)
	for channels, mode := range map[int]string{0: "rgb", 1: "grayscale"} {
		var want struct {
			Images, Labels *tf.Tensor
			Classes        []string
		}
		reference.Call(t, "testdata/data.py", "image_folder", map[string]any{"folder": dir, "height": 4, "width": 6, "mode": mode}, &want)
		d, classes := data.FromImageFolder(dir, data.ImageOptions{Height: 4, Width: 6, Channels: channels})
		if n, _ := d.Len(); n != 4 || !slices.Equal(classes, want.Classes) {
			t.Fatalf("got %d images of %v (%v), want 4 of %v", n, classes, d.Err(), want.Classes)
		}
		for batch, err := range d.Batch(4).All(t.Context()) {
			check(t, err)
			reference.Near(t, "images", batch[0], want.Images, 1e-6)
			reference.Near(t, "labels", batch[1], want.Labels, 0)
		}
	}
}

func TestImageFolderClassesAndErrors(t *testing.T) {
	dir := imageFolder(t)
	for _, hidden := range []string{".cache/a.png", "dog/._1.png", "dog/.thumbnails/1.png", "__MACOSX/1.png"} {
		writeFile(t, dir, hidden, "not an image")
	}
	check(t, os.Symlink(filepath.Join(dir, "dog"), filepath.Join(dir, "wolf")))
	folder := func(o data.ImageOptions) *data.Dataset {
		d, _ := data.FromImageFolder(dir, o)
		return d.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{e[0].DynamicDim(0), e[1]}, nil
		})
	}
	wantText(t, folder(data.ImageOptions{}), "7|0 8|0 5|1 6|1 5|2 6|2")
	wantText(t, folder(data.ImageOptions{Classes: []string{"wolf", "cat"}}), "5|0 6|0 7|1 8|1")
	wantFailure(t, folder(data.ImageOptions{Classes: []string{"Cat"}}), `"Cat"`, `["cat" "dog" "wolf"]`)
	wantFailure(t, folder(data.ImageOptions{Height: 4}), "Width")
	wantFailure(t, folder(data.ImageOptions{Channels: 2}), "Channels")
	for content, want := range map[string]string{"": "empty", "<html>": "HTML", encodedImage(t, "a.png", 9)[:60]: "cannot be read as a PNG"} {
		path := writeFile(t, dir, "cat/bad.png", content)
		wantFailure(t, folder(data.ImageOptions{}), path, want)
	}
	writeFile(t, dir, "bird/notes.txt", "")
	wantFailure(t, folder(data.ImageOptions{}), "bird", "has no file")
	d, _ := data.FromImageFolder(filepath.Join(dir, "bird"), data.ImageOptions{})
	wantFailure(t, d, "no subfolders")
}

func TestImageFolderReadsWebPAsItDoesPNG(t *testing.T) {
	dir := t.TempDir()
	reference.Call(t, "testdata/images.py", "write_twins", map[string]any{"folder": dir}, nil)
	for _, channels := range []int{1, 3, 4} {
		collect := func(class string) *tf.Tensor {
			d, _ := data.FromImageFolder(dir, data.ImageOptions{Channels: channels, Classes: []string{class}})
			arrays, err := d.Collect(t.Context())
			check(t, err)
			return arrays[0]
		}
		webp, png := collect("webp"), collect("png")
		if channels == 1 { // Each rounds its grey in its own way.
			reference.Near(t, "grey", webp.Sub(png).Abs().LessEqual(1).All(), tf.Scalar(true), 0)
		} else {
			reference.Near(t, "colours", webp, png, 0)
		}
	}
}

// Unguarded, the decoder overruns its buffer for such a file.
func TestAnOpaqueAnimationIsDecodedSafelyInAnyGraph(t *testing.T) {
	dir := t.TempDir()
	reference.Call(t, "testdata/images.py", "write_opaque_animation", map[string]any{"path": filepath.Join(dir, "a.webp")}, nil)
	file, err := os.ReadFile(filepath.Join(dir, "a.webp"))
	check(t, err)
	decode := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{op.DecodeImage(in[0])}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "file", DType: tf.String, Shape: tf.Shape{}}}})
	check(t, saving.Export(t.Context(), filepath.Join(dir, "model"), saving.Module{Signatures: map[string]saving.Endpoint{"decode": {Function: decode, Outputs: []string{"y"}}}}))
	want := op.DecodeImage(tf.Scalar(string(file)))
	if !want.Shape().Equal(tf.Shape{2, 8, 8, 4}) {
		t.Fatalf("got %v", want)
	}
	for _, session := range []bool{false, true} {
		model, err := saving.LoadWith(t.Context(), filepath.Join(dir, "model"), saving.LoadOptions{Session: session})
		check(t, err)
		outputs, err := model.Predict(t.Context(), tf.Named{"file": tf.Scalar(string(file))})
		check(t, errors.Join(err, model.Close()))
		reference.Near(t, "frames", outputs["y"], want, 0)
	}
}

func TestImageFolderReportsWhatItSkips(t *testing.T) {
	dir := imageFolder(t)
	writeFile(t, dir, "cat/.DS_Store", "")
	writeFile(t, dir, "README", "")
	writeFile(t, dir, "stray.png", encodedImage(t, "a.png", 2))
	writeFile(t, dir, "dog/cut.png", encodedImage(t, "a.png", 9)[:60])
	check(t, os.Symlink(filepath.Join(dir, "cat"), filepath.Join(dir, "dog", "linked")))
	check(t, os.Symlink("absent", filepath.Join(dir, "dog", "lost.jpg")))
	reasons := map[string]error{}
	options := data.ImageOptions{SkipUnreadable: true, OnSkip: func(path string, reason error) { reasons[filepath.Base(path)] = reason }}
	d, _ := data.FromImageFolder(dir, options)
	wantText(t, d.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) { return e[1:], nil }), "0 0 1 1")
	want := map[string]string{"notes.txt": ".webp", "stray.png": "subfolder", "cut.png": "PNG", "linked": "link", "lost.jpg": "no such file"}
	for name, part := range want {
		wantMessage(t, reasons[name], part)
	}
	if len(reasons) != len(want) {
		t.Errorf("skipped %v", reasons)
	}

	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	if d, _ = data.FromImageFolder(dir, data.ImageOptions{}); strings.Count(logged.String(), "\n") != 1 || !strings.Contains(logged.String(), "count=3") {
		t.Errorf("want one warning of 3 files, got %q", &logged)
	}
	wantFailure(t, d, "cut.png")

	writeFile(t, dir, "bird/a.png", "")
	d, _ = data.FromImageFolder(dir, options)
	wantFailure(t, d, "none of the 1 images", "a.png", "empty")
}
