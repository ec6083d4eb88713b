// Command gomlx is the benchmark's worker that trains the MLP with GoMLX, on its
// pure-Go backend. It has its own module, so that tfgopher does not depend on GoMLX.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/gomlx/gomlx/backends"
	_ "github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors/numpy"
	"github.com/gomlx/gomlx/pkg/ml/context"
	"github.com/gomlx/gomlx/pkg/ml/datasets"
	"github.com/gomlx/gomlx/pkg/ml/layers"
	"github.com/gomlx/gomlx/pkg/ml/layers/activations"
	"github.com/gomlx/gomlx/pkg/ml/train"
	"github.com/gomlx/gomlx/pkg/ml/train/losses"
	"github.com/gomlx/gomlx/pkg/ml/train/metrics"
	"github.com/gomlx/gomlx/pkg/ml/train/optimizers"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func mlp(ctx *context.Context, _ any, inputs []*graph.Node) []*graph.Node {
	hidden := activations.Relu(layers.DenseWithBias(ctx.In("hidden"), inputs[0], 128))
	return []*graph.Node{layers.DenseWithBias(ctx.In("logits"), hidden, 10)}
}

// prepare returns a function that trains for one epoch on the data in a folder.
func prepare(folder string, batch int) func() {
	backend := must(backends.NewWithConfig("go"))
	x, y := must(numpy.FromNpyFile(filepath.Join(folder, "x.npy"))), must(numpy.FromNpyFile(filepath.Join(folder, "y.npy")))
	ds := must(datasets.InMemoryFromData(backend, "rows", []any{x}, []any{y})).Shuffle().BatchSize(batch, false)
	accuracy := []metrics.Interface{metrics.NewSparseCategoricalAccuracy("accuracy", "acc")}
	loop := train.NewLoop(train.NewTrainer(backend, context.New(), mlp,
		losses.SparseCategoricalCrossEntropyLogits, optimizers.Adam().Done(), accuracy, nil))
	return func() { must(loop.RunEpochs(ds, 1)) }
}

func main() {
	var epoch func()
	for requests := json.NewDecoder(os.Stdin); ; {
		var request struct {
			Job struct {
				Data  string
				Batch int
			}
			Count int
		}
		if err := requests.Decode(&request); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if epoch == nil {
			epoch = prepare(request.Job.Data, request.Job.Batch)
		}
		start := time.Now()
		for range request.Count {
			epoch()
		}
		if err := json.NewEncoder(os.Stdout).Encode(map[string]float64{"seconds": time.Since(start).Seconds()}); err != nil {
			log.Fatal(err)
		}
	}
}
