package main

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

var must = expect.NoError

// train runs the subcommand, and returns what it logs.
func train(t *testing.T, args ...string) string {
	t.Helper()
	var log strings.Builder
	if status := run(t.Context(), append([]string{"train"}, args...), nil, &log, &log); status != 0 {
		t.Fatalf("train %q gave the status %d and %s", args, status, &log)
	}
	return log.String()
}

// saveClassifier saves a model of two classes that is not compiled.
func saveClassifier(t *testing.T, dims ...int) string {
	t.Helper()
	model, err := keras.Sequential(keras.Input(dims...), &layers.Flatten{}, &layers.Dense{Units: 2, Activation: activations.Softmax})
	must(t, err)
	defer model.Close()
	must(t, model.Initialize(1))
	path := filepath.Join(t.TempDir(), "model.keras")
	must(t, model.Save(t.Context(), path))
	return path
}

func writeTable(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func writeArray(t *testing.T, array *tf.Tensor) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "array.npy")
	must(t, data.WriteNPY(path, array))
	return path
}

func predictArray(t *testing.T, model, x string) *tf.Tensor {
	t.Helper()
	out := filepath.Join(t.TempDir(), "y.npy")
	succeed(t, "", "predict", model, "--x", x, "--out", out)
	y, err := data.ReadNPY(out)
	must(t, err)
	return y
}

func TestATableTrainsLikeItsArrays(t *testing.T) {
	model, out := saveClassifier(t, 2), filepath.Join(t.TempDir(), "new", "out.keras")
	x := writeArray(t, tf.FromSlice([]float64{1.5, 2, -1, 0.25, 3, 1, 0, -2}, 4, 2))
	common := []string{model, "--epochs=2", "--batch-size=2", "--seed=3", "--validation-split=0.25", "--optimizer=sgd", "--out", out}
	log := train(t, append(common, "--x", x, "--y", writeArray(t, tf.FromSlice([]uint8{1, 0, 1, 0})), "--loss=sparse_categorical_crossentropy")...)
	if !strings.Contains(log, "Epoch 2/2") || !strings.Contains(log, "val_loss") {
		t.Errorf("the log lacks an epoch or the validation: %s", log)
	}
	want := predictArray(t, out, x)
	for _, text := range []string{
		"a,kind,b\n1.5,1,2\n-1,0,0.25\n3,1,1\n0,0,-2\n",
		"Measurements\r\na;b;Kind\r\n1,5;2;rose\r\n-1;0,25;iris\r\n3;1;rose\r\n\r\n0;-2;iris\r\n",
	} {
		train(t, append(common, "--x", writeTable(t, text), "--label=kind", "--loss=categorical_crossentropy")...)
		reference.Near(t, text, predictArray(t, out, x), want, 1e-6)
	}

	dir := filepath.Join(t.TempDir(), "exported")
	succeed(t, "", "export", out, dir)
	reference.Near(t, "exported", predictArray(t, dir, x), want, 1e-6)
}

func TestALossOfClassNumbersGetsThemFromATable(t *testing.T) {
	model, out := saveClassifier(t, 2), filepath.Join(t.TempDir(), "out.keras")
	x := writeArray(t, tf.FromSlice([]float32{1.5, 2, -1, 0.25, 3, 1}, 3, 2))
	y, table := writeArray(t, tf.FromSlice([]int32{1, 0, 1})), writeTable(t, "a,b,kind\n1.5,2,rose\n-1,0.25,iris\n3,1,rose\n")
	for _, loss := range []string{"sparse_categorical_focal_crossentropy", "categorical_generalized_cross_entropy"} {
		train(t, model, "--seed=3", "--loss", loss, "--out", out, "--x", x, "--y", y)
		want := predictArray(t, out, x)
		train(t, model, "--seed=3", "--loss", loss, "--out", out, "--x", table, "--label=kind")
		reference.Near(t, loss, predictArray(t, out, x), want, 1e-6)
	}
}

func TestAFolderOfImagesTrains(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "out.keras")
	for class, shade := range map[string]color.RGBA{"blue": {B: 255, A: 255}, "red": {R: 255, A: 255}} {
		must(t, os.Mkdir(filepath.Join(dir, class), 0o700))
		for i := range 5 {
			picture := image.NewRGBA(image.Rect(0, 0, 3+i, 4))
			draw.Draw(picture, picture.Bounds(), image.NewUniform(shade), image.Point{}, draw.Src)
			file, err := os.Create(filepath.Join(dir, class, fmt.Sprint(i, ".png")))
			must(t, err)
			must(t, png.Encode(file, picture))
			must(t, file.Close())
		}
	}
	must(t, os.WriteFile(filepath.Join(dir, "red", "cut.png"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "red", "scan.tiff"), nil, 0o600))
	log := train(t, saveClassifier(t, 1, 1, 3), "--x", dir, "--skip-unreadable", "--loss=categorical_crossentropy", "--optimizer=sgd",
		"--epochs=4", "--batch-size=3", "--validation-split=0.2", "--seed=1", "--out", out)
	if !strings.Contains(log, `["blue" "red"]`) || !strings.Contains(log, "val_loss") {
		t.Errorf("the log lacks the classes or the validation: %s", log)
	}
	if !strings.Contains(log, "cut.png") || !strings.Contains(log, "scan.tiff") || !strings.Contains(log, "Skipped 2 of 12 files") {
		t.Errorf("the log lacks the skipped files: %s", log)
	}
	y := predictArray(t, out, writeArray(t, tf.FromSlice([]uint8{0, 0, 255, 255, 0, 0}, 2, 1, 1, 3)))
	reference.Near(t, "classes", y.ArgMax(1), tf.FromSlice([]int64{0, 1}), 0)
}

// interrupter cancels the command when it logs an epoch.
type interrupter context.CancelFunc

func (cancel interrupter) Write(line []byte) (int, error) {
	cancel()
	return len(line), nil
}

func TestAnInterruptStopsAndSaves(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	out, zeros := filepath.Join(t.TempDir(), "out.keras"), writeArray(t, tf.Zeros(tf.Float32, 6, 2))
	args := []string{"train", saveClassifier(t, 2), "--x", zeros, "--y", zeros, "--loss=mse", "--epochs=1000000", "--batch-size=2", "--out", out}
	if status := run(ctx, args, nil, nil, interrupter(cancel)); status != 0 {
		t.Fatalf("got the status %d", status)
	}
	model, err := keras.Load(t.Context(), out)
	must(t, err)
	defer model.Close()
	if steps, err := optimizers.Steps(model.Optimizer()); err != nil || steps != 3 {
		t.Errorf("the file is of step %d (%v), want the 3 of the first epoch", steps, err)
	}
}

func TestTrainFollowsAFilesWishForXLAUnlessTold(t *testing.T) {
	model, err := keras.Sequential(keras.Input(2, 2, 1), &layers.Resizing{Height: 3, Width: 3, Interpolation: layers.Bicubic}, &layers.Flatten{}, &layers.Dense{Units: 1})
	must(t, err)
	defer model.Close()
	must(t, model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}, XLA: true}))
	in, out := filepath.Join(t.TempDir(), "in.keras"), filepath.Join(t.TempDir(), "out.keras")
	must(t, model.Save(t.Context(), in))
	args := []string{in, "--x", writeArray(t, tf.Ones(tf.Float32, 4, 2, 2, 1)), "--y", writeArray(t, tf.Ones(tf.Float32, 4, 1)), "--out", out, "--epochs", "2"}

	for flag, warnings := range map[string]int{"--shuffle": 1, "--loss=mae": 1, "--loss=mae --optimizer=sgd": 1, "--xla=false": 0} {
		if log := train(t, append(args, strings.Fields(flag)...)...); strings.Count(log, "ResizeBicubic") != warnings {
			t.Errorf("%s: got the log %q, want %d warnings", flag, log, warnings)
		}
		trained, err := keras.Load(t.Context(), out)
		must(t, err)
		if options, _ := trained.CompileOptions(); options.XLA != (warnings > 0) {
			t.Errorf("%s: the saved model has XLA %v", flag, options.XLA)
		}
		must(t, trained.Close())
	}
	var log strings.Builder
	if status := run(t.Context(), append([]string{"train", "--xla"}, args...), nil, &log, &log); status == 0 || !strings.Contains(log.String(), "ResizeBicubic") {
		t.Errorf("--xla gave the status %d and %s", status, &log)
	}
}

func TestTrainNamesWhatIsWrong(t *testing.T) {
	model, out := saveClassifier(t, 2), filepath.Join(t.TempDir(), "out.keras")
	x := writeArray(t, tf.Zeros(tf.Float32, 4, 2))
	table := func(text string) []string { return []string{"--x", writeTable(t, text), "--label=y"} }
	for want, args := range map[string][]string{
		"--loss":                  {"--x", x, "--y", x, "--loss="},
		"unknown optimizer":       {"--x", x, "--y", x, "--optimizer=eve"},
		"ends in .keras":          {"--x", x, "--y", x, "--out=out.h5"},
		"got --y 0 times":         {"--x", x},
		"for input":               {"--x", writeArray(t, tf.Zeros(tf.Float32, 4, 3)), "--y", x},
		"--label COLUMN":          {"--x", writeTable(t, "a,b,y\n1,2,0\n")},
		"--features":              table("id,a,b,y\n1,1,2,0\n"),
		`line 3, column "y": "2"`: table("a,b,y\n1,2,0\n1,2,2\n"),
		`line 3, column "y": "O"`: table("a,b,y\n1,2,0\n1,2,O\n"),
		`line 2, column "b"`:      table("a,b,y\n1,NaN,0\n"),
		"3 classes":               table("a,b,y\n1,2,p\n1,2,q\n1,2,r\n"),
	} {
		var log strings.Builder
		status := run(t.Context(), append([]string{"train", model, "--loss=mse", "--out", out}, args...), nil, &log, &log)
		if _, err := os.Stat(out); status != 1 || !strings.Contains(log.String(), want) || err == nil {
			t.Errorf("got the status %d and %q, want an error with %q and no file", status, &log, want)
		}
	}
}

func TestTrainingOnNaNWarnsOnce(t *testing.T) {
	x, y := tf.FromSlice([]float32{1, -1}, 2, 1).Log(), tf.FromSlice([]uint8{1, 0})
	log := train(t, saveClassifier(t, 1), "--epochs=2", "--x", writeArray(t, x), "--y", writeArray(t, y),
		"--loss=sparse_categorical_crossentropy", "--out", filepath.Join(t.TempDir(), "out.keras"))
	if strings.Count(log, "not finite") != 1 || !strings.Contains(log, "epoch=1") {
		t.Errorf("want one warning with the epoch, got %s", log)
	}
}
