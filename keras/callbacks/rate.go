package callbacks

import (
	"cmp"
	"context"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

const rateLog = "learning_rate"

// ReduceLROnPlateau lowers the learning rate when a log has stopped improving.
// It adds the log "learning_rate".
type ReduceLROnPlateau struct {
	_ compat.Growable

	// Monitor names the log. It is "val_loss" by default.
	Monitor string
	// Direction is by default that of the metric, and Lower for a loss.
	Direction metrics.Direction
	// MinDelta is the change that an improvement must exceed. It is 0.0001 by default.
	MinDelta *float64
	// Factor multiplies the rate. It is 0.1 by default.
	Factor float64
	// Patience is how many epochs without improvement lower the rate. It is 10 by default.
	Patience int
	// Cooldown is how many epochs then pass before the count starts again.
	Cooldown int
	// MinRate is as low as the rate goes.
	MinRate float64
}

// Start implements [Callback].
func (c ReduceLROnPlateau) Start(_ context.Context, run *Run) (Hooks, error) {
	c.Factor, c.Patience = cmp.Or(c.Factor, 0.1), cmp.Or(c.Patience, 10)
	if !(c.Factor > 0 && c.Factor < 1) || c.Patience < 0 {
		return Hooks{}, invalid("Factor must lie between 0 and 1 and Patience must not be negative, got %v and %d", c.Factor, c.Patience)
	}
	if err := checkSettable(run.Optimizer); err != nil {
		return Hooks{}, err
	}
	w, err := newMonitor(run, c.Monitor, c.Direction, *cmp.Or(c.MinDelta, new(1e-4)))
	if err != nil {
		return Hooks{}, err
	}
	return Hooks{EpochEnd: func(ctx context.Context, run *Run) error {
		if err := logRate(ctx, run); err != nil {
			return err
		}
		value, ok, err := w.read(run)
		if !ok {
			return err
		}
		w.Cooldown = max(w.Cooldown-1, 0)
		if w.improves(value) || w.Cooldown > 0 {
			w.Waited = 0
			return nil
		}
		rate := run.Logs[rateLog]
		if w.Waited++; w.Waited < c.Patience || float32(rate) <= float32(c.MinRate) {
			return nil
		}
		w.Waited, w.Cooldown, rate = 0, c.Cooldown, max(rate*c.Factor, c.MinRate)
		run.log(ctx, "lowering the learning rate", rateLog, rate)
		return optimizers.SetLearningRate(run.Optimizer, rate)
	}}, nil
}

// checkSettable finds an optimizer that follows a schedule before training, and not epochs into it.
func checkSettable(optimizer optimizers.Optimizer) error {
	return changeRate(optimizer, func(rate float64) float64 { return rate })
}

func changeRate(optimizer optimizers.Optimizer, change func(float64) float64) error {
	rate, err := optimizers.LearningRate(optimizer)
	if err != nil {
		return err
	}
	return optimizers.SetLearningRate(optimizer, change(rate))
}

func logRate(_ context.Context, run *Run) (err error) {
	run.Logs[rateLog], err = optimizers.LearningRate(run.Optimizer)
	return err
}

// LearningRateScheduler sets the learning rate before each epoch. It adds the
// log "learning_rate".
type LearningRateScheduler struct {
	// Schedule takes the epoch, from 0, and the rate so far.
	Schedule func(epoch int, rate float64) float64
}

// Start implements [Callback].
func (c LearningRateScheduler) Start(context.Context, *Run) (Hooks, error) {
	if c.Schedule == nil {
		return Hooks{}, invalid("Schedule must be set")
	}
	begin := func(_ context.Context, run *Run) error {
		if run.Step > 0 { // resumed, with this epoch's rate
			return nil
		}
		return changeRate(run.Optimizer, func(rate float64) float64 { return c.Schedule(run.Epoch, rate) })
	}
	return Hooks{EpochBegin: begin, EpochEnd: logRate}, nil
}
