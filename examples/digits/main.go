// Digits trains a small convolutional network on 8×8 handwritten digits, exports
// it as a SavedModel, loads that, and scores it on images that training never saw.
//
// The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and
// C. Kaynak, UCI Machine Learning Repository, CC BY 4.0, as scikit-learn ships it.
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
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func main() {
	out := flag.String("out", "", "folder for the SavedModel (default: a temporary one)")
	seed := flag.Int64("seed", 1, "seed of the split, the weights and the shuffling")
	flag.Parse()
	log.SetFlags(0)
	if _, err := run(*out, *seed); err != nil {
		log.Fatal(err)
	}
}

func run(dir string, seed int64) (accuracy float64, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if dir == "" {
		scratch, err := os.MkdirTemp("", "digits")
		if err != nil {
			return 0, err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		dir = filepath.Join(scratch, "model")
	}
	training, heldOut, err := loadDigits(seed)
	if err != nil {
		return 0, err
	}
	if err := trainAndExport(ctx, training, dir, seed); err != nil {
		return 0, err
	}
	return loadAndScore(ctx, heldOut, dir)
}

func trainAndExport(ctx context.Context, training digits, dir string, seed int64) error {
	model, err := keras.Sequential(keras.Input(side, side, 1),
		&layers.Rescaling{Scale: 1.0 / 16},
		&layers.Conv2D{Filters: 32, Kernel: layers.Size{3}, Activation: activations.ReLU},
		&layers.BatchNormalization{Momentum: new(0.9)},
		&layers.Conv2D{Filters: 64, Kernel: layers.Size{3}, Activation: activations.ReLU},
		&layers.BatchNormalization{Momentum: new(0.9)},
		&layers.Flatten{},
		&layers.Dropout{Rate: 0.4},
		&layers.Dense{Units: 10, Activation: activations.Softmax},
	)
	if err != nil {
		return err
	}
	defer model.Close()
	if err := model.Initialize(seed); err != nil {
		return err
	}
	fmt.Println(model.Summary())

	const epochs, batchSize = 15, 32
	steps := epochs * float64(len(training.labels)) / batchSize
	err = model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: optimizers.CosineDecay{Initial: 0.003, Steps: steps}},
		Loss:      losses.SparseCategoricalCrossentropy{},
		Metrics:   []metrics.Metric{&metrics.Accuracy{}},
	})
	if err != nil {
		return err
	}
	examples := data.FromTensors(training.images(), tf.FromSlice(training.labels))
	if _, err := model.Fit(ctx, examples, keras.FitOptions{Epochs: epochs, BatchSize: batchSize}); err != nil {
		return err
	}
	return model.Export(ctx, dir)
}

func loadAndScore(ctx context.Context, heldOut digits, dir string) (accuracy float64, err error) {
	saved, err := saving.Load(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer saved.Close()
	outputs, err := saved.Predict(ctx, tf.Named{"input": heldOut.images()})
	if err != nil {
		return 0, err
	}
	guesses, err := tf.Values[int64](outputs["output"].ArgMax(-1))
	if err != nil {
		return 0, err
	}
	right := 0
	for i, guess := range guesses {
		if guess == heldOut.labels[i] {
			right++
		}
	}
	accuracy = float64(right) / float64(len(guesses))
	fmt.Printf("\n%s\nThe exported model reads this %d as %d.\n", heldOut.picture(0), heldOut.labels[0], guesses[0])
	fmt.Printf("It is right about %d of %d held-out digits: %.1f%%.\n", right, len(guesses), 100*accuracy)
	return accuracy, nil
}
