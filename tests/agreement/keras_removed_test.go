package agreement

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

const removedScript = "testdata/keras_removed.py"

type removedAnswers struct{ X, Y, Before, After []*tf.Tensor }

// checkExportAndSave compares what a model writes with the model: its export, and its archive in Go and in Keras 3.
func checkExportAndSave(t *testing.T, model *keras.Model, x []*tf.Tensor) (archive string) {
	want, exported := fixture.PredictAll(t, model, x), filepath.Join(t.TempDir(), "exported")
	succeed(t, model.Export(t.Context(), exported))
	inputs, outputs := model.Specs()
	feeds := tf.Named{}
	for i, spec := range inputs {
		feeds[spec.Name] = x[i]
	}
	served, err := fixture.LoadSavedModel(t, exported, saving.LoadOptions{}).Predict(t.Context(), feeds)
	succeed(t, err)
	for i, spec := range outputs {
		reference.Near(t, "exported", served[spec.Name], want[i], 1e-5)
	}

	archive = filepath.Join(t.TempDir(), "model.keras")
	succeed(t, model.Save(t.Context(), archive))
	again := loadKerasFile(t, archive)
	reference.NearEach(t, "saved and loaded", fixture.PredictAll(t, again, x), want, 1e-5)
	if againInputs, againOutputs := again.Specs(); fmt.Sprint(againInputs, againOutputs) != fmt.Sprint(inputs, outputs) {
		t.Errorf("the saved model has %v and %v, want %v and %v", againInputs, againOutputs, inputs, outputs)
	}
	var inPython []*tf.Tensor
	reference.Call(t, removedScript, "reopen", map[string]any{"path": archive, "x": x}, &inPython)
	reference.NearEach(t, "in Keras 3", inPython, want, 1e-5)
	return archive
}

func TestLambdasAndRemovedLayersTrainExportAndSave(t *testing.T) {
	for _, c := range []struct {
		version       int
		build, format string
	}{
		{3, "lambdas", ".keras"}, {2, "lambdas", ".h5"}, {2, "lambdas", ".keras"}, {2, "masks", ".h5"}, {3, "masks", ".keras"},
		{2, "images", ".h5"}, {3, "images", ".keras"}, {2, "positions", ".h5"},
		{2, "locally_connected", ".h5"}, {2, "dense_features", ".h5"}, {2, "sequential_features", ".h5"},
	} {
		t.Run(fmt.Sprintf("%s%s of Keras %d", c.build, c.format, c.version), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "model"+c.format)
			var want removedAnswers
			reference.Call(t, removedScript, "write", map[string]any{"build": c.build, "version": c.version, "path": path}, &want)
			model := loadKerasFile(t, path)
			reference.NearEach(t, "as loaded", fixture.PredictAll(t, model, want.X), want.Before, 1e-5)
			trainOneEpoch(t, model, want.X, want.Y)
			reference.NearEach(t, "after an epoch", fixture.PredictAll(t, model, want.X), want.After, 1e-4)
			archive := checkExportAndSave(t, model, want.X)

			succeed(t, model.LoadWeights(t.Context(), path))
			reference.NearEach(t, "with Python's weights again", fixture.PredictAll(t, model, want.X), want.Before, 1e-5)
			succeed(t, model.LoadWeights(t.Context(), archive))
			reference.NearEach(t, "with those that it saved", fixture.PredictAll(t, model, want.X), want.After, 1e-4)
		})
	}
}

func TestTheWeightsOfCuDNNLayersAreConverted(t *testing.T) {
	dir := t.TempDir()
	path, weights := filepath.Join(dir, "model.h5"), filepath.Join(dir, "weights.h5")
	var want removedAnswers
	reference.Call(t, removedScript, "write_cudnn", map[string]any{"path": path, "weights": weights}, &want)
	model := loadKerasFile(t, path)
	reference.NearEach(t, "as loaded", fixture.PredictAll(t, model, want.X), want.Before, 1e-5)

	plain := loadKerasFile(t, checkExportAndSave(t, model, want.X))
	succeed(t, plain.Initialize(1))
	succeed(t, plain.LoadWeights(t.Context(), weights))
	reference.NearEach(t, "in plain layers", fixture.PredictAll(t, plain, want.X), want.Before, 1e-5)
}

func writeOneLayer(t *testing.T, kind string) string {
	path := filepath.Join(t.TempDir(), "model.h5")
	reference.Call(t, removedScript, "write_one", map[string]any{"kind": kind, "path": path}, nil)
	return path
}

func TestAGoFunctionStandsInForALambda(t *testing.T) {
	path, x := writeOneLayer(t, "branch"), []*tf.Tensor{reference.Normal(1, tf.Float32, 2, 20, 10, 1)}
	expect.Error(t, expect.ErrorOf(keras.Load(t.Context(), path)), "a condition", `LoadOptions.Lambdas["it"]`)
	model, err := keras.LoadWith(t.Context(), path, keras.LoadOptions{Lambdas: map[string]keras.LambdaFunc{
		"it": func(_ *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{inputs[0].Mul(2)}, nil
		},
	}})
	succeed(t, err)
	defer model.Close()
	reference.Near(t, "output", fixture.PredictAll(t, model, x)[0], x[0].Mul(2), 0)
	checkExportAndSave(t, model, x)

	misspelt := keras.LoadOptions{Lambdas: map[string]keras.LambdaFunc{"its": nil}}
	expect.Error(t, expect.ErrorOf(keras.LoadWith(t.Context(), writeOneLayer(t, "sampling"), misspelt)), `"its"`, `["it"]`)
}

func TestALambdaWithTwoArrangementsOfInputsIsRefused(t *testing.T) {
	expect.Error(t, expect.ErrorOf(keras.Load(t.Context(), writeOneLayer(t, "shared"))), "arranged in two ways")
}

func TestALambdaGivesTheMaskOfItsFunction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.h5")
	var want removedAnswers
	reference.Call(t, removedScript, "write", map[string]any{"build": "own_mask", "version": 2, "path": path}, &want)
	model := loadKerasFile(t, path)
	reference.NearEach(t, "as loaded", fixture.PredictAll(t, model, want.X), want.Before, 1e-5)
	expect.Error(t, model.CheckSave(filepath.Join(t.TempDir(), "model.keras")), "mask", "Export")
}

func TestInASavedModelALambdaThatCannotBeReadRunsItsTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	var want removedAnswers
	reference.Call(t, removedScript, "write", map[string]any{"build": "with_global", "version": 2, "path": path}, &want)
	model := loadKerasFile(t, path)
	reference.NearEach(t, "as loaded", fixture.PredictAll(t, model, want.X), want.Before, 1e-5)
	if got := model.Lambdas(); !maps.Equal(got, map[string]string{"read": "lambda x: x / 2 - 1"}) {
		t.Errorf("the Lambdas are %v", got)
	}
	trainOneEpoch(t, model, want.X, want.Y)
	reference.NearEach(t, "after an epoch", fixture.PredictAll(t, model, want.X), want.After, 1e-4)
}

func TestALambdaDrawsRandomNumbersFromTheModelsSeed(t *testing.T) {
	model, x := loadKerasFile(t, writeOneLayer(t, "sampling")), []*tf.Tensor{tf.Ones(tf.Float32, 50, 20, 10, 1)}
	succeed(t, model.Reseed(1))
	first, second := fixture.PredictAll(t, model, x)[0], fixture.PredictAll(t, model, x)[0]
	reference.Near(t, "mean and deviation", tf.Stack(0, first.Mean(), first.Std(), first.Sub(second).Std()), tf.FromSlice([]float32{1, 1, math.Sqrt2}), 0.03)
	succeed(t, model.Reseed(1))
	reference.Near(t, "from the same seed", fixture.PredictAll(t, model, x)[0], first, 0)
	expect.Error(t, model.CheckSave(filepath.Join(t.TempDir(), "model.keras")), `"it"`, "random numbers", "Export")
	if got := slices.Collect(maps.Keys(model.Lambdas())); !slices.Equal(got, []string{"it"}) {
		t.Errorf("the Lambdas are %v", got)
	}
}

func TestRandomHeightAndWidthStretchInTrainingAlone(t *testing.T) {
	for kind, want := range map[string]struct{ axis, least, most int }{"height": {1, 24, 29}, "width": {2, 5, 14}} {
		model, x := loadKerasFile(t, writeOneLayer(t, kind)), reference.Normal(1, tf.Float32, 2, 20, 10, 1)
		reference.Near(t, "outside training", fixture.PredictAll(t, model, []*tf.Tensor{x})[0], x, 0)
		succeed(t, model.Reseed(1))
		var sizes []int
		for range 80 {
			y := layers.NewCall(nil, true).Apply(model, x)
			succeed(t, y.Err())
			if sizes = append(sizes, y.Shape()[want.axis]); y.Shape()[3-want.axis] != x.Shape()[3-want.axis] {
				t.Fatalf("%s: got shape %v", kind, y.Shape())
			}
		}
		if slices.Min(sizes) != want.least || slices.Max(sizes) != want.most {
			t.Errorf("%s: got sizes from %d to %d, want %d to %d", kind, slices.Min(sizes), slices.Max(sizes), want.least, want.most)
		}
		checkExportAndSave(t, model, []*tf.Tensor{x})
	}
}

func TestAnOpLayerCannotReachTheDisk(t *testing.T) {
	for _, op := range []string{"ReadFile", "WriteFile", "MatchingFiles", "ImmutableConst", "PyFuncStateless"} {
		expect.Error(t, expect.ErrorOf(keras.Load(t.Context(), writeOneLayer(t, op))), op, "no effects")
	}
}
