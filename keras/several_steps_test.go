package keras_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestSeveralStepsInOneCallChangeNothing(t *testing.T) {
	ds := data.FromTensors(reference.Normal(1, tf.Float32, 203, 3), reference.Normal(2, tf.Float32, 203, 1))
	// An epoch of 70 steps ends within the second pass, and a pass with a short batch.
	fit := func(every int) (weights []float32, hooked []int) {
		model := regression(t, keras.Input(3), &layers.Dense{Units: 1})
		expect.NoError(t, model.Initialize(1))
		expect.NoError(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.MeanSquaredError{}}))
		hooks := callbacks.Hooks{Every: every, StepEnd: func(_ context.Context, run *callbacks.Run) error {
			hooked = append(hooked, run.Step)
			return nil
		}}
		_, err := model.Fit(t.Context(), ds, keras.FitOptions{
			Epochs: 2, BatchSize: 4, StepsPerEpoch: 70, Callbacks: []callbacks.Callback{hooks}, Progress: io.Discard,
		})
		expect.NoError(t, err)
		return flatWeights(t, model), hooked
	}
	want, _ := fit(1)
	if got, hooked := fit(30); !slices.Equal(got, want) || !slices.Equal(hooked, []int{30, 60, 30, 60}) {
		t.Errorf("got weights %v and hooks after the steps %v, want weights %v", got, hooked, want)
	}
}

func TestAFailureInALaterStepOfACallNamesItsOp(t *testing.T) {
	labels := make([]int32, 200)
	labels[150] = 7
	model := regression(t, keras.Input(1), &layers.Dense{Units: 2})
	expect.NoError(t, model.Compile(keras.CompileOptions{Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
	ds := data.FromTensors(tf.Ones(tf.Float32, 200, 1), tf.FromSlice(labels))
	_, err := model.Fit(t.Context(), ds, keras.FitOptions{BatchSize: 2, NoShuffle: true, Progress: io.Discard})
	expect.Error(t, err, "SparseSoftmaxCrossEntropyWithLogits", "label value of 7")
}
