package agreement

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// weightsOnly is a model that cannot be saved.
type weightsOnly []*tf.Variable

func (m weightsOnly) Variables() []*tf.Variable               { return m }
func (weightsOnly) Save(context.Context, string) error        { return errors.ErrUnsupported }
func (weightsOnly) SaveWeights(context.Context, string) error { return errors.ErrUnsupported }

func startRun(t *testing.T, callback callbacks.Callback) (*callbacks.Run, callbacks.Hooks, *tf.Variable) {
	w := must(tf.NewVariable(tf.FromSlice([]float32{1, 2, 3}), tf.VariableOptions{Name: "w"}))
	run := &callbacks.Run{Model: weightsOnly{w}, Optimizer: &optimizers.SGD{LearningRate: 1}}
	check(t, optimizers.Build(run.Optimizer, run.Model.Variables()))
	return run, must(callbacks.List{callback}.Start(t.Context(), run)), w
}

func TestMonitorsDecideAsKerasDoes(t *testing.T) {
	values := []float64{5, 4, 4.5, 3.95, 3.5, 3.6, 3.7, 3.4, 3.8, 3.9, 3.9, 3.9, 2, 3, 3, 3, 3, 3, 3}
	for _, c := range []struct {
		callback callbacks.Callback
		settings args
	}{
		{callbacks.EarlyStopping{Monitor: "loss"}, args{}},
		{callbacks.EarlyStopping{Monitor: "loss", Patience: 3, RestoreBestWeights: true}, args{"patience": 3, "restore_best_weights": true}},
		{callbacks.EarlyStopping{Monitor: "loss", Patience: 3, MinDelta: 0.2, StartFromEpoch: 2}, args{"patience": 3, "min_delta": 0.2, "start_from_epoch": 2}},
		{callbacks.EarlyStopping{Monitor: "loss", Patience: 4, Baseline: new(3.0)}, args{"patience": 4, "baseline": 3}},
		{callbacks.ReduceLROnPlateau{Monitor: "loss", Patience: 2}, args{"patience": 2}},
		{
			callbacks.ReduceLROnPlateau{Monitor: "loss", Patience: 1, Cooldown: 2, Factor: 0.5, MinRate: 0.1, MinDelta: new(0.2)},
			args{"patience": 1, "cooldown": 2, "factor": 0.5, "min_lr": 0.1, "min_delta": 0.2},
		},
	} {
		var got, want struct {
			Rates  []float64
			Weight float32
		}
		kind := reflect.TypeOf(c.callback).Name()
		reference.Call(t, "testdata/families.py", "monitored", args{"kind": kind, "settings": c.settings, "values": values}, &want)
		run, hooks, w := startRun(t, c.callback)
		for ; run.Epoch < len(values) && !run.Stopped(); run.Epoch++ {
			check(t, w.Assign(nil, tf.Ones(tf.Float32, 3).Mul(run.Epoch)))
			run.Logs = map[string]float64{"loss": values[run.Epoch]}
			check(t, hooks.EpochEnd(t.Context(), run))
			got.Rates = append(got.Rates, must(optimizers.LearningRate(run.Optimizer)))
		}
		check(t, hooks.End(t.Context(), run))
		if got.Weight = must(tf.Values[float32](w.Read(nil)))[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s %v:\n got %v\nwant %v", kind, c.settings, got, want)
		}
	}
}

func TestTensorBoardReadsOurFiles(t *testing.T) {
	dir := t.TempDir()
	run, hooks, w := startRun(t, callbacks.TensorBoard{Dir: dir, Every: 1, HistogramEvery: 2})
	for run.Epoch = range 3 {
		check(t, optimizers.Apply(nil, run.Optimizer, []gradients.Gradient{{Values: w.Read(nil).Mul(0.5)}}, run.Model.Variables()))
		run.Logs = map[string]float64{"loss": float64(run.Epoch) / 2}
		check(t, hooks.StepEnd(t.Context(), run))
		run.Logs["val_loss"] = 7
		check(t, hooks.EpochEnd(t.Context(), run))
	}
	type series = map[string][][2]float64
	for folder, want := range map[string]series{
		"train": {
			"epoch_loss": {{0, 0}, {1, 0.5}, {2, 1}}, "epoch_learning_rate": {{0, 1}, {1, 1}, {2, 1}},
			"batch_loss": {{1, 0}, {2, 0.5}, {3, 1}}, "w/histogram": {{0, 3}, {2, 3}},
		},
		"validation": {"epoch_loss": {{0, 7}, {1, 7}, {2, 7}}},
	} {
		var got series
		reference.Call(t, "testdata/families.py", "events", args{"folder": filepath.Join(dir, folder)}, &got)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", folder, got, want)
		}
	}
}
