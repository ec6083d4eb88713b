package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

func TestTheTunedModelTellsTheNewClasses(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	base, err := keras.Sequential(keras.Input(1, 1, 3), &layers.Rescaling{Scale: 1.0 / 255},
		&layers.Conv2D{Filters: 16, Kernel: layers.Size{1}}, &layers.BatchNormalization{}, &layers.GlobalAveragePooling2D{})
	must(err)
	must(base.Initialize(2))
	must(base.Save(t.Context(), filepath.Join(dir, "base.keras")))
	for class, shade := range map[string]color.RGBA{"blue": {B: 255, A: 255}, "red": {R: 255, A: 255}} {
		picture := image.NewRGBA(image.Rect(0, 0, 1, 1))
		picture.Set(0, 0, shade)
		var file bytes.Buffer
		must(png.Encode(&file, picture))
		must(os.MkdirAll(filepath.Join(dir, "images", class), 0o700))
		must(os.WriteFile(filepath.Join(dir, "images", class, "0.png"), file.Bytes(), 0o600))
	}

	must(run(t.Context(), filepath.Join(dir, "base.keras"), filepath.Join(dir, "images"), filepath.Join(dir, "tuned.keras"), 30))
	tuned, err := keras.Load(t.Context(), filepath.Join(dir, "tuned.keras"))
	must(err)
	logits, err := tuned.Predict(t.Context(), tf.FromSlice([]float32{0, 0, 255, 255, 0, 0}, 2, 1, 1, 3))
	must(err)
	reference.Near(t, "classes", logits.ArgMax(1), tf.FromSlice([]int64{0, 1}), 0)
}
