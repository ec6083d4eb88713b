package api

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestIntsGoInAndOutOfEveryIntegerType(t *testing.T) {
	x := tf.FromSlice([]int{3, 0, 127}, 3, 1)
	reference.Near(t, "from ints", x, tf.FromSlice([]int32{3, 0, 127}, 3, 1), 0)
	for _, dtype := range []tf.DType{tf.Int8, tf.Int16, tf.Int32, tf.Int64, tf.Uint8, tf.Uint16, tf.Uint32, tf.Uint64} {
		if got, err := tf.Values[int](x.Cast(dtype)); err != nil || !slices.Equal(got, []int{3, 0, 127}) {
			t.Errorf("%v: got %v, %v", dtype, got, err)
		}
	}
	if got, err := tf.Value[int](tf.Scalar(int64(math.MinInt64))); err != nil || got != math.MinInt64 {
		t.Errorf("got %v, %v", got, err)
	}
}

func labelledCSV(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pets.csv")
	succeed(t, os.WriteFile(path, []byte("kind,mass,age\ndog,20,3\ncat,4,9\n,1,1\ndog,31,5\n"), 0o644))
	return path
}

func TestWordsInACSVFileBecomeClassNumbers(t *testing.T) {
	path := labelledCSV(t)
	classes, err := data.CSVClasses(t.Context(), path, "kind", data.CSVOptions{})
	if err != nil || !slices.Equal(classes, []string{"cat", "dog"}) {
		t.Fatalf("got %q, %v", classes, err)
	}
	columns := []data.Column{{Names: []string{"mass", "age"}}, {Name: "kind", Classes: classes, Default: -1}}
	arrays, err := data.FromCSV(path, columns, data.CSVOptions{}).Collect(t.Context())
	succeed(t, err)
	reference.Near(t, "features", arrays[0], tf.FromSlice([]float32{20, 3, 4, 9, 1, 1, 31, 5}, 4, 2), 0)
	reference.Near(t, "labels", arrays[1], tf.FromSlice([]int32{1, 0, -1, 1}), 0)
}

type untaggedLayer struct {
	layers.Identity
	HiddenUnits int
}

type partlySavedLayer struct {
	layers.Identity
	Debug bool `keras:"-"`
}

func TestANewUsersMistakesNameTheirCure(t *testing.T) {
	read := func(label data.Column) *data.Dataset {
		return data.FromCSV(labelledCSV(t), []data.Column{{Names: []string{"mass", "age"}}, label}, data.CSVOptions{})
	}
	model, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 2})
	succeed(t, err)
	defer model.Close()
	succeed(t, model.Compile(keras.CompileOptions{Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
	fit := func(label data.Column, options keras.FitOptions) error {
		options.Progress = io.Discard
		return expect.ErrorOf(model.Fit(t.Context(), read(label), options))
	}
	collect := func(d *data.Dataset) error { return expect.ErrorOf(d.Collect(t.Context())) }
	words, numbers := data.Column{Name: "kind", DType: tf.String}, data.Column{Name: "kind", Classes: []string{"cat", "dog"}, Default: 0}
	const stored = "../testdata/stored/0.1/"
	saved, err := saving.Load(t.Context(), stored+"saved_model")
	succeed(t, err)
	defer saved.Close()
	onSaved, err := keras.Sequential(keras.Input(3), &layers.Signature{Signature: saved.Signatures()[0]})
	succeed(t, err)
	defer onSaved.Close()
	for want, err := range map[string]error{
		"saving.Load opens":   expect.ErrorOf(keras.Load(t.Context(), stored+"saved_model")),
		"keras.Load opens":    expect.ErrorOf(saving.Load(t.Context(), stored+"model.keras")),
		"use Export":          onSaved.Save(t.Context(), filepath.Join(t.TempDir(), "m.keras")),
		"data.Column.Classes": fit(words, keras.FitOptions{BatchSize: 2}),
		"set BatchSize":       fit(numbers, keras.FitOptions{}),
		"Dataset.Collect":     fit(numbers, keras.FitOptions{ValidationSplit: 0.5}),
		`line 3: column "kind": "cat" is not among the classes ["dog"]`: collect(read(data.Column{Name: "kind", Classes: []string{"dog"}})),
		`"dog" twice`:              collect(read(data.Column{Name: "kind", Classes: []string{"dog", "dog"}})),
		"no elements":              collect(read(words).Take(0)),
		"`keras:\"hidden_units\"`": layers.Register("tests>Untagged", &untaggedLayer{}),
		"a key that a map lacks":   expect.ErrorOf(tf.Values[float32](tf.Named{}["output"])),
		"fit in an int32":          tf.Scalar(1 << 40).Err(),
		"fit in an int:":           expect.ErrorOf(tf.Value[int](tf.Scalar(uint64(1 << 63)))),
		"cannot read int values":   expect.ErrorOf(tf.Value[int](tf.Scalar(1.5))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	succeed(t, layers.Register("tests>PartlySaved", &partlySavedLayer{}))
	if text, err := layers.Marshal(&partlySavedLayer{Debug: true}); err != nil || strings.Contains(string(text), `"-"`) {
		t.Errorf("got %s, %v, want the field left out", text, err)
	}
}

func TestStepsAndCallbacksGetTheirModel(t *testing.T) {
	model, err := keras.Sequential(keras.Input(1), &layers.Dense{Units: 1})
	succeed(t, err)
	defer model.Close()
	var inStep, inCallback *keras.Model
	succeed(t, model.Compile(keras.CompileOptions{TrainStep: func(step *keras.Step) error {
		inStep = step.Model()
		return step.Log("loss", step.Inputs[0])
	}}))
	look := callbacks.Hooks{End: func(_ context.Context, run *callbacks.Run) error {
		inCallback, _ = run.Model.(*keras.Model)
		return nil
	}}
	succeed(t, expect.ErrorOf(model.Fit(t.Context(), data.FromTensors(tf.Ones(tf.Float32, 2, 1)),
		keras.FitOptions{Callbacks: []callbacks.Callback{look}, Progress: io.Discard})))
	if inStep != model || inCallback != model {
		t.Errorf("the step saw %p and the callback %p, want %p", inStep, inCallback, model)
	}
}

func TestAContextEndsALoadButNotItsModel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model, err := keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.String}, 1), &layers.StringLookup{Vocabulary: []string{"a"}})
	succeed(t, err)
	defer model.Close()
	dir, file := filepath.Join(t.TempDir(), "1"), filepath.Join(t.TempDir(), "m.keras")
	succeed(t, errors.Join(model.Export(ctx, dir), model.Save(ctx, file)))
	checkpoint, err := saving.OpenCheckpoint(ctx, "../../examples/service/model")
	succeed(t, err)
	saved, err := saving.Load(ctx, dir)
	succeed(t, err)
	defer saved.Close()

	cancel()
	outputs, err := saved.Predict(t.Context(), tf.Named{"input": tf.FromSlice([]string{"a", "b"}, 2, 1)})
	succeed(t, err)
	reference.Near(t, "after the load's context", outputs["output"], tf.FromSlice([]int64{1, 0}, 2, 1), 0)
	for name, err := range map[string]error{
		"saving.Load": expect.ErrorOf(saving.Load(ctx, dir)),
		"LoadFS":      expect.ErrorOf(saving.LoadFS(ctx, os.DirFS(dir), saving.LoadOptions{})),
		"LoadGraph":   expect.ErrorOf(saving.LoadGraph(ctx, "../../saving/testdata/accumulator.pbtxt")),
		"Read":        expect.ErrorOf(checkpoint.Read(ctx, checkpoint.Specs()[0].Name)),
		"keras.Load":  expect.ErrorOf(keras.Load(ctx, file)),
		"LoadWeights": model.LoadWeights(ctx, file),
	} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want context.Canceled", name, err)
		}
	}
}
