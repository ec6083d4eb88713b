package keras

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// LoadOptions are the settings of [LoadWith].
type LoadOptions struct {
	_ compat.Growable

	// NoCompile leaves out the compile settings and the optimizer's state, which prediction does not need.
	NoCompile bool
	// Logger is told if the optimizer starts afresh because the file's state is
	// that of other weights. The default is slog.Default.
	Logger *slog.Logger
}

// Load reads a .keras file, or a legacy .h5 file, of Keras 2 or 3. The model is
// compiled if the file was, and training goes on where it stopped.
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
	m, err := load(ctx, f, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func load(ctx context.Context, f *modelfile.File, options LoadOptions) (*Model, error) {
	if f.Model == nil {
		return nil, errors.New("it holds weights but no model: build the model, and give the file to LoadWeights")
	}
	entry, err := modelfile.Upgrade(f.Model, f.Version)
	if err != nil {
		return nil, err
	}
	m, err := decodeModel(entry, f.Size, f.Assets)
	if err != nil {
		return nil, err
	}
	if settings := config.Object(entry, "compile_config"); len(settings) > 0 && !options.NoCompile {
		if err = m.compileFrom(settings, f.Has(modelfile.InnerOptimizerPath)); err != nil {
			err = fmt.Errorf("compile settings: %w; LoadOptions.NoCompile leaves them out", err)
		}
	}
	if err == nil {
		err = m.restore(ctx, f, true, options.Logger)
	}
	if err != nil {
		_ = m.Close()
		return nil, err
	}
	return m, nil
}

// compileFrom compiles as a file says. Under mixed precision, Keras records the
// optimizer without the loss scaling that it put around it.
func (m *Model) compileFrom(settings config.Dict, scaled bool) error {
	options, err := m.decodeCompile(settings)
	if err != nil {
		return err
	}
	if _, scales := options.Optimizer.(*optimizers.LossScaleOptimizer); scaled && !scales && options.Optimizer != nil {
		options.Optimizer = &optimizers.LossScaleOptimizer{Inner: options.Optimizer}
	}
	return m.Compile(options)
}

// LoadWeights reads the weights of a model with the same layers from a
// .weights.h5, .keras or legacy .h5 file. Layers are matched by class and order,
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
	if err := m.restore(ctx, f, false, nil); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// restore reads the file's values. If the model came from the same file, its names are the file's.
func (m *Model) restore(ctx context.Context, f *modelfile.File, sameFile bool, logger *slog.Logger) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	l, values := newLayout(m), modelfile.Values{}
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
	if places := l.optimizerPlaces(m.compiled.Load()); len(places) > 0 && (sameFile || f.Model == nil) {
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
