package agreement

import (
	"math"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// From probabilities, the loss could not pass -log(1e-7), which is about 16.
func TestAModelsLossUsesTheLogitsBehindItsSoftmax(t *testing.T) {
	dense := func(a activations.Activation) layers.Layer {
		return &layers.Dense{Units: 2, KernelInitializer: initializers.Identity{}, Activation: a}
	}
	for _, eager := range []bool{false, true} {
		for i, list := range [][]layers.Layer{
			{dense(activations.Softmax)},
			{dense(nil), &layers.Activation{Activation: activations.Softmax}},
			{dense(nil), &layers.Softmax{}},
		} {
			model := must(keras.Sequential(keras.Input(2), list...))
			check(t, model.Compile(keras.CompileOptions{Loss: losses.SparseCategoricalCrossentropy{}, Eager: eager}))
			rows := data.FromTensors(tf.FromSlice([]float32{50, 0}, 1, 2), tf.FromSlice([]int32{1}))
			if loss := must(model.Evaluate(t.Context(), rows, keras.EvaluateOptions{}))["loss"]; math.Abs(loss-50) > 50*tolerance {
				t.Errorf("model %d, eager %v: the loss is %v, want 50", i, eager, loss)
			}
		}
	}
}
