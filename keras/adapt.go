package keras

import (
	"context"
	"fmt"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// Adapt lets each [layers.Adapter] of the model that has learned nothing yet, such as a Normalization
// or a lookup layer from a file, learn from what the data gives it. It returns those layers' names.
//
// The data is whole arrays or batches that start with the model's inputs or name them, so that of Fit will do.
// The model must not be in use meanwhile.
func (m *Model) Adapt(ctx context.Context, ds *data.Dataset) (adapted []string, err error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if err := ds.Err(); err != nil {
		return nil, err
	}
	if ds.Names() != nil {
		if ds, err = (feed.Roles{Inputs: tensorlist.Names(m.graph.InputSpecs)}).Arrange(ds); err != nil {
			return nil, err
		}
	}
	if feed.HasSamples(ds) {
		ds = ds.Batch(1024)
	}
	adapted, err = adaptGraph(ctx, m.graph, ds)
	// Traces hold the old vocabularies.
	if len(adapted) > 0 {
		m.prediction.Close()
		if options, compiled := m.CompileOptions(); compiled && err == nil {
			err = m.Compile(options)
		}
	}
	return adapted, err
}

func adaptGraph(ctx context.Context, g *graph.Graph, batches *data.Dataset) (adapted []string, err error) {
	for _, n := range g.Nodes {
		layer := graph.LayerOf(n)
		if layer == nil || !needsAdapt(layer) {
			continue
		}
		before, err := Functional(g.Inputs, bridge.Wrap(n.Inputs))
		if err != nil {
			return adapted, err
		}
		arriving := batches.Map(func(_ *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
			inputs := batch[:min(len(g.Inputs), len(batch))]
			if err := tensorlist.FirstError(inputs); err != nil {
				return nil, err
			}
			return before.PredictDataset(ctx, data.FromTensors(inputs...), PredictOptions{})
		})
		names := []string{g.LayerName(layer)}
		if nested := graph.Of(layer); nested != nil {
			names, err = adaptGraph(ctx, nested, arriving)
		} else {
			err = layer.(layers.Adapter).Adapt(ctx, arriving)
		}
		_ = before.Close()
		if err != nil {
			return adapted, fmt.Errorf("adapting %s: %w", g.LayerName(layer), err)
		}
		adapted = append(adapted, names...)
	}
	return adapted, nil
}

func needsAdapt(layer layers.Layer) bool {
	if nested := graph.Of(layer); nested != nil {
		for _, inner := range nested.Layers {
			if needsAdapt(inner) {
				return true
			}
		}
	}
	adapter, ok := layer.(layers.Adapter)
	return ok && !adapter.Adapted()
}
