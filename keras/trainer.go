package keras

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A trainer is the loop of one call of Fit.
type trainer struct {
	model      *Model
	compiled   *compiled
	options    FitOptions
	batches    feed.Iterator
	validation *feed.Adapter
	replicas   *replicaGroup // nil for one replica alone

	run      *callbacks.Run
	hooks    callbacks.Hooks
	progress *progress
	history  History
	stepTime time.Duration // the mean in the last call
	warned   bool          // of a number that is not finite
}

func (t *trainer) fit(ctx context.Context) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	defer t.progress.clear()
	// Without StepsPerEpoch, each epoch opens its own pass.
	if steps := t.options.StepsPerEpoch; steps > 0 && t.run.Epoch < t.run.Epochs {
		if err := t.seek(ctx, t.options.InitialEpoch, (t.run.Epoch-t.options.InitialEpoch)*steps+t.run.Step); err != nil {
			return err
		}
	}
	for t.run.Epoch < t.run.Epochs && !t.run.Stopped() {
		if err := t.epoch(ctx); err != nil {
			return err
		}
		if t.run.Stopped() {
			break
		}
		t.run.Epoch, t.run.Step = t.run.Epoch+1, 0
	}
	if err := t.finalize(); err != nil {
		return err
	}
	if err := t.checkWeights(ctx); err != nil {
		return err
	}
	return t.hooks.End(ctx, t.run)
}

// begin builds what depends on the data, and starts the callbacks, which may move the run's start.
func (t *trainer) begin(ctx context.Context) error {
	m, c := t.model, t.compiled
	seed, err := m.shuffleSeed()
	if err != nil {
		return err
	}
	if err := t.batches.Open(ctx, seed, t.options.InitialEpoch); err != nil {
		return err
	}
	if err := c.train.prepare(t.batches.First()); err != nil {
		return err
	}
	t.run = &callbacks.Run{
		Model: m, Optimizer: c.options.Optimizer, Metrics: maps.Clone(c.train.metrics.all),
		State:  slices.Concat(c.state(m), c.train.metrics.variables()),
		Epochs: t.options.Epochs, Epoch: t.options.InitialEpoch, Seed: seed,
		Logs: map[string]float64{}, Logger: t.options.Logger, Validates: t.validation != nil,
	}
	t.progress = newProgress(t.options.Progress, cmp.Or(t.options.StepsPerEpoch, t.batches.Adapter.Steps()))
	if t.run.Follower = t.replicas != nil && t.replicas.group.Replicas()[0].Index > 0; t.run.Follower {
		t.progress = newProgress(io.Discard, 0)
	}
	if t.hooks, err = callbacks.List(t.options.Callbacks).Start(ctx, t.run); err != nil {
		return err
	}
	if err := t.hooks.Begin(ctx, t.run); err != nil || t.replicas == nil {
		return err
	}
	return t.replicas.requireEqual(ctx, "would start at different steps: they must share the folder of their backup", t.run.Epoch, t.run.Step, t.run.Seed)
}

func (m *Model) shuffleSeed() (int64, error) {
	state := m.shuffling.State().Read(nil)
	defer state.Close()
	bytes, err := state.Bytes()
	hash := fnv.New64a()
	_, _ = hash.Write(bytes)
	return int64(hash.Sum64() >> 1), err
}

// seek opens a pass and skips batches that an earlier run has trained on.
func (t *trainer) seek(ctx context.Context, pass, skip int) error {
	if err := t.batches.Open(ctx, t.run.Seed, pass); err != nil {
		return err
	}
	for range skip {
		if _, ok, err := t.batches.Next(ctx, t.options.StepsPerEpoch > 0); !ok {
			return err
		}
	}
	return nil
}

func (t *trainer) epoch(ctx context.Context) (err error) {
	run, train := t.run, t.compiled.train
	if t.options.StepsPerEpoch == 0 {
		if err := t.seek(ctx, run.Epoch, run.Step); err != nil {
			return err
		}
	}
	if run.Step == 0 {
		if err := train.resetMetrics(); err != nil {
			return err
		}
	}
	t.progress.begin()
	if err := t.hooks.EpochBegin(ctx, run); err != nil {
		return err
	}
	t.replicas.refresh()
	if err := t.steps(ctx); err != nil {
		return err
	}
	if run.Logs, err = train.logs(); err != nil {
		return err
	}
	if t.validation != nil && (run.Epoch+1)%max(t.options.ValidationEvery, 1) == 0 {
		logs, err := t.model.evaluate(ctx, t.compiled, t.validation, t.options.ValidationSteps, t.replicas)
		if err != nil {
			return fmt.Errorf("validation: %w", err)
		}
		for name, value := range logs {
			run.Logs["val_"+name] = value
		}
	}
	t.progress.end(run)
	t.checkLosses(ctx)
	err = t.hooks.EpochEnd(ctx, run)
	t.history.Epochs = append(t.history.Epochs, run.Epoch)
	t.history.Logs = append(t.history.Logs, maps.Clone(run.Logs))
	return err
}

// steps trains to the end of the epoch. It reads the logs only when a hook or the progress bar wants them.
func (t *trainer) steps(ctx context.Context) error {
	run, train, limit := t.run, t.compiled.train, t.options.StepsPerEpoch
	// A step that is cut short would leave some weights updated and others not.
	s := tf.NewScope(context.WithoutCancel(ctx))
	for !run.Stopped() && (limit == 0 || run.Step < limit) {
		b, ok, err := t.batches.Next(ctx, limit > 0)
		if !ok {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		t.batches.Extend(&b, t.stepsPerExecution())
		began := time.Now()
		if err := train.run(s, b, t.replicas); err != nil {
			return err
		}
		t.stepTime = time.Since(began) / time.Duration(b.Steps)
		run.Step += b.Steps

		hooked, due := t.hooks.StepEnd != nil && run.Step%t.hooks.Every == 0, t.progress.due()
		if hooked || due {
			if run.Logs, err = train.logs(); err != nil {
				return err
			}
		}
		if due {
			t.progress.draw(run)
		}
		if hooked {
			if err := t.hooks.StepEnd(ctx, run); err != nil {
				return err
			}
		}
	}
	return nil
}

// executionTime is how long a call of several steps may keep Predict, an export or the context's end waiting.
const executionTime = 5 * time.Millisecond

// stepsPerExecution returns how many steps to take before the loop looks at anything again.
func (t *trainer) stepsPerExecution() int {
	// A call that is taken again without XLA must not have completed any step.
	if t.stepTime == 0 || t.compiled.options.Eager || t.compiled.xla.Tentative() {
		return 1
	}
	steps := max(1, int(executionTime/t.stepTime))
	if limit := t.options.StepsPerEpoch; limit > 0 {
		steps = min(steps, limit-t.run.Step)
	}
	if every := t.hooks.Every; t.hooks.StepEnd != nil {
		steps = min(steps, every-t.run.Step%every)
	}
	return steps
}

// finalize lets the optimizer put its averaged weights in place.
func (t *trainer) finalize() error {
	optimizer := t.compiled.options.Optimizer
	if optimizer == nil || len(t.history.Epochs) == 0 {
		return nil
	}
	return t.compiled.train.exclusively(func() error {
		_, err := tracecache.Eagerly(t.compiled.train.model.place(nil), func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
			return nil, optimizers.Finalize(s, optimizer)
		}, nil)
		return err
	})
}
