package api

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/promise"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const storedRoot, storedTolerance = "../testdata/stored", 1e-4

// fitStored trains up to an epoch, from the backup in dir if there is one, and returns its count of steps.
func fitStored(t *testing.T, model *keras.Model, numbers tf.Named, dir string, epochs int) (steps int) {
	count := callbacks.Hooks{StepEnd: func(context.Context, *callbacks.Run) error {
		steps++
		return nil
	}}
	succeed(t, expect.ErrorOf(model.Fit(t.Context(), data.FromTensors(numbers["x"], numbers["y"]), keras.FitOptions{
		Epochs: epochs, BatchSize: 4, Progress: io.Discard,
		Callbacks: []callbacks.Callback{callbacks.BackupAndRestore{Dir: dir, Keep: true}, count},
	})))
	return steps
}

func predictStored(t *testing.T, model *keras.Model, numbers tf.Named) *tf.Tensor {
	y, err := model.Predict(t.Context(), numbers["x"])
	succeed(t, err)
	return y
}

// resumeStored trains a new model from a copy of the first epoch's backup to the end of the second.
func resumeStored(t *testing.T, dir string, numbers tf.Named) *tf.Tensor {
	model, copied := fixture.StoredModel(t), t.TempDir()
	succeed(t, os.CopyFS(copied, os.DirFS(filepath.Join(dir, "backup"))))
	if steps := fitStored(t, model, numbers, copied, 2); steps != 3 {
		t.Errorf("the resumed run took %d steps, want 3", steps)
	}
	return predictStored(t, model, numbers)
}

func recordFormats(t *testing.T, dir string) {
	succeed(t, os.RemoveAll(dir))
	model := fixture.StoredModel(t)
	numbers := tf.Named{"x": reference.Normal(1, tf.Float32, 12, 3), "y": reference.Normal(2, tf.Float32, 12, 2)}
	fitStored(t, model, numbers, filepath.Join(dir, "backup"), 1)
	for _, s := range fixture.ModelStores {
		succeed(t, s.Write(model, t.Context(), filepath.Join(dir, s.Name)))
	}
	numbers["first"] = predictStored(t, model, numbers)
	numbers["second"] = resumeStored(t, dir, numbers)
	succeed(t, data.WriteNPZ(filepath.Join(dir, "numbers.npz"), numbers))
}

func TestFilesOfEveryVersionOpenWithTheirNumbers(t *testing.T) {
	if version := promise.Recording(); version != "" {
		recordFormats(t, filepath.Join(storedRoot, version))
	}
	versions, err := os.ReadDir(storedRoot)
	succeed(t, err)
	for _, version := range versions {
		dir := filepath.Join(storedRoot, version.Name())
		numbers, err := data.ReadNPZ(filepath.Join(dir, "numbers.npz"))
		succeed(t, err)
		for _, s := range fixture.ModelStores {
			model, path := fixture.StoredModel(t), filepath.Join(dir, s.Name)
			succeed(t, s.Read(model, t.Context(), path))
			reference.Near(t, "the weights of "+path, predictStored(t, model, numbers), numbers["first"], storedTolerance)
		}

		exported := fixture.LoadSavedModel(t, filepath.Join(dir, "saved_model"), saving.LoadOptions{})
		outputs, err := exported.Predict(t.Context(), tf.Named{"x": numbers["x"]})
		succeed(t, err)
		reference.NearEach(t, dir+": the SavedModel", slices.Collect(maps.Values(outputs)), []*tf.Tensor{numbers["first"]}, storedTolerance)

		whole, err := keras.Load(t.Context(), filepath.Join(dir, "model.keras"))
		succeed(t, err)
		reference.Near(t, dir+": the .keras model", predictStored(t, whole, numbers), numbers["first"], storedTolerance)
		succeed(t, whole.Close())

		reference.Near(t, dir+": the resumed run", resumeStored(t, dir, numbers), numbers["second"], storedTolerance)
	}
}
