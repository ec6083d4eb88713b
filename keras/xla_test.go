package keras_test

import (
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// recompile keeps all other settings.
func recompile(t *testing.T, model *keras.Model, xla bool) {
	t.Helper()
	options, _ := model.CompileOptions()
	options.XLA, options.XLAFallback = xla, false
	check(t, model.Compile(options))
}

// throughAFile saves a model and loads it again, and returns what that one logs.
func throughAFile(t *testing.T, model *keras.Model) (*keras.Model, *strings.Builder) {
	t.Helper()
	path, logged := filepath.Join(t.TempDir(), "model.keras"), &strings.Builder{}
	check(t, model.Save(t.Context(), path))
	loaded, err := keras.LoadWith(t.Context(), path, keras.LoadOptions{Logger: slog.New(slog.NewTextHandler(logged, nil))})
	check(t, err)
	t.Cleanup(func() { check(t, loaded.Close()) })
	check(t, loaded.Reseed(1))
	return loaded, logged
}

// useInEveryWay returns all numbers that predicting, training and evaluating give.
func useInEveryWay(t *testing.T, model *keras.Model, x *tf.Tensor) (numbers []float32) {
	t.Helper()
	ds := data.FromTensors(x, reference.Normal(2, tf.Float32, x.Shape()[0], 1))
	predicted, err := model.Predict(t.Context(), x)
	check(t, err)
	history, err := model.Fit(t.Context(), ds, keras.FitOptions{Epochs: 2, BatchSize: 2, NoShuffle: true, Progress: io.Discard})
	check(t, err)
	logs, err := model.Evaluate(t.Context(), ds, keras.EvaluateOptions{})
	check(t, err)
	for _, loss := range append(history.Series("loss"), logs["loss"]) {
		numbers = append(numbers, float32(loss))
	}
	steps := optimizers.Variables(model.Optimizer())[0].Read(nil).Cast(tf.Float32)
	return slices.Concat(numbers, floats(t, predicted, steps), flatWeights(t, model))
}

func TestAFileThatPrefersXLARunsWithoutItWhereItMust(t *testing.T) {
	images, words := reference.Normal(1, tf.Float32, 12, 3, 3, 1), tf.FromSlice(strings.Fields("a b c a c c"), 6, 1)
	for _, c := range []struct {
		cause string
		x     *tf.Tensor
		first []layers.Layer
	}{
		{"ResizeBicubic", images, []layers.Layer{&layers.Resizing{Height: 4, Width: 4, Interpolation: layers.Bicubic}}},
		{"ResizeNearestNeighborGrad", images, []layers.Layer{&layers.Dense{Units: 1}, &layers.Resizing{Height: 4, Width: 4, Interpolation: layers.Nearest}}},
		{"ImageProjectiveTransformV3", images, []layers.Layer{&layers.RandomRotation{Factor: layers.Interval{0.2}}}},
		{"string", words, []layers.Layer{&layers.StringLookup{Vocabulary: []string{"a", "b"}}, &layers.Embedding{InputDim: 3, OutputDim: 2}}},
		{"Table", tf.FromSlice([]int64{5, 7, 5, 9}, 4, 1), []layers.Layer{&layers.IntegerLookup{Vocabulary: []int64{5, 7}}, &layers.Embedding{InputDim: 3, OutputDim: 2}}},
	} {
		t.Run(layers.ClassName(c.first[0]), func(t *testing.T) {
			input := keras.InputWith(keras.InputOptions{DType: c.x.DType()}, c.x.Shape()[1:]...)
			model := regression(t, input, append(c.first, &layers.Flatten{}, &layers.Dropout{Rate: 0.2}, &layers.Dense{Units: 1})...)
			plain, _ := throughAFile(t, model)
			recompile(t, model, true)
			preferring, logged := throughAFile(t, model)

			reference.Near(t, "the numbers", tf.FromSlice(useInEveryWay(t, preferring, c.x)), tf.FromSlice(useInEveryWay(t, plain, c.x)), 1e-6)
			if got := logged.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "without it") || !strings.Contains(got, c.cause) {
				t.Errorf("got the log %q, want one warning that names %s", got, c.cause)
			}
			saved, _ := throughAFile(t, preferring)
			if options, _ := saved.CompileOptions(); !options.XLA || !options.XLAFallback {
				t.Error("saving lost the preference")
			}

			_, err := model.Fit(t.Context(), data.FromTensors(c.x, tf.Zeros(tf.Float32, c.x.Shape()[0], 1)), keras.FitOptions{Progress: io.Discard})
			expect.Error(t, err, "XLA", c.cause)
		})
	}
}

func TestAFileThatPrefersXLAGetsItWhereItCan(t *testing.T) {
	model := regression(t, keras.Input(2, 2, 1), &layers.Dense{Units: 1}, &layers.UpSampling2D{}, &layers.Flatten{}, &layers.Dropout{Rate: 0.2}, &layers.Dense{Units: 1})
	recompile(t, model, true)
	preferring, logged := throughAFile(t, model)
	check(t, model.Reseed(1))

	// Bad data is no reason to give XLA up.
	wrong := data.FromTensors(tf.Ones(tf.Float32, 2, 2, 2, 1), tf.Ones(tf.Float32, 2, 3, 5))
	expect.Error(t, errorOf(preferring.Evaluate(t.Context(), wrong, keras.EvaluateOptions{})))

	// XLA draws other random numbers, so these would differ without it.
	x := reference.Normal(1, tf.Float32, 20, 2, 2, 1)
	if got, want := useInEveryWay(t, preferring, x), useInEveryWay(t, model, x); !slices.Equal(got, want) || logged.Len() > 0 {
		t.Errorf("got %v and the log %q, want %v", got, logged, want)
	}
}
