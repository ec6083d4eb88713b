package keras

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// LoadOptions are the settings of [LoadWith].
type LoadOptions struct {
	// Weights names the file of weights for a JSON architecture: any that
	// [Model.LoadWeights] reads. For a whole model, it replaces the model's own.
	Weights string
	// SavedModels has the folder of the SavedModel that each TFSMLayer or hub.KerasLayer runs. A key
	// is the layer's name, or the path or address that the file has for it, or "" for all others.
	// What the file has is never opened by itself, since a SavedModel is a program.
	SavedModels map[string]string

	// Lambdas has Go functions for Lambda layers, by the layer's name. A layer needs
	// one if its Python code is more than an expression of known functions.
	Lambdas map[string]LambdaFunc

	// NoCompile leaves out the compile settings and the optimizer's state, which prediction does not need.
	NoCompile bool
	// Loss replaces that of every output, and Optimizer the file's optimizer and its state.
	// What they replace is not read, so it may be a class that only Python has.
	// With a Loss, the model is compiled even if the file was not. With both, none
	// of the file's compile settings is read.
	Loss      losses.Loss
	Optimizer optimizers.Optimizer

	// Logger is told of a metric that is left out because only Python has it, if the optimizer
	// starts afresh because the file's state is that of other weights, and later if the
	// model cannot use the XLA that its file prefers. The default is slog.Default.
	Logger *slog.Logger
}

// Load reads a model of Keras 2 or 3: a .keras file or its unzipped folder, a legacy .h5
// file, or a SavedModel that Keras 2 wrote. The model is compiled if the file was, and
// training goes on where it stopped.
//
// No Python code from the file runs. Classes of your own must first be given to the
// Register function of their package. In a SavedModel they need not be: there a layer
// that cannot be made from its config runs the functions that Python traced, and the
// model can then be exported but not saved. Load only SavedModels that you trust.
func Load(ctx context.Context, path string) (*Model, error) {
	return LoadWith(ctx, path, LoadOptions{})
}

// LoadWith is like Load, with options.
func LoadWith(ctx context.Context, path string, options LoadOptions) (*Model, error) {
	f, err := modelfile.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if options.Weights != "" {
		weights, err := modelfile.Open(ctx, options.Weights)
		if err != nil {
			return nil, err
		}
		defer weights.Close()
		path += " with " + options.Weights
		if err := weights.Describe(f); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		f = weights
	}
	m, err := load(ctx, f, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func load(ctx context.Context, f *modelfile.File, options LoadOptions) (*Model, error) {
	if f.IsFeatureSpace() {
		return loadFeatureSpaceModel(ctx, f)
	}
	layer, c, err := f.Build(ctx, modelfile.Options{
		SavedModels: options.SavedModels, Lambdas: options.lambdas(),
		NoCompile: options.NoCompile, Loss: options.Loss, Optimizer: options.Optimizer, Logger: cmp.Or(options.Logger, slog.Default()),
		NewModel: func(g *graph.Graph) (layers.Layer, error) { return newModel(g) },
	})
	if err != nil {
		return nil, err
	}
	m := layer.(*Model)
	m.logger = options.Logger
	m.attachments.Store(new(f.Attachments))
	if err = options.checkLambdas(m); err == nil && c != nil {
		outputs := xslices.Map(c.Outputs, func(o modelfile.Output) OutputOptions { return OutputOptions(o) })
		if err = m.Compile(CompileOptions{Optimizer: c.Optimizer, Outputs: outputs, Eager: c.Eager, XLA: c.XLA, XLAFallback: c.XLA}); err != nil && (options.Loss == nil || options.Optimizer == nil) {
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
	f, err := modelfile.Open(ctx, path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Restore(ctx, m, m.compiledForFile(), false, nil); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
