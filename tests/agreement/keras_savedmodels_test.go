package agreement

import (
	"io"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const kerasSavedModelsScript = "testdata/keras_savedmodels.py"

// twoSteps is what the script knows of a model that it saved between two steps.
type twoSteps struct {
	X                 []*tf.Tensor
	Y, Saved, Stepped *tf.Tensor
	Loss              float64
}

// check takes the second step.
func (want twoSteps) check(t *testing.T, model *keras.Model) {
	t.Helper()
	reference.Near(t, "as loaded", fixture.PredictAll(t, model, want.X)[0], want.Saved, 1e-5)
	history, err := model.Fit(t.Context(), data.FromTensors(append(want.X, want.Y)...), keras.FitOptions{NoShuffle: true, Progress: io.Discard})
	succeed(t, err)
	if loss := history.Series("loss")[0]; want.Loss != 0 && math.Abs(loss-want.Loss) > 1e-4 {
		t.Errorf("the loss is %v, want %v", loss, want.Loss)
	}
	reference.Near(t, "after the next step", fixture.PredictAll(t, model, want.X)[0], want.Stepped, 1e-4)
}

func TestSavedModelsOfKeras2GoOnTraining(t *testing.T) {
	for _, c := range []struct {
		build, optimizer string
		classes, refusal string // of the model's layers, and of Save
	}{
		{"known", "legacy.Adam", "TimeDistributed Flatten Model Dense", ""},
		{"text", "Nadam", "TextVectorization StringLookup Concatenate Dense", ""},
		{"adapted", "SGD", "Discretization Normalization Dense", ""},
		{"unread", "SGD", "Dense Lambda", "traced"},
		{"namesake", "SGD", "Dense LayerNormalization", "LayerNormalization"},
		{"mixed", "Adam", "Dense Operation Shift Model Mix Operation Dense", "Shift"},
		{"tied", "legacy.Ftrl", "Sequential", "Sequential"},
		{"masked", "SGD", "Sequential", "Sequential"},
		{"subclass", "legacy.Adamax", "Subclass", "Subclass"},
	} {
		t.Run(c.build, func(t *testing.T) {
			dir := t.TempDir()
			var want twoSteps
			reference.Call(t, kerasSavedModelsScript, "write", map[string]any{"build": c.build, "optimizer": c.optimizer, "path": filepath.Join(dir, "model")}, &want)
			model := recordedModel(dir).load(t, "")
			classes := slices.Sorted(slices.Values(xslices.Map(model.Layers(), layers.ClassName)))
			if !slices.Equal(classes, slices.Sorted(strings.FieldsSeq(c.classes))) {
				t.Errorf("the layers are %q, want %s", classes, c.classes)
			}
			want.check(t, model)

			exported, saved := filepath.Join(dir, "exported"), filepath.Join(dir, "model.keras")
			succeed(t, model.Export(t.Context(), exported))
			reference.Near(t, "exported", servedAnswers(t, model, exported, want.X)[0], want.Stepped, 1e-4)
			if err := model.Save(t.Context(), saved); c.refusal != "" {
				expect.Error(t, err, c.refusal, "Export")
			} else {
				succeed(t, err)
				reference.Near(t, "saved", fixture.PredictAll(t, loadKerasFile(t, saved), want.X)[0], want.Stepped, 1e-4)
			}
		})
	}
}

func TestAUsersClassIsNotTakenForKerassOfTheSameName(t *testing.T) {
	dir := t.TempDir()
	reference.Call(t, kerasSavedModelsScript, "write_namesakes", map[string]any{"folder": dir}, nil)
	for _, extension := range []string{".h5", ".keras"} {
		var log strings.Builder
		load := func(name string, loss losses.Loss) error {
			model, err := keras.LoadWith(t.Context(), filepath.Join(dir, name+extension), keras.LoadOptions{Loss: loss, Logger: slog.New(slog.NewTextHandler(&log, nil))})
			if err != nil {
				return err
			}
			return model.Close()
		}
		expect.Error(t, load("layer", nil), "not Keras's LayerNormalization", "SavedModel")
		expect.Error(t, load("loss", nil), "not Keras's Dice", "LoadOptions.Loss")
		succeed(t, load("scaled", nil))
		succeed(t, load("loss", losses.Huber{}))
		if strings.Count(log.String(), "WARN") != 1 || !strings.Contains(log.String(), "not Keras's F1Score") {
			t.Errorf("%s: want a warning of the metric alone, got %s", extension, &log)
		}
	}
}

func TestAnExportOfALoadedModelIsStillOneOfKeras2(t *testing.T) {
	path, again := filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "again")
	var want twoSteps
	reference.Call(t, kerasSavedModelsScript, "write", map[string]any{"build": "known", "optimizer": "legacy.Adam", "path": path}, &want)
	loaded := fixture.LoadSavedModel(t, path, saving.LoadOptions{})
	bias := loaded.Variables()[len(loaded.Variables())-1]
	succeed(t, bias.AssignAdd(nil, tf.Ones(tf.Float32, 2)))
	succeed(t, loaded.Export(t.Context(), again))
	var got *tf.Tensor
	reference.Call(t, kerasSavedModelsScript, "in_keras2", map[string]any{"path": again, "x": want.X[0]}, &got)
	reference.Near(t, "in Keras 2", got, want.Saved.Add(1), 1e-5)
}

func TestPublishedSavedModelsOpenAsKerasModels(t *testing.T) {
	for _, name := range []string{"tfnet_lstm", "tfx_keras", "basic_pitch"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(reference.Model(t, name), "model")
			if name == "basic_pitch" && !reference.Full() {
				t.Skip("it is large")
			}
			model := recordedModel(filepath.Dir(path)).load(t, "")
			inputs, outputs := model.Specs()
			x := xslices.Map(inputs, func(spec tf.Spec) *tf.Tensor {
				return reference.Normal(1, spec.DType, append([]int{2}, spec.Shape[1:]...)...)
			})
			function, err := fixture.LoadSavedModel(t, path, saving.LoadOptions{}).Function("_default_save_signature")
			succeed(t, err)
			feeds := tf.Named{}
			for i, spec := range inputs {
				if len(inputs) == 1 {
					spec = function.Inputs()[0]
				}
				feeds[spec.Name] = x[i]
			}
			want, err := function.Predict(t.Context(), feeds)
			succeed(t, err)
			for i, got := range fixture.PredictAll(t, model, x) {
				if len(outputs) == 1 {
					outputs[i] = function.Outputs()[0]
				}
				reference.Near(t, outputs[i].Name, got, want[outputs[i].Name], 1e-4)
			}
		})
	}
}

func TestATFSMLayerPassesBetweenPythonAndGo(t *testing.T) {
	dir := t.TempDir()
	module, path, back := filepath.Join(dir, "module"), filepath.Join(dir, "model.keras"), filepath.Join(dir, "back.keras")
	var want twoSteps
	reference.Run(t, kerasSavedModelsScript, "write_tfsm", map[string]any{"module": module, "path": path}, &want)
	_, err := keras.Load(t.Context(), path)
	expect.Error(t, err, "tfsm_layer", module, "LoadOptions.SavedModels")

	model := recordedModel(dir).load(t, "")
	want.check(t, model)
	succeed(t, model.Save(t.Context(), back))
	var got *tf.Tensor
	reference.Run(t, kerasSavedModelsScript, "in_keras3", map[string]any{"path": back, "x": want.X[0]}, &got)
	reference.Near(t, "back in Python", got, want.Stepped, 1e-4)

	variables := model.Variables()
	succeed(t, model.Close())
	if slices.ContainsFunc(variables, func(v *tf.Variable) bool { return v.Read(nil).Err() == nil }) {
		t.Error("closing the model left a SavedModel open")
	}
}
