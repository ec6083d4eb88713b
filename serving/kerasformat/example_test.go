package kerasformat_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/kerasformat"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "models")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	model, err := keras.Sequential(keras.Input(2), &layers.ReLU{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	if err := model.Save(ctx, filepath.Join(dir, "1.keras")); err != nil {
		log.Fatal(err)
	}

	manager, err := serving.NewManager(serving.Options{Formats: []serving.Format{kerasformat.Format{}}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer manager.Close()
	// The path could as well be "hf://sentence-transformers/all-MiniLM-L6-v2".
	if err := manager.Configure(ctx, serving.ModelConfig{Name: "relu", Path: dir}); err != nil {
		log.Fatal(err)
	}
	outputs, err := manager.Predict(ctx, serving.Target{Model: "relu"}, "", tf.Named{"input": tf.FromSlice([]float32{-1, 2}, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](outputs["output"]))
	// Output: [0 2] <nil>
}
