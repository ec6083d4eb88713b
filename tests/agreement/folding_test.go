package agreement

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestFoldedExportsAgreeWithTheModel(t *testing.T) {
	varied := initializers.GlorotUniform{}
	normalize := func(x *tf.Tensor) *tf.Tensor {
		return layers.Apply(&layers.BatchNormalization{BetaInitializer: varied, GammaInitializer: varied, MovingMeanInitializer: varied}, x)
	}
	input := keras.Input(6, 6, 3)
	x := normalize(layers.Apply(&layers.Conv2D{Filters: 4, Kernel: layers.Size{3}, BiasInitializer: varied}, input))
	x = layers.Apply(&layers.ReLU{MaxValue: new(6.0)}, x)
	x = normalize(layers.Apply(&layers.DepthwiseConv2D{Kernel: layers.Size{2}, DepthMultiplier: 2, NoBias: true}, x))
	shared := layers.Apply(&layers.Conv2D{Filters: 8, Kernel: layers.Size{1}}, x)
	x = layers.Apply(&layers.Flatten{}, normalize(shared).Add(shared))
	model, err := keras.Functional([]*tf.Tensor{input}, []*tf.Tensor{normalize(layers.Apply(&layers.Dense{Units: 5}, x))})
	succeed(t, err)
	defer model.Close()
	succeed(t, model.Initialize(1))
	images := reference.Normal(1, tf.Float32, 3, 6, 6, 3)
	for inferenceOnly, variables := range map[bool]int{false: len(model.Variables()), true: 0} {
		dir := filepath.Join(t.TempDir(), "model")
		succeed(t, model.ExportWith(t.Context(), dir, keras.ExportOptions{InferenceOnly: inferenceOnly}))
		saved, err := saving.Load(t.Context(), dir)
		succeed(t, err)
		defer saved.Close()
		got, err := saved.Predict(t.Context(), tf.Named{"input": images})
		succeed(t, err)
		reference.Near(t, "the prediction", got["output"], layers.Apply(model, images), 1e-5)
		if got := len(saved.Variables()); got != variables {
			t.Errorf("InferenceOnly %v: got %d variables, want %d", inferenceOnly, got, variables)
		}
	}
}

func TestMixedBFloat16TrainsAsFloat32Does(t *testing.T) {
	images := reference.Normal(1, tf.Float32, 2, 32, 32, 3)
	ds := data.FromTensors(images, tf.FromSlice([]int32{3, 7}, 2))
	outputs := map[layers.Policy]*tf.Tensor{}
	for _, policy := range []layers.Policy{layers.Float32, layers.MixedBFloat16} {
		model, err := zoo.ResNet(0)
		succeed(t, err)
		defer model.Close()
		model.Policy = policy
		succeed(t, model.Initialize(1))
		succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
		_, err = model.Fit(t.Context(), ds, keras.FitOptions{Epochs: 2, Progress: io.Discard})
		succeed(t, err)
		outputs[policy], err = model.Predict(t.Context(), images)
		succeed(t, err)
	}
	reference.Near(t, "the logits", outputs[layers.MixedBFloat16], outputs[layers.Float32], 0.05)
}
