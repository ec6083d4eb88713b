// Text learns to tell praise from complaints, and exports a model that takes raw strings.
//
// The reviews are made up: the program puts them together from lists of words.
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
	count := flag.Int("reviews", 2000, "how many reviews to make up, of which a fifth is held out")
	flag.Parse()
	log.SetFlags(0)
	if _, err := run(*out, *count); err != nil {
		log.Fatal(err)
	}
}

func run(dir string, count int) (accuracy float64, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if count < 5 || count > maxReviews {
		return 0, fmt.Errorf("want 5 to %d reviews, got %d", maxReviews, count)
	}
	if dir == "" {
		scratch, err := os.MkdirTemp("", "text")
		if err != nil {
			return 0, err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		dir = filepath.Join(scratch, "model")
	}
	texts, labels := makeUpReviews(count)
	heldOut := count / 5
	training := data.FromTensors(tf.FromSlice(texts[heldOut:]), tf.FromSlice(labels[heldOut:]))
	if err := trainAndExport(ctx, training, dir); err != nil {
		return 0, err
	}
	return loadAndScore(ctx, dir, texts[:heldOut], labels[:heldOut])
}

func trainAndExport(ctx context.Context, training *data.Dataset, dir string) error {
	words := &layers.TextVectorization{MaxTokens: 1000, SequenceLength: 16}
	if err := words.Adapt(ctx, training); err != nil {
		return err
	}
	// The convolution sees neighbours together, so it can learn what "not" does.
	model, err := keras.Sequential(keras.InputWith(keras.InputOptions{Name: "text", DType: tf.String}),
		words,
		&layers.Embedding{InputDim: len(words.Vocabulary), OutputDim: 16},
		&layers.Conv1D{Filters: 32, Kernel: layers.Size{3}, Activation: activations.ReLU},
		&layers.GlobalMaxPooling1D{},
		&layers.Dense{Units: 1, Activation: activations.Sigmoid},
	)
	if err != nil {
		return err
	}
	defer model.Close()
	if err := model.Initialize(1); err != nil {
		return err
	}
	err = model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 0.01},
		Loss:      losses.BinaryCrossentropy{},
		Metrics:   []metrics.Metric{&metrics.Accuracy{}},
	})
	if err != nil {
		return err
	}
	if _, err := model.Fit(ctx, training, keras.FitOptions{Epochs: 8, BatchSize: 32}); err != nil {
		return err
	}
	return model.Export(ctx, dir)
}

func loadAndScore(ctx context.Context, dir string, texts []string, labels []float32) (accuracy float64, err error) {
	saved, err := saving.Load(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer saved.Close()
	outputs, err := saved.Predict(ctx, tf.Named{"text": tf.FromSlice(texts)})
	if err != nil {
		return 0, err
	}
	praise, err := tf.Values[float32](outputs["output"])
	if err != nil {
		return 0, err
	}
	right := 0
	for i, probability := range praise {
		if (probability > 0.5) == (labels[i] == 1) {
			right++
		}
		if i < 5 {
			fmt.Printf("%3.0f%% praise: %s\n", 100*probability, texts[i])
		}
	}
	fmt.Printf("The exported model is right about %d of %d held-out reviews.\n", right, len(texts))
	return float64(right) / float64(len(texts)), nil
}
