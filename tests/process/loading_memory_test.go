package process

import (
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// wantFlatMemory repeats step, after a warm-up of a quarter as many times, and
// checks that native handles do not grow, nor the process by more than slack bytes.
func wantFlatMemory(t *testing.T, label string, times, slack int, step func() error) {
	t.Helper()
	measureAfter := func(times int) (handles int64, private int) {
		for range times {
			if err := step(); err != nil {
				t.Fatal(err)
			}
		}
		handles = int64(tf.ReadMemoryStats().Handles) // Before a collection could hide a missing Close.
		debug.FreeOSMemory()
		return handles, measure(t, meter.Private)
	}
	handlesBefore, before := measureAfter(times / 4)
	handlesAfter, after := measureAfter(times)
	t.Logf("%s, %d times: %d to %d handles, %d to %d KiB", label, times, handlesBefore, handlesAfter, before>>10, after>>10)
	if handlesAfter > handlesBefore || after > before+slack {
		t.Errorf("%s: memory grew", label)
	}
}

// measuredAlone is subprocess.Rerun with a malloc that gives freed memory back, so
// that the process's size shows what is live.
func measuredAlone(t *testing.T) bool {
	t.Setenv("MALLOC_ARENA_MAX", "1")
	t.Setenv("MALLOC_MMAP_THRESHOLD_", "65536")
	_, here := subprocess.Rerun(t, nothing)
	return here
}

// exportWideModel writes a model of 12 inputs, a variable of this many floats and a table.
func exportWideModel(t *testing.T, floats int) (dir string, inputs tf.Named) {
	t.Helper()
	weights, err := tf.NewVariable(tf.Ones(tf.Float32, floats), tf.VariableOptions{})
	if err != nil {
		t.Fatal(err)
	}
	keys := make([]string, floats/1000+1)
	for i := range keys {
		keys[i] = fmt.Sprintf("%01000d", i)
	}
	table, err := saving.NewTable(tf.FromSlice(keys), tf.Ones(tf.Float32, len(keys)))
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	inputs = tf.Named{"word": tf.FromSlice(keys[:1])}
	specs := []tf.Spec{{Name: "word", DType: tf.String, Shape: tf.Shape{tf.Unknown}}}
	for i := range 11 {
		specs = append(specs, tf.Spec{Name: fmt.Sprint("x", i), DType: tf.Float32, Shape: tf.Shape{tf.Unknown}})
		inputs[fmt.Sprint("x", i)] = tf.Ones(tf.Float32, 2000)
	}
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{tf.AddN(in[1:]...).Mul(weights.Gather(s, tf.Scalar[int32](0))).Add(table.Lookup(s, in[0], 0)), in[0]}, nil
	}, tf.FunctionOptions{Inputs: specs})
	return exportFunction(t, f), inputs
}

func predictAndClose(t *testing.T, m *saving.Model, inputs tf.Named) error {
	outputs, err := m.Predict(t.Context(), inputs)
	for _, output := range outputs {
		output.Close()
	}
	return err
}

func TestMemoryIsFlatOverCallsOfASignature(t *testing.T) {
	if !measuredAlone(t) {
		return
	}
	calls := 8_000
	if reference.Full() {
		calls = 100_000
	}
	dir, inputs := exportWideModel(t, 1)
	for _, options := range []saving.LoadOptions{{}, {Session: true}} {
		m := fixture.LoadSavedModel(t, dir, options)
		wantFlatMemory(t, fmt.Sprintf("calls with %+v", options), calls, 2<<20, func() error { return predictAndClose(t, m, inputs) })
	}
}

func TestMemoryIsFlatOverReloads(t *testing.T) {
	if !measuredAlone(t) {
		return
	}
	reloads := 24
	if reference.Full() {
		reloads = 200
	}
	dir, inputs := exportWideModel(t, 1<<20) // A leak of the variable would be 4 MB each time, and of the table 1 MB.
	for _, options := range []saving.LoadOptions{{}, {Session: true}} {
		wantFlatMemory(t, fmt.Sprintf("reloads with %+v", options), reloads, 12<<20, func() error {
			m, err := saving.LoadWith(t.Context(), dir, options)
			if err != nil {
				return err
			}
			defer m.Close()
			return predictAndClose(t, m, inputs)
		})
	}
}
