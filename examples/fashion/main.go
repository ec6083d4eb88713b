// Fashion trains two convolutions with pooling on Fashion-MNIST, and reports
// the accuracy on its test set. It reads the dataset's four IDX files.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const batchSize = 64

var (
	dir    = flag.String("data", "/usr/share/datasets/fashion-mnist", "folder of the gzipped IDX files")
	epochs = flag.Int("epochs", 5, "passes over the training set")
	limit  = flag.Int("limit", 60000, "most images to use from each set")
	seed   = flag.Int64("seed", 1, "seed of the weights, the dropout and the shuffling")
	out    = flag.String("out", "", "folder to export a SavedModel to")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if *epochs < 1 || *limit < 1 {
		return fmt.Errorf("-epochs and -limit must be at least 1, got %d and %d", *epochs, *limit)
	}
	training, err := load("train")
	if err != nil {
		return err
	}
	test, err := load("t10k")
	if err != nil {
		return err
	}
	examples, _ := training.Len()
	model, err := newModel(*epochs * ((examples + batchSize - 1) / batchSize))
	if err != nil {
		return err
	}
	defer model.Close()

	if _, err := model.Fit(ctx, training, keras.FitOptions{Epochs: *epochs, BatchSize: batchSize}); err != nil {
		return err
	}
	logs, err := model.Evaluate(ctx, test, keras.EvaluateOptions{BatchSize: 250})
	if err != nil {
		return err
	}
	fmt.Printf("Test accuracy: %.2f%%\n", 100*logs["accuracy"])
	if *out == "" {
		return nil
	}
	return model.Export(ctx, *out)
}

func load(set string) (*data.Dataset, error) {
	images, err := readIDX(filepath.Join(*dir, set+"-images-idx3-ubyte.gz"))
	if err != nil {
		return nil, err
	}
	labels, err := readIDX(filepath.Join(*dir, set+"-labels-idx1-ubyte.gz"))
	if err != nil {
		return nil, err
	}
	first := tf.To(*limit)
	return data.FromTensors(images.Slice(first).ExpandDims(-1), labels.Slice(first).Cast(tf.Int32)), nil
}

func newModel(steps int) (*keras.Model, error) {
	// Normalization and ReLU come after the pooling, where they have a quarter of the work.
	model, err := keras.Sequential(keras.Input(28, 28, 1),
		&layers.Rescaling{Scale: 1.0 / 255},
		&layers.Conv2D{Filters: 32, Kernel: layers.Size{3}, Padding: layers.Same, NoBias: true},
		&layers.MaxPooling2D{},
		&layers.BatchNormalization{Momentum: new(0.9)},
		&layers.Activation{Activation: activations.ReLU},
		&layers.Conv2D{Filters: 64, Kernel: layers.Size{3}, NoBias: true},
		&layers.MaxPooling2D{},
		&layers.BatchNormalization{Momentum: new(0.9)},
		&layers.Activation{Activation: activations.ReLU},
		&layers.Flatten{},
		&layers.Dropout{Rate: 0.2},
		&layers.Dense{Units: 128, NoBias: true},
		&layers.BatchNormalization{Momentum: new(0.9)},
		&layers.Activation{Activation: activations.ReLU},
		&layers.Dense{Units: 10},
	)
	if err != nil {
		return nil, err
	}
	if err := model.Initialize(*seed); err != nil {
		return nil, err
	}
	return model, model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: optimizers.CosineDecay{Initial: 0.003, Steps: float64(steps)}},
		Loss:      losses.SparseCategoricalCrossentropy{FromLogits: true},
		Metrics:   []metrics.Metric{&metrics.Accuracy{}},
	})
}
