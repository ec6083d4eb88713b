package keras

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/jit"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// FitOptions are the settings of one call of Fit.
type FitOptions struct {
	// Epochs is the number of the epoch before which training ends, 1 by default.
	// InitialEpoch is that of the first, counting from 0.
	Epochs, InitialEpoch int

	// BatchSize is 32 by default, or the one that the model's input fixes. Other
	// data than whole arrays and structs is batched only if it is set.
	BatchSize int
	// NoShuffle keeps the rows of whole arrays in order. Fit never shuffles other data.
	NoShuffle bool
	// StepsPerEpoch, if set, is the length of an epoch. The data then runs on from
	// one epoch to the next and starts again at its end, and may have no end.
	StepsPerEpoch int
	// ClassWeights weights each training sample by its class. A class that it lacks has weight 1.
	ClassWeights map[int]float64

	// Validation is evaluated after each epoch, and logged as "val_loss" and so on.
	Validation *data.Dataset
	// ValidationSplit instead holds out this share of whole arrays, from their end, before shuffling.
	ValidationSplit float64
	// ValidationBatchSize is by default BatchSize for whole arrays and structs.
	ValidationBatchSize int
	// ValidationSteps, if set, limits each validation to so many batches.
	ValidationSteps int
	// ValidationEvery, if set, validates only after every so many epochs.
	ValidationEvery int

	Callbacks []callbacks.Callback

	// Distribute shares each batch among several devices. The workers that TF_CONFIG
	// describes share it without any setting. Each needs all of the data, and
	// BatchSize is that of all together.
	Distribute distribute.Options

	// Progress gets a progress bar if it is a terminal, and otherwise a line for
	// each epoch. The default is os.Stderr; io.Discard turns it off.
	Progress io.Writer
	// Logger gets the messages of callbacks, and a warning if a loss or a weight
	// is not finite or XLA is given up. Without it, the warnings alone go to slog.Default.
	Logger *slog.Logger
}

// History holds the logs of each epoch that Fit completed.
type History struct {
	Epochs []int                // their numbers, from 0
	Logs   []map[string]float64 // such as "loss", "accuracy" and "val_loss"
}

// Series returns the values of one log, from the epochs that have it.
func (h History) Series(name string) (values []float64) {
	for _, logs := range h.Logs {
		if value, ok := logs[name]; ok {
			values = append(values, value)
		}
	}
	return values
}

// Fit trains the model. An element of the data is the model's inputs, then its
// targets, then optionally sample weights: one tensor, or one for each target.
// Whole arrays, from data.FromTensors, are the fastest: Fit shuffles them and
// makes the batches. The elements of any other dataset are batches, whose sizes
// and sequence lengths may vary.
//
// Data with names, as from data.FromNamed or data.FromStructs, is matched by the names that
// [Model.Specs] gives, and its other tensors are ignored. A sole target may instead be named
// "target", or be the only tensor that is left. The weights are "sample_weight", or for each
// output its name and "_sample_weight".
//
// When ctx ends, Fit finishes the current step, or a few milliseconds of light ones, and
// returns ctx's error. With any error it returns the history so far. Calls of Fit on one model take
// turns, so a callback cannot call it. A panic in a callback or in the data reaches Fit's caller.
func (m *Model) Fit(ctx context.Context, ds *data.Dataset, options FitOptions) (History, error) {
	if err := m.unmade(); err != nil {
		return History{}, err
	}
	c := m.compiled.Load()
	if c == nil {
		return History{}, errNotCompiled
	}
	if !slices.Equal(c.trainable, m.TrainableVariables()) {
		return History{}, tf.Errorf(tf.FailedPrecondition, "layers were frozen or unfrozen since Compile: call Compile again")
	}
	if err := options.check(); err != nil {
		return History{}, err
	}
	options.Epochs = cmp.Or(options.Epochs, 1)
	training, validation, err := m.fitFeeds(ds, c, options)
	if err != nil {
		return History{}, err
	}
	if len(options.ClassWeights) > 0 {
		if len(c.heads) != 1 {
			return History{}, invalid("ClassWeights needs a model with one target, got %d", len(c.heads))
		}
		free, err := training.WeighClasses(options.ClassWeights, len(m.graph.InputSpecs))
		if err != nil {
			return History{}, err
		}
		defer free()
	}

	if ctx, err = m.training.lock(ctx); err != nil {
		return History{}, err
	}
	defer m.training.unlock()
	t := &trainer{model: m, compiled: c, options: options, batches: feed.Iterator{Adapter: training}, validation: validation}
	defer t.batches.Close()
	err = t.fitDistributed(jit.WithLogger(ctx, options.Logger))
	return t.history, err
}

func (o FitOptions) check() error {
	for _, setting := range []struct {
		name  string
		value int
	}{
		{"Epochs", o.Epochs}, {"InitialEpoch", o.InitialEpoch}, {"StepsPerEpoch", o.StepsPerEpoch},
		{"ValidationBatchSize", o.ValidationBatchSize}, {"ValidationSteps", o.ValidationSteps}, {"ValidationEvery", o.ValidationEvery},
	} {
		if setting.value < 0 {
			return invalid("%s must not be negative, got %d", setting.name, setting.value)
		}
	}
	if o.InitialEpoch > max(o.Epochs, 1) {
		return invalid("InitialEpoch %d is past Epochs %d, which is where training ends", o.InitialEpoch, max(o.Epochs, 1))
	}
	if o.Validation != nil && o.ValidationSplit != 0 {
		return invalid("Validation and ValidationSplit cannot both be set")
	}
	return nil
}

func (m *Model) fitFeeds(ds *data.Dataset, c *compiled, o FitOptions) (training, validation *feed.Adapter, err error) {
	if training, err = m.newFeed(ds, c, o.BatchSize); err != nil {
		return nil, nil, err
	}
	training.Shuffle = !o.NoShuffle
	switch {
	case o.ValidationSplit != 0:
		validation, err = training.SplitOff(o.ValidationSplit, o.ValidationBatchSize)
	case o.Validation != nil:
		if feed.HasSamples(o.Validation) {
			o.ValidationBatchSize = cmp.Or(o.ValidationBatchSize, o.BatchSize)
		}
		validation, err = m.newFeed(o.Validation, c, o.ValidationBatchSize)
	}
	return training, validation, err
}

// newFeed cuts data into batches for the steps of a compiled model, or with nil for predictions.
func (m *Model) newFeed(ds *data.Dataset, c *compiled, batchSize int) (*feed.Adapter, error) {
	if ds.Names() != nil {
		roles := feed.Roles{Inputs: tensorlist.Names(m.graph.InputSpecs)}
		if c != nil {
			for _, h := range c.heads {
				roles.Targets = append(roles.Targets, m.graph.OutputSpecs[h.output].Name)
			}
			roles.Rest = len(c.heads) == 0
		}
		var err error
		if ds, err = roles.Arrange(ds); err != nil {
			return nil, err
		}
	}
	return feed.New(ds, batchSize, m.graph.InputSpecs[0])
}
