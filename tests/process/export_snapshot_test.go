package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// traceAndCall traces a new function, and checks its answer.
func traceAndCall(ctx context.Context, n float32) error {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(n)}, nil
	}, tf.FunctionOptions{})
	defer f.Close()
	out, err := f.Call(tf.NewScope(ctx), tf.Scalar[float32](2))
	if err != nil {
		return err
	}
	if got, err := tf.Value[float32](out[0]); err != nil || got != 2*n {
		return errors.Join(err, fmt.Errorf("got %v, want %v", got, 2*n))
	}
	return nil
}

func TestExportWhileTrainingHoldsTheWeightsOfOneStep(t *testing.T) {
	rows, batch := 20, 4
	if reference.Full() {
		rows, batch = 320, 64
	}
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) { return zoo.ResNet(0.5) })
	succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.RMSprop{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
	ds := data.FromTensors(reference.Normal(1, tf.Float32, rows, 32, 32, 3), reference.Uniform(2, tf.Int32, 0, 10, rows))
	root := filepath.Join(t.TempDir(), "not", "there", "yet")
	dirs := []string{filepath.Join(root, "from-callback")}

	// Calls of Fit take turns, so their hooks need no lock.
	steps := map[string]bool{}
	var inCallback string
	exported := make(chan struct{})
	record := callbacks.Hooks{StepEnd: func(ctx context.Context, _ *callbacks.Run) error {
		digest := fixture.Digest(t, model.Variables())
		steps[digest] = true
		if inCallback != "" {
			return nil
		}
		inCallback = digest
		defer close(exported)
		dir := filepath.Join(root, "from-callback")
		return errors.Join(model.Save(ctx, dir+".keras"), model.Export(ctx, dir))
	}}

	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	repeat := func(work func(n int) error) {
		others.Go(func() {
			defer stop()
			for n := 0; ctx.Err() == nil; n++ {
				if err := work(n); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 2 {
		repeat(func(int) error {
			_, err := model.Fit(ctx, ds, keras.FitOptions{
				BatchSize: batch, ValidationSplit: 0.2, Callbacks: []callbacks.Callback{record}, Progress: io.Discard,
			})
			return err
		})
	}
	repeat(func(n int) error { return traceAndCall(ctx, float32(n)) })

	select {
	case <-exported:
	case <-ctx.Done():
	}
	for i := range 4 {
		dirs = append(dirs, filepath.Join(root, fmt.Sprint(i)))
		succeed(t, model.Export(ctx, dirs[i+1]))
		succeed(t, model.Save(ctx, dirs[i+1]+".keras"))
	}
	stop()
	others.Wait()

	for i, dir := range dirs {
		saved, err := saving.Load(t.Context(), dir)
		succeed(t, err)
		if digest := fixture.Digest(t, saved.Variables()); !steps[digest] || i == 0 && digest != inCallback {
			t.Errorf("%s does not hold the weights of one step, of %d", dir, len(steps))
		}
		succeed(t, saved.Close())

		loaded, err := keras.Load(t.Context(), dir+".keras")
		succeed(t, err)
		if digest := fixture.Digest(t, loaded.Variables()); !steps[digest] || i == 0 && digest != inCallback {
			t.Errorf("%s.keras does not hold the weights of one step, of %d", dir, len(steps))
		}
		succeed(t, loaded.Close())
	}
}

// The test above meets a half-done step by chance. Here one stops halfway, for a writer that does not wait.
func TestAWriterWaitsForTheStepToEnd(t *testing.T) {
	for _, e := range editionsIn(t, t.TempDir()) {
		if e.Name == "checkpoint" || e.Name == fixture.BackupStore.Name {
			continue // The one knows no model, and the other is written between steps.
		}
		succeed(t, e.become(1))
		var writer sync.WaitGroup
		halting := func(*keras.Step) error {
			first := e.model.Variables()[0]
			if err := first.Assign(nil, tf.Fill([]int(first.Shape()), 2, tf.Float32)); err != nil {
				return err
			}
			written := make(chan struct{})
			writer.Go(func() {
				defer close(written)
				if err := e.Write(e.model, t.Context(), e.path); err != nil {
					t.Error(err)
				}
			})
			select {
			case <-written:
			case <-time.After(300 * time.Millisecond):
			}
			return e.become(2)
		}
		succeed(t, e.model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{}, TrainStep: halting, Eager: true}))
		_, err := e.model.Fit(t.Context(), data.FromTensors(tf.Ones(tf.Float32, 1, 256)), keras.FitOptions{Progress: io.Discard})
		writer.Wait()
		succeed(t, err)
		if edition := e.onDisk(t); edition != 2 {
			t.Errorf("%s holds edition %d, want that of the finished step", e.Name, edition)
		}
	}
}
