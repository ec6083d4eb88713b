package modelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// TakeSnapshot reads a model for an archive if whole is set, and else for a file of
// weights. C is nil for a model that is not compiled.
func TakeSnapshot(m layers.Layer, c *Compiled, whole bool) (_ *Snapshot, err error) {
	l := newLayout(m)
	places, keepers := l.places()
	snapshot := NewSnapshot(append(places, l.optimizerPlaces(c)...))
	if !whole {
		return snapshot, nil
	}
	defer func() {
		if err != nil {
			snapshot.Close()
		}
	}()
	if snapshot.Model, err = newEncoder(l).layer(m, "", false); err != nil {
		return nil, err
	}
	if c != nil {
		if snapshot.Model["compile_config"], err = encodeCompile(graph.Of(m), c); err != nil {
			return nil, err
		}
	}
	for path, keeper := range keepers {
		files, err := keeper.SaveAssets()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for name, data := range files {
			snapshot.Assets[path+"/"+name] = data
		}
	}
	return snapshot, nil
}

// Build makes the file's layers, and has newModel make a model of each graph of them. The weights
// have their initial values. If compile is set, it also returns the file's compile settings, if there are any.
func (f *File) Build(newModel func(*graph.Graph) (layers.Layer, error), compile bool) (layers.Layer, *Compiled, error) {
	if f.Model == nil {
		return nil, nil, errors.New("it holds weights but no model: build the model, and give the file to LoadWeights")
	}
	entry, err := Upgrade(f.Model, f.Version)
	if err != nil {
		return nil, nil, err
	}
	m, err := f.decodeModel(entry, newModel)
	settings := config.Object(entry, "compile_config")
	if err != nil || !compile || len(settings) == 0 {
		return m, nil, err
	}
	c, err := decodeCompile(graph.Of(m), settings)
	if err != nil {
		_ = m.Close()
		return nil, nil, BlameCompile(err)
	}
	// Under mixed precision, Keras records the optimizer without the loss scaling that it put around it.
	if _, scales := c.Optimizer.(*optimizers.LossScaleOptimizer); f.Has(InnerOptimizerPath) && !scales && c.Optimizer != nil {
		c.Optimizer = &optimizers.LossScaleOptimizer{Inner: c.Optimizer}
	}
	return m, &c, nil
}

// BlameCompile explains an error in a file's compile settings.
func BlameCompile(err error) error {
	return fmt.Errorf("compile settings: %w; LoadOptions.NoCompile leaves them out", err)
}

// Restore assigns the file's values, or none of them. C is nil for a model that is not compiled.
// If the model came from the same file, its names are the file's.
func (f *File) Restore(ctx context.Context, m layers.Layer, c *Compiled, sameFile bool, logger *slog.Logger) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	l, values := newLayout(m), Values{}
	defer values.Close()
	if f.IsLegacy() {
		err = f.ReadLegacy(l.legacyPlaces(), sameFile, values)
	} else {
		places, _ := l.places()
		err = f.Read(places, values)
	}
	if err != nil {
		return err
	}
	if places := l.optimizerPlaces(c); len(places) > 0 && (sameFile || f.Model == nil) {
		skipped, err := f.ReadOptimizer(places[0].Variables, values)
		if err != nil {
			return fmt.Errorf("optimizer: %w", err)
		}
		if skipped != nil {
			cmp.Or(logger, slog.Default()).Warn("the optimizer starts afresh, since the state in the file does not fit it", "cause", skipped)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return values.Assign()
}
