package callbacks

import (
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
)

// EarlyStopping ends training when a log has stopped improving.
type EarlyStopping struct {
	_ compat.Growable

	// Monitor names the log. It is "val_loss" by default.
	Monitor string
	// Direction is by default that of the metric, and Lower for a loss.
	Direction metrics.Direction
	// MinDelta is the change that an improvement must exceed.
	MinDelta float64
	// Patience is how many epochs in a row without improvement end training.
	Patience int
	// Baseline, if set, must be beaten before an improvement renews the patience.
	Baseline *float64
	// RestoreBestWeights ends the run with the weights of its best epoch.
	RestoreBestWeights bool
	// StartFromEpoch is the first epoch that counts.
	StartFromEpoch int
}

// Start implements [Callback].
func (c EarlyStopping) Start(_ context.Context, run *Run) (Hooks, error) {
	if c.Patience < 0 {
		return Hooks{}, invalid("Patience must not be negative, got %d", c.Patience)
	}
	w, err := newMonitor(run, c.Monitor, c.Direction, c.MinDelta)
	if err != nil {
		return Hooks{}, err
	}
	var weights, best []*tf.Variable
	if c.RestoreBestWeights {
		weights = run.Model.Variables()
		if best, err = duplicate(weights); err != nil {
			return Hooks{}, err
		}
		run.copies = append(run.copies, best...)
	}
	epochEnd := func(ctx context.Context, run *Run) error {
		value, ok, err := w.read(run)
		if !ok || run.Epoch < c.StartFromEpoch {
			return err
		}
		w.Waited++
		better := w.improves(value)
		switch {
		case better && w.beats(value, c.Baseline):
			w.Waited = 0
		case !better && w.Waited >= c.Patience && run.Epoch > 0:
			run.log(ctx, "stopping early", w.name, value)
			run.Stop()
		}
		if better || !w.Copied {
			w.Copied = true
			return copyValues(best, weights)
		}
		return nil
	}
	end := func(context.Context, *Run) (err error) {
		if w.Copied {
			err = copyValues(weights, best)
		}
		for _, v := range best {
			err = errors.Join(err, v.Close())
		}
		return err
	}
	return Hooks{EpochEnd: epochEnd, End: end}, nil
}

func duplicate(variables []*tf.Variable) ([]*tf.Variable, error) {
	copies := make([]*tf.Variable, len(variables))
	for i, v := range variables {
		value := v.Read(nil)
		var err error
		copies[i], err = tf.NewVariable(value, tf.VariableOptions{Name: "best/" + v.Name(), Frozen: true})
		value.Close()
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func copyValues(to, from []*tf.Variable) error {
	values := stepwise.Read(from)
	defer tensorlist.CloseAll(values)
	return stepwise.Assign(to, values)
}

// TerminateOnNaN ends training when the loss is NaN or infinite.
type TerminateOnNaN struct {
	_ compat.Growable

	// Every is how many steps lie between checks. It is 1 by default.
	Every int
	// Fail makes Fit return an error, where by default it just stops.
	Fail bool
}

// Start implements [Callback].
func (c TerminateOnNaN) Start(context.Context, *Run) (Hooks, error) {
	check := func(ctx context.Context, run *Run) error {
		switch loss := run.Logs["loss"]; {
		case finite(loss) || run.Stopped():
		case c.Fail:
			return tf.Errorf(tf.Aborted, "the loss is %v after step %d of epoch %d", loss, run.Step, run.Epoch)
		default:
			run.log(ctx, "stopping, since the loss is not finite", "step", run.Step)
			run.Stop()
		}
		return nil
	}
	return Hooks{StepEnd: check, Every: c.Every, EpochEnd: check}, nil
}
