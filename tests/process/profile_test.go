package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// opCalls returns how often work ran each op.
func opCalls(t *testing.T, work func(context.Context) error) map[string]int {
	t.Helper()
	times, err := tf.Profile(t.Context(), work)
	succeed(t, err)
	calls := map[string]int{}
	for _, op := range times.ByOp() {
		calls[op.Op] = op.Calls
	}
	return calls
}

// stepsOf compiles a classifier, and returns a function that trains it for so many steps, up to 64.
func stepsOf(t *testing.T, model *keras.Model, batch int) func(ctx context.Context, steps int) error {
	t.Helper()
	succeed(t, model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}, Metrics: []metrics.Metric{&metrics.Accuracy{}},
	}))
	dims := model.Inputs()[0].Shape()
	dims[0] = 64 * batch
	ds := data.FromTensors(tf.Ones(tf.Float32, dims...), tf.Zeros(tf.Int32, dims[0]))
	return func(ctx context.Context, steps int) error {
		_, err := model.Fit(ctx, ds, keras.FitOptions{BatchSize: batch, StepsPerEpoch: steps, Progress: io.Discard})
		return err
	}
}

// loadedMLP returns a function that predicts one row with an export of the MLP.
func loadedMLP(t *testing.T) func(context.Context) error {
	t.Helper()
	model, err := zoo.MLP()
	succeed(t, err)
	defer model.Close()
	dir := filepath.Join(t.TempDir(), "mlp")
	succeed(t, model.Export(t.Context(), dir))
	loaded, err := saving.Load(t.Context(), dir)
	succeed(t, err)
	t.Cleanup(func() { _ = loaded.Close() })
	inputs := tf.Named{"input": tf.Ones(tf.Float32, 1, 784)}
	return func(ctx context.Context) error {
		outputs, err := loaded.Predict(ctx, inputs)
		if err == nil {
			outputs["output"].Close()
		}
		return err
	}
}

func TestProfileSeesPredictionsOfModelsAndExports(t *testing.T) {
	model, err := zoo.MLP()
	succeed(t, err)
	defer model.Close()
	for name, predict := range map[string]func(context.Context) error{
		"export": loadedMLP(t),
		"model": func(ctx context.Context) error {
			_, err := model.Predict(ctx, tf.Ones(tf.Float32, 1, 784))
			return err
		},
	} {
		times, err := tf.Profile(t.Context(), predict)
		succeed(t, err)
		for _, operands := range []string{"float32[1, 784], float32[784, 128]", "float32[1, 128], float32[128, 10]"} {
			if !strings.Contains(times.String(), operands) {
				t.Errorf("the %s's profile lacks the product of %s:\n%v", name, operands, times)
			}
		}
	}
}

func TestProfiledTrainingGivesTheSameWeights(t *testing.T) {
	var trained [][]*tf.Tensor
	for _, profiled := range []bool{false, true} {
		model, _ := fixture.SeededModel(t, zoo.MLP)
		fit := stepsOf(t, model, 2)
		if profiled {
			opCalls(t, func(ctx context.Context) error { return fit(ctx, 3) })
		} else {
			succeed(t, fit(t.Context(), 3))
		}
		weights, err := model.Weights()
		succeed(t, err)
		trained = append(trained, weights)
	}
	for i, want := range trained[0] {
		if gap, err := tf.Value[float32](trained[1][i].Sub(want).Abs().Max()); err != nil || !(gap < 1e-6) {
			t.Errorf("weight %d differs by %v (%v)", i, gap, err)
		}
	}
}

func TestProfileSeesIntoLoopsAndOnlyItsOwnContext(t *testing.T) {
	squares := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return tf.While(s, in,
			func(_ *tf.Scope, v []*tf.Tensor) *tf.Tensor { return v[0].Less(1000) },
			func(_ *tf.Scope, v []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{v[0].Square()} }, tf.WhileOptions{})
	}, tf.FunctionOptions{})
	defer squares.Close()
	two := tf.FromSlice([]float32{2}).Reshape()
	calls := opCalls(t, func(ctx context.Context) error {
		_, unseen := squares.Call(tf.NewScope(t.Context()), two)
		out, err := squares.Call(tf.NewScope(ctx), two)
		if err == nil {
			if got, _ := tf.Value[float32](out[0]); got != 65536 {
				err = fmt.Errorf("got %v, want 65536", got)
			}
		}
		return errors.Join(unseen, err)
	})
	if calls["Square"] != 4 || calls["Less"] != 5 {
		t.Errorf("got %v, want 4 of Square and 5 of Less", calls)
	}
}
