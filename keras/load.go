package keras

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// LoadOptions are the settings of [LoadWith].
type LoadOptions struct {
	_ compat.Growable

	// Weights names the file of weights for a JSON architecture: any that
	// [Model.LoadWeights] reads. For a whole model, it replaces the model's own.
	Weights string

	// NoCompile leaves out the compile settings and the optimizer's state, which prediction does not need.
	NoCompile bool
	// Loss replaces that of every output, and Optimizer the file's optimizer and its state.
	// What they replace is not read, so it may be a class that only Python has.
	// With a Loss, the model is compiled even if the file was not.
	Loss      losses.Loss
	Optimizer optimizers.Optimizer

	// Logger is told of a metric that is left out because only Python has it, if the optimizer
	// starts afresh because the file's state is that of other weights, and later if the
	// model cannot use the XLA that its file prefers. The default is slog.Default.
	Logger *slog.Logger
}

// Load reads a model of Keras 2 or 3: a .keras file or its unzipped folder, or a legacy .h5
// file. The model is compiled if the file was, and training goes on where it stopped.
//
// No code from the file runs. Classes of your own must first be given to the
// Register function of their package.
func Load(ctx context.Context, path string) (*Model, error) {
	return LoadWith(ctx, path, LoadOptions{})
}

// LoadWith is like Load, with options.
func LoadWith(ctx context.Context, path string, options LoadOptions) (*Model, error) {
	f, err := modelfile.Open(path)
	if err != nil {
		if _, absent := os.Stat(filepath.Join(path, "saved_model.pb")); absent == nil {
			err = fmt.Errorf("%w; it is a SavedModel, which saving.Load opens and layers.Signature builds on", err)
		}
		return nil, err
	}
	defer f.Close()
	if options.Weights != "" {
		if f.Model == nil {
			return nil, fmt.Errorf("%s: it holds no model for the weights in %s", path, options.Weights)
		}
		weights, err := modelfile.Open(options.Weights)
		if err != nil {
			return nil, err
		}
		defer weights.Close()
		weights.Describe(f)
		f, path = weights, path+" with "+options.Weights
	}
	m, err := load(ctx, f, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func load(ctx context.Context, f *modelfile.File, options LoadOptions) (*Model, error) {
	layer, c, err := f.Build(modelfile.Options{
		NoCompile: options.NoCompile, Loss: options.Loss, Optimizer: options.Optimizer, Logger: cmp.Or(options.Logger, slog.Default()),
		NewModel: func(g *graph.Graph) (layers.Layer, error) { return newModel(g) },
	})
	if err != nil {
		return nil, err
	}
	m := layer.(*Model)
	m.logger = options.Logger
	m.attachments.Store(new(f.Attachments))
	if c != nil {
		outputs := xslices.Map(c.Outputs, func(o modelfile.Output) OutputOptions { return OutputOptions(o) })
		if err = m.Compile(CompileOptions{Optimizer: c.Optimizer, Outputs: outputs, Eager: c.Eager, XLA: c.XLA, XLAFallback: c.XLA}); err != nil {
			err = modelfile.BlameCompile(err)
		}
	}
	if err == nil {
		if c = m.compiledForFile(); options.Optimizer != nil {
			c = nil
		}
		err = f.Restore(ctx, m, c, true, options.Logger)
	}
	if err != nil {
		_ = m.Close()
		return nil, err
	}
	return m, nil
}

// LoadWeights reads the weights of a model with the same layers from a
// .weights.h5, sharded .weights.json, .keras or legacy .h5 file. Layers are matched by class and order,
// not by name. A compiled model also takes the optimizer's state from a .weights.h5 file,
// where that fits. If a weight does not fit, or ctx ends, none is assigned.
func (m *Model) LoadWeights(ctx context.Context, path string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	f, err := modelfile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Restore(ctx, m, m.compiledForFile(), false, nil); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
