package process

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
	"github.com/tfgopher/tfgopher/tf/op"
)

// XLA compiles again for each value of an input that a slice or a shape depends on.
func TestXLACompilesATrainingStepOnce(t *testing.T) {
	const folder = "TFGOPHER_TEST_XLA_DUMP"
	if os.Getenv(folder) == "" {
		t.Setenv(folder, t.TempDir())
		t.Setenv("XLA_FLAGS", "--xla_dump_to="+os.Getenv(folder))
	}
	if _, inside := withRuntime(t, tf.Options{}); !inside {
		if modules, _ := filepath.Glob(filepath.Join(os.Getenv(folder), "*train_step*before_optimizations.txt")); len(modules) != 1 {
			t.Errorf("got the compilations %q, want one", modules)
		}
		return
	}
	m := newClusterJob(t, keras.CompileOptions{Loss: losses.MeanSquaredError{}, XLA: true}, keras.Input(5, 5, 1),
		&layers.RandomCrop{Height: 2, Width: 2}, &layers.GlobalMaxPooling2D{}, &layers.Dense{Units: 1}).model
	ds := data.FromTensors(reference.Normal(1, tf.Float32, 6, 5, 5, 1), reference.Normal(2, tf.Float32, 6, 1))
	_, err := m.Fit(t.Context(), ds, keras.FitOptions{Epochs: 2, BatchSize: 2, Progress: io.Discard})
	expect.NoError(t, err)
}

func TestReplicasDoWithoutXLAThatIsOnlyPreferred(t *testing.T) {
	if _, inside := withRuntime(t, tf.Options{LogicalCPUs: 2}); !inside {
		return
	}
	var logged strings.Builder
	fit := func(options keras.CompileOptions) ([][]float32, error) {
		options.Loss = losses.MeanSquaredError{}
		m := newClusterJob(t, options, keras.Input(4), &layers.Dropout{Rate: 0.3}, &layers.Dense{Units: 1}).model
		expect.NoError(t, m.Initialize(1))
		for range 2 {
			_, err := m.Fit(t.Context(), data.FromTensors(jobFloats(1, 4), jobFloats(2, 1)), keras.FitOptions{
				BatchSize: jobBatch, ValidationSplit: 0.2, Distribute: distribute.Options{Devices: []string{"CPU:0", "CPU:1"}},
				Progress: io.Discard, Logger: slog.New(slog.NewTextHandler(&logged, nil)),
			})
			if err != nil {
				return nil, err
			}
		}
		return flatWeights(t, m), nil
	}
	want, err := fit(keras.CompileOptions{})
	expect.NoError(t, err)
	got, err := fit(keras.CompileOptions{XLA: true, XLAFallback: true})
	if err != nil || !reflect.DeepEqual(got, want) || strings.Count(logged.String(), "several replicas") != 1 {
		t.Errorf("got %v, %v and the log %q, want %v and one warning", got, err, &logged, want)
	}
	_, err = fit(keras.CompileOptions{XLA: true})
	expect.Error(t, err, "XLA", "several replicas")
}

func TestXLARefusesAShapeThatDependsOnAString(t *testing.T) {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{tf.Fill(op.StringLength(in[0]), 1, tf.Float32)}, nil
	}, tf.FunctionOptions{XLA: true})
	defer f.Close()
	_, err := f.Call(nil, tf.FromSlice([]string{"ab"}))
	expect.Error(t, err, "XLA", "strings")
}
