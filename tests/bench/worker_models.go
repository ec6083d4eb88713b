package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const chainWidth = 16

func newModel(j job) (*keras.Model, error) {
	switch j.Model {
	case "mlp":
		return zoo.MLP()
	case "lstm":
		return reader(j, &layers.LSTM{Units: j.Units})
	case "gru":
		return reader(j, &layers.GRU{Units: j.Units})
	case "transformer":
		return zoo.Transformer(j.Length, 0.1)
	case "resnet":
		return zoo.ResNet(0.5)
	case "unet":
		return zoo.UNet(j.Length, 0.1)
	case "chain":
		chain := make([]layers.Layer, j.Length)
		for i := range chain {
			chain[i] = &layers.Dense{Units: chainWidth, Activation: activations.Tanh}
		}
		return keras.Sequential(keras.Input(chainWidth), chain...)
	}
	return nil, fmt.Errorf("unknown model %q", j.Model)
}

func reader(j job, recurrent layers.Layer) (*keras.Model, error) {
	return keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, j.Length),
		&layers.Embedding{InputDim: 10000, OutputDim: j.Units, MaskZero: !j.NoMask}, recurrent, &layers.Dense{Units: 2})
}

func compiledModel(j job) (*keras.Model, error) {
	model, err := newModel(j)
	if err != nil {
		return nil, err
	}
	if j.BFloat16 {
		model.Policy = layers.MixedBFloat16
	}
	var loss losses.Loss = losses.SparseCategoricalCrossentropy{FromLogits: true}
	if j.Model == "unet" {
		loss = losses.BinaryCrossentropy{}
	}
	return model, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: loss, Metrics: []metrics.Metric{&metrics.Accuracy{}}})
}

func readData(j job) (*data.Dataset, error) {
	x, err := data.ReadNPY(filepath.Join(j.Data, "x.npy"))
	if err != nil {
		return nil, err
	}
	y, err := data.ReadNPY(filepath.Join(j.Data, "y.npy"))
	return data.FromTensors(x, y), err
}

// prepareFit repeats an epoch.
func prepareFit(j job) (runner, error) {
	ds, err := readData(j)
	if err != nil {
		return nil, err
	}
	model, err := compiledModel(j)
	return func(count int) (reply, error) {
		start := time.Now()
		options := keras.FitOptions{Epochs: count, BatchSize: j.Batch, Progress: io.Discard}
		if os.Getenv("TF_CONFIG") != "" { // each Fit of a cluster joins it and traces, in a first epoch that is not timed
			options.Epochs++
			options.Callbacks = []callbacks.Callback{callbacks.Hooks{EpochEnd: func(_ context.Context, run *callbacks.Run) error {
				if run.Epoch == 0 {
					start = time.Now()
				}
				return nil
			}}}
		}
		history, err := model.Fit(context.Background(), ds, options)
		if err != nil {
			return reply{}, err
		}
		return reply{time.Since(start).Seconds(), slices.Max(history.Series("accuracy"))}, nil
	}, err
}

// prepareTurns repeats an epoch of each of ten such models in turn.
func prepareTurns(j job) (runner, error) {
	fits, err := xslices.TryMap(slices.Repeat([]job{j}, 10), prepareFit)
	return repeating(func() error {
		_, err := xslices.TryMap(fits, func(fit runner) (reply, error) { return fit(1) })
		return err
	}), err
}

// prepareTrace repeats all that comes before a model's second step.
func prepareTrace(j job) (runner, error) {
	ds, err := readData(j)
	return repeating(func() error {
		model, err := compiledModel(j)
		if err != nil {
			return err
		}
		defer model.Close()
		_, err = model.Fit(context.Background(), ds, keras.FitOptions{BatchSize: j.Batch, StepsPerEpoch: 1, Progress: io.Discard})
		return err
	}), err
}

func prepareExport(j job) (runner, error) {
	model, err := newModel(j)
	return repeating(func() error { return model.Export(context.Background(), j.Path) }), err
}
