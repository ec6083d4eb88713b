package agreement

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// TestModelsAgreeWithKerasOverTenSteps checks the U-Net's gradients, without dropout.
func TestUNetTrainsWithDropout(t *testing.T) {
	side, batch := 16, 4
	if reference.Full() {
		side, batch = 256, 16
	}
	images := reference.Uniform(1, tf.Float32, 0, 1, batch, side, side, 1)
	ds := data.FromTensors(images, images.Greater(0.8))
	eagerlyAndTraced(t, func(t *testing.T, eager bool) {
		model, initial := fixture.SeededModel(t, func() (*keras.Model, error) { return zoo.UNet(side, 0.1) })
		succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.BinaryCrossentropy{}, Eager: eager}))
		history, err := model.Fit(t.Context(), ds, keras.FitOptions{Epochs: 3, BatchSize: batch, Progress: io.Discard})
		succeed(t, err)
		if loss := history.Series("loss"); !(loss[2] < loss[0]) {
			t.Errorf("the loss does not fall: %v", loss)
		}
		// Fit passes over a weight that no gradient reaches, as when an op is missing from the record.
		for i, weight := range fixture.Weights(t, model) {
			if moved, err := tf.Value[float32](weight.Sub(initial[i]).Abs().Max()); err != nil || moved == 0 {
				t.Fatalf("weight %d has not changed (%v)", i, err)
			}
		}
	})
}

// randomGraph follows steps of a kind, two earlier values and one of three shared layers.
func randomGraph(steps [][4]int) (*keras.Model, error) {
	shared := make([]layers.Layer, 3)
	for i := range shared {
		shared[i] = &layers.Dense{Units: 4, Activation: activations.Tanh}
	}
	values := []*tf.Tensor{keras.Input(4)}
	for _, step := range steps {
		var y *tf.Tensor
		switch kind, a, b := step[0], values[step[1]], values[step[2]]; kind {
		case 0:
			y = layers.Apply(shared[step[3]], a)
		case 1:
			y = layers.Apply(&layers.Add{}, a, b)
		case 2:
			y = a.Mul(b).Tanh()
		default: // the last kind leaves an output of the split unused
			halves := a.Split(2, 1)
			y = layers.Apply(&layers.Concatenate{}, halves[1], halves[kind-3])
		}
		values = append(values, y)
	}
	ends := make([]*tf.Tensor, len(values))
	for i, value := range values {
		ends[i] = layers.Apply(shared[i%3], value)
	}
	return keras.Functional(values[:1], []*tf.Tensor{layers.Apply(&layers.Add{}, ends...)})
}

func TestRandomGraphsHaveKerasGradients(t *testing.T) {
	x := reference.Normal(1, tf.Float32, 3, 4)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		steps := make([][4]int, 10)
		for i := range steps {
			steps[i] = [4]int{random.IntN(5), random.IntN(i + 1), random.IntN(i + 1), random.IntN(3)}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			model, weights := fixture.SeededModel(t, func() (*keras.Model, error) { return randomGraph(steps) })
			var want []*tf.Tensor
			reference.Call(t, modelTrainingScript, "random_graph", map[string]any{"steps": steps, "weights": weights, "x": x}, &want)
			eagerlyAndTraced(t, func(t *testing.T, eager bool) {
				_, got := outputAndGradients(t, model, eager, x, func(y *tf.Tensor) *tf.Tensor { return y.Square().Mean() })
				reference.NearEach(t, "gradient", got, want, float32Rounding)
			})
		})
	}
}

func TestTwoModelsTrainJointlyWithACycleLoss(t *testing.T) {
	const steps = 10
	translator := func() *keras.Model {
		model, err := keras.Sequential(keras.Input(3), &layers.Dense{Units: 5, Activation: activations.Tanh}, &layers.Dense{Units: 3})
		succeed(t, err)
		return model
	}
	forward, backward := translator(), translator()
	both, initial := fixture.SeededModel(t, func() (*keras.Model, error) {
		a, b := keras.Input(3), keras.Input(3)
		return keras.Functional([]*tf.Tensor{a, b}, []*tf.Tensor{layers.Apply(forward, a), layers.Apply(backward, b)})
	})
	cycleStep := func(step *keras.Step) error {
		tape := gradients.NewTape(step.Scope())
		defer tape.Close()
		call := layers.NewCall(tape.Scope(), true)
		distance := func(there, back layers.Layer, x *tf.Tensor) *tf.Tensor {
			return call.Apply(back, call.Apply(there, x)).Sub(x).Abs().Mean()
		}
		loss := distance(forward, backward, step.Inputs[0]).Add(distance(backward, forward, step.Inputs[1]))
		if err := step.Log("cycle", loss); err != nil {
			return err
		}
		return step.Minimize(tape, loss)
	}

	a, b := reference.Normal(1, tf.Float32, 8, 3), reference.Normal(2, tf.Float32, 8, 3)
	var want []*tf.Tensor
	reference.Call(t, modelTrainingScript, "cycle", map[string]any{"weights": initial, "a": a, "b": b, "steps": steps}, &want)
	eagerlyAndTraced(t, func(t *testing.T, eager bool) {
		succeed(t, both.SetWeights(initial))
		succeed(t, both.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: 0.01}, TrainStep: cycleStep, Eager: eager}))
		history, err := both.Fit(t.Context(), data.FromTensors(a, b), keras.FitOptions{Epochs: steps, Progress: io.Discard})
		succeed(t, err)
		reference.NearEach(t, "weight", fixture.Weights(t, both), want, float32Rounding)
		if loss := history.Series("cycle"); len(history.Logs[0]) != 1 || !(loss[steps-1] < loss[0]) {
			t.Errorf("got the logs %v", history.Logs)
		}
	})
}
