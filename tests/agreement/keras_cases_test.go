package agreement

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// beyondKeras3 is the one case whose layer Keras 3 lacks.
const beyondKeras3 = "hub_keraslayer_h5"

// TestFilesThatOnceFailed takes each through all that a user does with a model.
func TestFilesThatOnceFailed(t *testing.T) {
	root := reference.Cases(t, "files")
	entries, err := os.ReadDir(root)
	succeed(t, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			checkCase(t, filepath.Join(root, entry.Name()))
		})
	}
}

func checkCase(t *testing.T, dir string) {
	name := filepath.Base(dir)
	model := recordedModel(dir).load(t, map[string]string{"custom_metric_train": `unknown metric \"f1\"`}[name])
	x := readKeyedTensors(t, filepath.Join(dir, "request.json"), model.Signature().Inputs())
	want := readKeyedTensors(t, filepath.Join(dir, "expected.json"), model.Signature().Outputs())
	reference.NearEach(t, "the answer", fixture.PredictAll(t, model, x), want, 1e-5)

	exported := filepath.Join(t.TempDir(), "exported")
	succeed(t, model.Export(t.Context(), exported))
	reference.NearEach(t, "exported", servedAnswers(t, model, exported, x), want, 1e-5)

	trainCase(t, model, dir, x, want)
	trained, saved := fixture.PredictAll(t, model, x), filepath.Join(t.TempDir(), "model.keras")
	succeed(t, model.Save(t.Context(), saved))
	_, options := recordedModel(dir).open(t)
	options.Weights = ""
	again, err := keras.LoadWith(t.Context(), saved, options)
	succeed(t, err)
	defer again.Close()
	reference.NearEach(t, "saved and loaded", fixture.PredictAll(t, again, x), trained, 1e-6)
	if name != beyondKeras3 {
		var inPython []*tf.Tensor
		reference.Call(t, kerasFilesScript, "resume", map[string]any{"path": saved, "x": x}, &inPython)
		reference.NearEach(t, "in Keras 3", inPython, trained, 1e-5)
	}
}

// servedAnswers runs the SavedModel that a model has exported.
func servedAnswers(t *testing.T, model *keras.Model, dir string, x []*tf.Tensor) []*tf.Tensor {
	inputs, outputs := model.Specs()
	feeds := tf.Named{}
	for i, spec := range inputs {
		feeds[spec.Name] = x[i]
	}
	served, err := fixture.LoadSavedModel(t, dir, saving.LoadOptions{}).Predict(t.Context(), feeds)
	succeed(t, err)
	return xslices.Map(outputs, func(spec tf.Spec) *tf.Tensor { return served[spec.Name] })
}

// trainCase takes a step on the case's own samples, or else toward other answers than it gives.
func trainCase(t *testing.T, model *keras.Model, dir string, x, answers []*tf.Tensor) {
	samples := data.FromNPY(filepath.Join(dir, "x.npy"), filepath.Join(dir, "y.npy"))
	if _, err := os.Stat(filepath.Join(dir, "x.npy")); err != nil {
		samples = data.FromTensors(slices.Concat(x, xslices.Map(answers, func(y *tf.Tensor) *tf.Tensor { return y.Mul(0.5).Add(0.1) }))...)
	}
	if _, compiled := model.CompileOptions(); !compiled {
		succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{}, Loss: losses.MeanSquaredError{}}))
	}
	succeed(t, model.Reseed(1))
	before := fixture.Digest(t, model.TrainableVariables())
	_, err := model.Fit(t.Context(), samples, keras.FitOptions{BatchSize: 32, Progress: io.Discard})
	succeed(t, err)
	if learns := len(model.TrainableVariables()) > 0 && answers[0].Shape().Size() > 0; learns == (fixture.Digest(t, model.TrainableVariables()) == before) {
		t.Errorf("want a step to change the weights: %v", learns)
	}
}

// readKeyedTensors reads a request or an answer of the command.
func readKeyedTensors(t *testing.T, path string, specs []tf.Spec) []*tf.Tensor {
	var file struct{ Inputs, Outputs map[string]json.RawMessage }
	succeed(t, json.Unmarshal(fixture.ReadFile(t, path), &file))
	if file.Inputs == nil {
		file.Inputs = file.Outputs
	}
	if len(file.Inputs) != len(specs) {
		t.Fatalf("%s has %d tensors, and the model has %v", path, len(file.Inputs), specs)
	}
	return parseTensors(t, specs, xslices.Map(specs, func(spec tf.Spec) json.RawMessage { return file.Inputs[spec.Name] })...)
}
