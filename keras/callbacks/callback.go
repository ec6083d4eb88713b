package callbacks

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// Callback takes part in training.
type Callback interface {
	// Start is called once per run, when the model, optimizer and metrics are
	// built. It returns what to call from then on.
	Start(ctx context.Context, run *Run) (Hooks, error)
}

// Model is what callbacks need of the model in training. In Fit it is the
// *keras.Model, so a type assertion reaches the rest.
type Model interface {
	// Variables lists the model's variables, trainable or not.
	Variables() []*tf.Variable
	// Save writes a .keras file.
	Save(ctx context.Context, path string) error
	// SaveWeights writes a .weights.h5 file.
	SaveWeights(ctx context.Context, path string) error
}

// Run is one call of Fit. Hooks see it between steps, on Fit's goroutine.
type Run struct {
	Model     Model
	Optimizer optimizers.Optimizer
	// Metrics holds the compiled metrics under their names in Logs.
	Metrics map[string]metrics.Metric
	// State lists every variable that a step may change, in a fixed order:
	// those of the model, its random generators, the optimizer and the metrics.
	State []*tf.Variable

	// Epochs is the epoch at which the run ends.
	Epochs int
	// Epoch counts from 0, and Step is how many of its steps are done. Training
	// starts where the Begin hooks leave them.
	Epoch, Step int
	// Seed and Epoch together decide the order of shuffled data.
	Seed int64
	// Logs holds "loss" and each metric, over the epoch so far. After an epoch
	// it also has those of validation, as "val_loss". Hooks may add to it.
	Logs map[string]float64

	// Validates says that the run has validation data, though not each epoch need use it.
	Validates bool

	// Logger takes the callbacks' messages. Nil drops them.
	Logger *slog.Logger
	// Follower is set in each worker of a cluster but the chief. It writes no files.
	Follower bool

	stopped bool
	// What the callbacks themselves remember, for backups.
	monitors []*monitorState
	copies   []*tf.Variable
}

// Stop ends training after the current step, without an error.
func (r *Run) Stop() { r.stopped = true }

// Stopped reports whether Stop was called.
func (r *Run) Stopped() bool { return r.stopped }

func (r *Run) log(ctx context.Context, message string, args ...any) {
	if r.Logger != nil {
		r.Logger.InfoContext(ctx, message, append(args, "epoch", r.Epoch)...)
	}
}

// Hook is called at one point of a run. An error ends the run.
type Hook func(ctx context.Context, run *Run) error

// Hooks says what to call when. Any of them may be nil. Hooks is itself a
// [Callback], which is the way to use plain funcs.
type Hooks struct {
	// Begin comes after every callback's Start.
	Begin Hook
	// EpochBegin is also called when a run resumes in the middle of an epoch.
	EpochBegin Hook
	// StepEnd comes after each step whose count is a multiple of Every. Fit is
	// fastest without it, since it can then take many steps at a time.
	StepEnd Hook
	// Every is 1 by default.
	Every int
	// EpochEnd comes after validation.
	EpochEnd Hook
	// End comes after the last epoch or after Stop, but not after an error or
	// a cancellation.
	End Hook
}

// Start returns h.
func (h Hooks) Start(context.Context, *Run) (Hooks, error) { return h, nil }

// List is several callbacks as one. Their hooks run in order, except that a
// backup is restored first and taken last.
type List []Callback

// Start starts each callback. Of the hooks that it returns, only StepEnd may be nil.
func (l List) Start(ctx context.Context, run *Run) (Hooks, error) {
	var others, backups []Hooks
	for i, callback := range l {
		if callback == nil {
			return Hooks{}, tf.Errorf(tf.InvalidArgument, "callback %d is nil", i)
		}
		hooks, err := callback.Start(ctx, run)
		if err != nil {
			return Hooks{}, fmt.Errorf("%T: %w", callback, err)
		}
		switch callback.(type) {
		case BackupAndRestore, *BackupAndRestore:
			backups = append(backups, hooks)
		default:
			others = append(others, hooks)
		}
	}
	all := slices.Concat(others, backups)
	merged := Hooks{
		Begin:      chain(slices.Concat(backups, others), func(h Hooks) Hook { return h.Begin }),
		EpochBegin: chain(all, func(h Hooks) Hook { return h.EpochBegin }),
		EpochEnd:   chain(all, func(h Hooks) Hook { return h.EpochEnd }),
		End:        chain(all, func(h Hooks) Hook { return h.End }),
	}
	for _, h := range all {
		if h.StepEnd != nil {
			merged.Every = gcd(merged.Every, max(h.Every, 1))
		}
	}
	if merged.Every > 0 {
		merged.StepEnd = chain(all, func(h Hooks) Hook {
			if run.Step%max(h.Every, 1) != 0 {
				return nil
			}
			return h.StepEnd
		})
	}
	return merged, nil
}

func chain(all []Hooks, pick func(Hooks) Hook) Hook {
	return func(ctx context.Context, run *Run) error {
		for _, hooks := range all {
			if hook := pick(hooks); hook != nil {
				if err := hook(ctx, run); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
