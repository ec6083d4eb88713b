package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// concurrentModelVariable tells the test that it is the child, and where the model is.
const concurrentModelVariable = "TFGOPHER_TEST_CONCURRENT_MODEL"

func summingModel() (*keras.Model, error) {
	return keras.Sequential(keras.Input(2), &layers.Dense{Units: 1, KernelInitializer: initializers.Ones{}})
}

func TestLoadPredictTraceAndTrainAtOnce(t *testing.T) {
	dir := os.Getenv(concurrentModelVariable)
	if dir == "" {
		model, _ := fixture.SeededModel(t, summingModel)
		dir = filepath.Join(t.TempDir(), "model")
		succeed(t, model.Export(t.Context(), dir))
		// In a new process, these are also the first calls.
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), concurrentModelVariable+"="+dir)
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	}

	ctx := t.Context()
	var all sync.WaitGroup
	start := func(work func() error) {
		all.Go(func() {
			if err := work(); err != nil {
				t.Error(err)
			}
		})
	}
	load := sync.OnceValues(func() (*saving.Model, error) { return saving.Load(ctx, dir) })
	for caller := range 64 {
		start(func() error {
			x := tf.FromSlice([]float32{float32(caller), 1}, 1, 2).Mul(2)
			saved, err := load()
			if err != nil {
				return err
			}
			for range 20 {
				out, err := saved.Predict(ctx, tf.Named{"input": x})
				if got, _ := tf.Values[float32](out["output"]); !slices.Equal(got, []float32{float32(2*caller + 2)}) {
					return errors.Join(err, fmt.Errorf("caller %d got %v", caller, got))
				}
			}
			return nil
		})
	}
	for n := range 8 {
		start(func() error { return traceAndCall(ctx, float32(n)) })
	}
	for _, eager := range []bool{true, false, false} {
		start(func() error { return trainWhileInUse(ctx, eager) })
	}
	all.Wait()
	if saved, err := load(); err == nil {
		succeed(t, saved.Close())
	}
}

// trainWhileInUse fits a model that other goroutines predict with, evaluate and read meanwhile.
func trainWhileInUse(ctx context.Context, eager bool) error {
	model, err := summingModel()
	if err != nil {
		return err
	}
	defer model.Close()
	if err := model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}, Eager: eager}); err != nil {
		return err
	}
	x := tf.Ones(tf.Float32, 10, 2)
	ds := data.FromTensors(x, tf.Zeros(tf.Float32, 10))
	const epochs = 5
	var users sync.WaitGroup
	errs := make([]error, epochs)
	use := callbacks.Hooks{EpochBegin: func(_ context.Context, run *callbacks.Run) error {
		result := &errs[run.Epoch]
		users.Go(func() {
			_, predictErr := model.Predict(ctx, x)
			_, evaluateErr := model.Evaluate(ctx, ds, keras.EvaluateOptions{BatchSize: 3})
			_, weightsErr := model.Weights()
			*result = errors.Join(predictErr, evaluateErr, weightsErr)
		})
		return nil
	}}
	history, err := model.Fit(ctx, ds, keras.FitOptions{
		Epochs: epochs, BatchSize: 4, Validation: ds, Callbacks: []callbacks.Callback{use}, Progress: io.Discard,
	})
	users.Wait()
	if loss := history.Series("loss"); err == nil && !(loss[epochs-1] < loss[0]) {
		err = fmt.Errorf("the loss does not fall: %v", loss)
	}
	return errors.Join(append(errs, err)...)
}
