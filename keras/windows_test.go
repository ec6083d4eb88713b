package keras_test

import (
	"io"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

func series(steps int) *tf.Tensor {
	return tf.Range(0, 2*steps, 1).Cast(tf.Float32).Mul(0.37).Sin().Reshape(steps, 2)
}

// forecasts pairs each window with the rows that follow it.
func forecasts(rows *data.Dataset, size int, o data.WindowOptions) *data.Dataset {
	return data.Zip(rows.Window(size, o), rows.Skip(size).Window(2, data.WindowOptions{Shift: o.Shift}))
}

func forecaster(t testing.TB, size int, options keras.CompileOptions) *keras.Model {
	model := regression(t, keras.Input(size, 2), &layers.Flatten{}, &layers.Dense{Units: 4}, &layers.Reshape{TargetShape: []int{2, 2}})
	options.Loss = losses.MeanSquaredError{}
	check(t, model.Compile(options))
	return model
}

func TestGatheredWindowsTrainLikeStreamedOnes(t *testing.T) {
	rows := data.FromTensors(series(90))
	streamed := rows.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) { return e, nil })
	for name, c := range map[string]struct {
		batches func(rows *data.Dataset) *data.Dataset
		compile keras.CompileOptions
		fit     keras.FitOptions
	}{
		"prefetched": {batches: func(d *data.Dataset) *data.Dataset {
			return forecasts(d, 5, data.WindowOptions{}).Shuffle(data.Whole, 1).Batch(8).Prefetch(2)
		}, compile: keras.CompileOptions{Metrics: []metrics.Metric{&metrics.MeanAbsoluteError{}}}},
		"strided": {batches: func(d *data.Dataset) *data.Dataset {
			return forecasts(d.Shard(2, 1), 5, data.WindowOptions{Shift: 3, Stride: 2}).Shuffle(4, 1).Skip(1)
		}, compile: keras.CompileOptions{Eager: true}, fit: keras.FitOptions{BatchSize: 4}},
		"endless": {batches: func(d *data.Dataset) *data.Dataset {
			return forecasts(d, 5, data.WindowOptions{}).Shuffle(data.Whole, 1).Repeat(data.Forever).Batch(20)
		}, fit: keras.FitOptions{StepsPerEpoch: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			var results [2]*tf.Tensor
			for i, source := range []*data.Dataset{rows, streamed} {
				model, options := forecaster(t, 5, c.compile), c.fit
				options.Epochs, options.Progress = 2, io.Discard
				check(t, errorOf(model.Fit(t.Context(), c.batches(source), options)))
				got := flatWeights(t, model)
				for shift := range 2 { // The same arrays and batch size, through other views.
					logs, err := model.Evaluate(t.Context(), forecasts(source, 5, data.WindowOptions{Shift: 8 + shift, Stride: 1 + shift}).Take(8), keras.EvaluateOptions{BatchSize: 4})
					check(t, err)
					got = append(got, float32(logs["loss"]))
				}
				results[i] = tf.FromSlice(got)
			}
			tftest.AllClose(t, results[0], results[1])
		})
	}
}

func TestWindowsNeedNoTensorsOfTheirOwn(t *testing.T) {
	const steps = 70_000 // more than are planned at a time
	model, ds := forecaster(t, 24, keras.CompileOptions{}), forecasts(data.FromTensors(series(steps)), 24, data.WindowOptions{}).Shuffle(data.Whole, 1)
	allocations := testing.AllocsPerRun(1, func() {
		check(t, errorOf(model.Fit(t.Context(), ds, keras.FitOptions{BatchSize: 1000, Progress: io.Discard})))
	})
	if allocations > 3*steps {
		t.Errorf("an epoch allocates %.1f times for each window", allocations/steps)
	}
}

func BenchmarkAnEpochOfShuffledWindows(b *testing.B) {
	model := forecaster(b, 48, keras.CompileOptions{})
	ds := forecasts(data.FromTensors(series(100_000)), 48, data.WindowOptions{}).Shuffle(data.Whole, 1).Batch(128)
	for b.Loop() {
		check(b, errorOf(model.Fit(b.Context(), ds, keras.FitOptions{Progress: io.Discard})))
	}
}
