// Transfer teaches a trained image model new classes: it freezes the model, trains
// a new head on its features, and then fine-tunes the whole at a low learning rate.
//
// Save the base in Python, with its preprocessing and without its own head:
//
//	keras.applications.EfficientNetB0(include_top=False, pooling="avg", input_shape=(224, 224, 3)).save("base.keras")
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf/data"
)

func main() {
	base := flag.String("base", "base.keras", "the trained model, which gives a vector for each image")
	images := flag.String("images", "images", "a folder with a subfolder of images for each class")
	out := flag.String("out", "tuned.keras", "where to save the new model")
	epochs := flag.Int("epochs", 5, "passes over the images in each of the two phases")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *base, *images, *out, *epochs); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, basePath, folder, out string, epochs int) error {
	base, err := keras.LoadWith(ctx, basePath, keras.LoadOptions{NoCompile: true})
	if err != nil {
		return err
	}
	defer base.Close()
	size := base.Inputs()[0].Shape()
	if size.Rank() != 4 {
		return fmt.Errorf("%s takes the shape %v, which is not a batch of images", basePath, size)
	}
	images, classes := data.FromImageFolder(folder, data.ImageOptions{Height: size[1], Width: size[2], Channels: size[3]})
	if err := images.Err(); err != nil {
		return err
	}
	model, err := keras.Sequential(keras.Input(size[1:]...), base, &layers.Dropout{Rate: 0.2}, &layers.Dense{Units: len(classes)})
	if err != nil {
		return err
	}
	defer model.Close()

	train := func(rate float64) error {
		err := model.Compile(keras.CompileOptions{
			Optimizer: &optimizers.Adam{LearningRate: rate},
			Loss:      losses.SparseCategoricalCrossentropy{FromLogits: true},
			Metrics:   []metrics.Metric{&metrics.Accuracy{}},
		})
		if err == nil {
			_, err = model.Fit(ctx, images.Shuffle(data.Whole, 1), keras.FitOptions{Epochs: epochs, BatchSize: 16})
		}
		return err
	}
	base.Frozen = true
	if err := model.Initialize(1); err != nil { // leaves frozen layers as they are
		return err
	}
	if err := train(1e-2); err != nil {
		return err
	}

	// Batch normalization stays frozen: a few new images would spoil its statistics.
	base.Frozen = false
	for _, layer := range base.Layers() {
		_, normalizes := layer.(*layers.BatchNormalization)
		layers.BaseOf(layer).Frozen = normalizes
	}
	if err := train(1e-5); err != nil {
		return err
	}
	return model.Save(ctx, out)
}
