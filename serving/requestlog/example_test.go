package requestlog_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/requestlog"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "requests")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	manager, err := serving.NewManager(serving.Options{RequestLog: &serving.RequestLog{Dir: dir, Share: 1}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	if err := manager.Configure(ctx, serving.ModelConfig{Name: "double"}); err != nil {
		log.Fatal(err)
	}
	if _, err := manager.Publish(ctx, "double", servingtest.Scale(2, 1)); err != nil {
		log.Fatal(err)
	}
	if _, err := manager.Predict(ctx, serving.Target{Model: "double"}, "", tf.Named{"x": tf.FromSlice([]float32{1, 2})}); err != nil {
		log.Fatal(err)
	}
	if err := manager.Close(); err != nil { // This waits for the log.
		log.Fatal(err)
	}

	requests, err := requestlog.Dataset(filepath.Join(dir, "double"), requestlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(requests.Names())
	for element, err := range requests.All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tf.Values[float32](element[1]))
	}
	// Output:
	// [x y]
	// [2 4] <nil>
}
