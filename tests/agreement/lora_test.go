package agreement

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() {
	addLayerCases(func() []layerCase {
		return []layerCase{
			{Name: "LoRA", Layer: &layers.Dense{Units: 4, LoRARank: 2, LoRAAlpha: 3, KernelRegularizer: regularizers.L2{}}, In: layerInputs(floatBatch(2, 5, 3))},
			{Name: "LoRA", Layer: &layers.Embedding{InputDim: 5, OutputDim: 3, LoRARank: 2}, In: layerInputs(idBatch(5, 2, 4))},
			{
				Name: "LoRA", Layer: &layers.ReversibleEmbedding{InputDim: 5, OutputDim: 3, LoRARank: 2},
				In: layerInputs(floatBatch(2, 3)), Args: layers.Args{"reverse": true},
			},
			{
				Name: "LoRA on heads", In: layerInputs(floatBatch(2, 4, 5)),
				Layer: &layers.EinsumDense{Equation: "abc,cde->abde", OutputShape: []int{tf.Unknown, 2, 3}, BiasAxes: "de", LoRARank: 2, LoRAAlpha: 1},
			},
			{Name: "LoRA with no matrix product", Layer: &layers.EinsumDense{Equation: "abc,bcd->adb", OutputShape: []int{2, 4}, LoRARank: 1}, In: layerInputs(floatBatch(2, 4, 3))},
		}
	})
}

func TestLoRATrainsAndIsSavedAsInKeras(t *testing.T) {
	dir := t.TempDir()
	var want struct {
		X, Y, Start, End, Predictions []*tf.Tensor
		Names                         []string
	}
	reference.Call(t, "testdata/lora.py", "train", map[string]any{"folder": dir}, &want)

	model := loadKerasFile(t, filepath.Join(dir, "plain.keras"))
	before := fixture.PredictAll(t, model, want.X)
	succeed(t, layers.EnableLoRA(model, layers.LoRAOptions{Rank: 2, Alpha: 6, Targets: []string{"embedding", "query", "output_dense", "head"}}))
	var names []string
	for _, v := range model.TrainableVariables() {
		names = append(names, v.Name())
	}
	if !slices.Equal(names, want.Names) {
		t.Errorf("the trainable weights are %q, want %q", names, want.Names)
	}
	reference.NearEach(t, "once enabled", fixture.PredictAll(t, model, want.X), before, 1e-6)

	compile := func(m *keras.Model) {
		succeed(t, m.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{LearningRate: 0.1}, Loss: losses.MeanSquaredError{}}))
	}
	succeed(t, model.SetWeights(want.Start))
	compile(model)
	trainOneEpoch(t, model, want.X, want.Y)
	trained, err := model.Weights()
	succeed(t, err)
	reference.NearEach(t, "the trained weights", trained, want.End, 1e-5)
	reference.NearEach(t, "the predictions", fixture.PredictAll(t, model, want.X), want.Predictions, 1e-5)

	ours := filepath.Join(dir, "ours.keras")
	succeed(t, model.Save(t.Context(), ours))
	var inPython []*tf.Tensor
	reference.Call(t, "testdata/lora.py", "predict", map[string]any{"path": ours, "x": want.X[0]}, &inPython)
	reference.NearEach(t, "our file in Python", inPython, want.Predictions, 1e-5)

	merged, err := layers.MergedWeights(model)
	succeed(t, err)
	plain := loadKerasFile(t, filepath.Join(dir, "plain.keras"))
	succeed(t, plain.SetWeights(slices.DeleteFunc(valuesAt(merged, model.Variables()), func(v *tf.Tensor) bool { return v == nil })))
	reference.NearEach(t, "merged into a plain model", fixture.PredictAll(t, plain, want.X), want.Predictions, 1e-5)

	succeed(t, model.LoadWeights(t.Context(), filepath.Join(dir, "adapted.keras")))
	reference.NearEach(t, "with Python's weights", fixture.PredictAll(t, model, want.X), want.Predictions, 1e-5)
	loaded := loadKerasFile(t, filepath.Join(dir, "adapted.keras"))
	reference.NearEach(t, "Python's file", fixture.PredictAll(t, loaded, want.X), want.Predictions, 1e-5)
	compile(loaded)
	trainOneEpoch(t, loaded, want.X, want.Y)
	if moved, err := tf.Value[float32](loaded.VariablesByPath()["head/lora_kernel_b"].Read(nil).Abs().Sum()); err != nil || moved == 0 {
		t.Errorf("a loaded adapter does not learn: %v", err)
	}
}

func valuesAt(values map[*tf.Variable]*tf.Tensor, variables []*tf.Variable) (list []*tf.Tensor) {
	for _, v := range variables {
		list = append(list, values[v])
	}
	return list
}

func TestARefusedLoRAChangesNothing(t *testing.T) {
	free, bound := &layers.Dense{Base: layers.Base{Name: "free"}, Units: 2}, &layers.Dense{Units: 2, KernelConstraint: constraints.NonNeg{}}
	expect.Error(t, layers.EnableLoRA(free, layers.LoRAOptions{Rank: 1}), "built", "LoRARank")
	model, err := keras.Sequential(keras.Input(3), free, bound)
	succeed(t, err)
	defer model.Close()
	expect.Error(t, layers.EnableLoRA(model, layers.LoRAOptions{}), "Rank")
	expect.Error(t, layers.EnableLoRA(model, layers.LoRAOptions{Rank: 1}), "constraint")
	expect.Error(t, layers.EnableLoRA(model, layers.LoRAOptions{Rank: 1, Targets: []string{"free", "querry"}}), `"querry"`)
	if len(model.Variables()) != 4 || len(model.TrainableVariables()) != 4 || free.LoRARank != 0 {
		t.Errorf("the model now has %v", model.Variables())
	}
	succeed(t, layers.EnableLoRA(free, layers.LoRAOptions{Rank: 1}))
	expect.Error(t, layers.EnableLoRA(free, layers.LoRAOptions{Rank: 1}), "already")
}

func TestPredictionsSeeALoRAThatWasEnabledLater(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) { return keras.Sequential(keras.Input(3), &layers.Dense{Units: 2}) })
	x := floatBatch(2, 3)
	before := fixture.PredictAll(t, model, layerInputs(x))[0]
	succeed(t, layers.EnableLoRA(model, layers.LoRAOptions{Rank: 1}))
	succeed(t, model.SetWeightsByPath(tf.Named{"dense/lora_kernel_a": tf.Ones(tf.Float32, 3, 1), "dense/lora_kernel_b": tf.Ones(tf.Float32, 1, 2)}))
	reference.Near(t, "the prediction", fixture.PredictAll(t, model, layerInputs(x))[0], before.Add(x.Sum(1, tf.KeepDims)), 1e-5)
}
