// Command table trains a classifier on a CSV file whose labels are words and
// whose features are not scaled. It exports a model that takes raw features and
// answers with the name of a class, for tfgopher serve.
//
//	table penguins.csv models/penguins/1 species bill_length_mm body_mass_g
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf/data"
)

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: table CSV DIR LABEL FEATURE...")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, csv, dir, label string, features []string) error {
	classes, err := data.CSVClasses(ctx, csv, label, data.CSVOptions{})
	if err != nil {
		return err
	}
	// A file is often sorted by class, and ValidationSplit takes the last rows.
	columns := []data.Column{{Names: features}, {Name: label, Classes: classes}}
	arrays, err := data.FromCSV(csv, columns, data.CSVOptions{}).Shuffle(data.Whole, 1).Collect(ctx)
	if err != nil {
		return err
	}
	rows := data.FromTensors(arrays...)

	scale := &layers.Normalization{}
	if err := scale.Adapt(ctx, rows); err != nil {
		return err
	}
	model, err := keras.Sequential(keras.Input(len(features)), scale,
		&layers.Dense{Units: 16, Activation: activations.ReLU},
		&layers.Dense{Units: len(classes), Activation: activations.Softmax},
	)
	if err != nil {
		return err
	}
	defer model.Close()
	err = errors.Join(model.Initialize(1), model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 0.02},
		Loss:      losses.SparseCategoricalCrossentropy{},
		Metrics:   []metrics.Metric{&metrics.Accuracy{}},
	}))
	if err != nil {
		return err
	}
	if _, err := model.Fit(ctx, rows, keras.FitOptions{Epochs: 20, ValidationSplit: 0.2}); err != nil {
		return err
	}

	names := &layers.StringLookup{Vocabulary: classes, NumOOVIndices: new(0), Invert: true}
	naming, err := keras.Functional(model.Inputs(), layers.Apply(names, model.Outputs()[0].ArgMax(-1)))
	if err != nil {
		return err
	}
	defer naming.Close()
	return naming.Export(ctx, dir)
}
