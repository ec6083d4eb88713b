package modelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/lambda"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// TakeSnapshot reads a model for an archive if whole is set, and else for a file of
// weights. C is nil for a model that is not compiled.
func TakeSnapshot(m layers.Layer, c *Compiled, whole bool) (_ *Snapshot, err error) {
	l := newLayout(m, whole)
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
	if err := saveAssets(keepers, snapshot.Assets); err != nil {
		return nil, err
	}
	return snapshot, nil
}

func saveAssets(keepers map[string]layers.AssetKeeper, assets map[string][]byte) error {
	for path, keeper := range keepers {
		files, err := keeper.SaveAssets()
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for name, data := range files {
			assets[path+"/"+name] = data
		}
	}
	return nil
}

// Options are those of keras.LoadOptions that say how a model is made.
type Options struct {
	SavedModels map[string]string
	Lambdas     map[string]lambda.Func
	NoCompile   bool
	Loss        losses.Loss
	Optimizer   optimizers.Optimizer
	Logger      *slog.Logger // not nil

	// NewModel makes a model of a graph of layers.
	NewModel func(*graph.Graph) (layers.Layer, error)
}

// Build makes the file's model, whose weights have their initial values, and returns its compile settings if there are any.
func (f *File) Build(ctx context.Context, options Options) (layers.Layer, *Compiled, error) {
	switch {
	case f.Model == nil:
		return nil, nil, fmt.Errorf("it holds weights but no model: %w", advice.New(
			"give it as LoadOptions.Weights beside a JSON architecture, or build the model and give the file to LoadWeights",
			"name the JSON architecture as the model, and this file with --weights"))
	case !f.hasWeights():
		return nil, nil, fmt.Errorf("it holds an architecture but no weights: name their file %w", advice.New("in LoadOptions.Weights", "with --weights"))
	}
	m, settings, err := f.decode(ctx, options)
	if err != nil || options.NoCompile || len(settings) == 0 && options.Loss == nil {
		return m, nil, err
	}
	if options.Loss != nil && options.Optimizer != nil {
		settings = config.Dict{"jit_compile": settings["jit_compile"] == true} // The rest may be unreadable.
	}
	c, err := decodeCompile(graph.Of(m), settings, options)
	if err != nil {
		_ = m.Close()
		return nil, nil, err
	}
	// Under mixed precision, Keras records the optimizer without the loss scaling that it put around it.
	if _, scales := c.Optimizer.(*optimizers.LossScaleOptimizer); f.Has(InnerOptimizerPath) && !scales && c.Optimizer != nil {
		c.Optimizer = &optimizers.LossScaleOptimizer{Inner: c.Optimizer}
	}
	return m, &c, nil
}

func (f *File) decode(ctx context.Context, options Options) (m layers.Layer, compile config.Dict, err error) {
	if f.saved != nil {
		entry, err := Upgrade(config.Dict{"class_name": "", "config": config.Dict{}, "compile_config": f.Model["compile_config"]}, f.Version)
		if err == nil {
			m, err = f.decodeSavedModel(ctx, options)
		}
		return m, config.Object(entry, "compile_config"), err
	}
	entry, err := Upgrade(f.Model, f.Version)
	if err == nil {
		m, err = f.decodeModel(ctx, entry, nil, options)
	}
	return m, config.Object(entry, "compile_config"), err
}

func (f *File) hasWeights() bool { return f.legacy || f.groups != nil || f.saved != nil }

// Restore assigns the file's values, or none of them. C is nil to leave the optimizer as it is.
// If the model came from the same file, its names are the file's.
func (f *File) Restore(ctx context.Context, m layers.Layer, c *Compiled, sameFile bool, logger *slog.Logger) (err error) {
	if !f.hasWeights() {
		return errors.New("it holds an architecture but no weights")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l, values := newLayout(m, !sameFile && f.holdsParts()), Values{}
	l.gapless = f.gapless
	defer values.Close()
	switch {
	case f.saved != nil && !sameFile:
		return errSavedModelWeights
	case f.saved != nil:
		defer f.saved.freeCopied()
		err = f.saved.readWeights(values)
	case f.IsLegacy():
		err = f.ReadLegacy(l.legacyPlaces(), sameFile && !f.described, values)
	default:
		places, _ := l.places()
		err = f.Read(places, values)
	}
	if err != nil {
		return err
	}
	if places := l.optimizerPlaces(c); len(places) > 0 && (sameFile || f.Model == nil) {
		if parseVersion(f.Version).major == 2 {
			places = places[len(places)-1:] // Loss scaling shows only the state of the optimizer that it wraps.
		}
		skipped, err := f.ReadOptimizer(places[0].Variables, values)
		if err != nil {
			return fmt.Errorf("optimizer: %w", err)
		}
		if skipped != nil {
			cmp.Or(logger, slog.Default()).Warn("the optimizer starts afresh, since the state in the file does not fit it", "cause", skipped)
		}
	}
	if f.theano {
		err = values.flipKernels(l.theanoKernels(m))
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return values.Assign()
}
