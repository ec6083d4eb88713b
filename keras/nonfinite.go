package keras

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
)

const nonFiniteCure = "look for NaN or infinite values in the data, lower the learning rate, or set the optimizer's ClipNorm; " +
	"then start from fresh or saved weights. The callback TerminateOnNaN stops such a run"

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// checkLosses warns of a loss that is not finite, among the logs that the epoch has read anyway.
func (t *trainer) checkLosses(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(t.run.Logs)) {
		if value := t.run.Logs[name]; !isFinite(value) && (name == "loss" || strings.HasSuffix(name, "_loss")) {
			t.warnOnce(ctx, "the loss is not finite", t.run.Epoch, "log", name, "value", value)
		}
	}
}

// checkWeights warns of a weight that is not finite when training ends. The loss need
// not show one: the last update follows it, and a ReLU can turn NaN into 0.
func (t *trainer) checkWeights(ctx context.Context) error {
	if t.warned || len(t.history.Epochs) == 0 {
		return nil
	}
	for _, v := range t.compiled.trainable {
		_, err := tracecache.Eagerly(t.compiled.train.model.place(nil), func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
			finite, err := tf.Value[bool](v.Read(s).IsFinite().All())
			if err == nil && !finite {
				t.warnOnce(ctx, "training ended with a weight that is not finite", slices.Max(t.history.Epochs), "weight", v.Name())
			}
			return nil, err
		}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// warnOnce counts epochs from 1, as the progress display does.
func (t *trainer) warnOnce(ctx context.Context, message string, epoch int, args ...any) {
	if !t.warned && !t.run.Follower {
		cmp.Or(t.options.Logger, slog.Default()).WarnContext(ctx, message, append(args, "epoch", epoch+1, "cure", nonFiniteCure)...)
	}
	t.warned = true
}
