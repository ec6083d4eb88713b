package callbacks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/metrics"
)

// ModelCheckpoint saves the model after each epoch. A model that cannot be saved,
// or a path that cannot be written, fails Fit before its first step.
type ModelCheckpoint struct {
	_ compat.Growable

	// Path ends in .keras for the whole model, or in .weights.h5 for its weights.
	// It may name the epoch, from 1, and logs, as in Keras:
	// "run/{epoch:02d}-{val_loss:.3f}.keras".
	Path string
	// BestOnly saves only when the log that Monitor names is the best so far.
	BestOnly bool
	// Monitor is "val_loss" by default.
	Monitor string
	// Direction is by default that of the metric, and Lower for a loss.
	Direction metrics.Direction
	// Threshold, if set, is what the first value saved must beat.
	Threshold *float64
	// Every, if set, saves after every so many steps of an epoch instead. Path
	// may then name the {batch}.
	Every int
}

// Start implements [Callback].
func (c ModelCheckpoint) Start(_ context.Context, run *Run) (Hooks, error) {
	write := run.Model.Save
	if strings.HasSuffix(c.Path, ".weights.h5") {
		write = run.Model.SaveWeights
	} else if !strings.HasSuffix(c.Path, ".keras") {
		return Hooks{}, invalid("Path must end in .keras or .weights.h5, got %q", c.Path)
	}
	if err := c.check(run); err != nil {
		return Hooks{}, err
	}
	var w *monitor
	if c.BestOnly {
		var err error
		if w, err = newMonitor(run, c.Monitor, c.Direction, 0); err != nil {
			return Hooks{}, err
		}
		if c.Every > 0 && strings.HasPrefix(w.name, "val_") {
			return Hooks{}, invalid("there is no %q between steps; unset Every, or monitor a log of training", w.name)
		}
		if c.Threshold != nil && finite(*c.Threshold) {
			w.Best = c.Threshold
		}
	}
	save := func(ctx context.Context, run *Run) error {
		if w != nil {
			if value, ok, err := w.read(run); !ok || !w.improves(value) {
				return err
			}
		}
		path, err := fillPath(c.Path, run.Epoch, run.Step, run.Logs)
		if err != nil || run.Follower {
			return err
		}
		run.log(ctx, "saving the model", "path", path)
		return write(ctx, path)
	}
	if c.Every > 0 {
		return Hooks{StepEnd: save, Every: c.Every}, nil
	}
	return Hooks{EpochEnd: save}, nil
}

// check finds what would fail the first save. Hooks may yet add logs, so it knows few names to be wrong.
func (c ModelCheckpoint) check(run *Run) error {
	logs := map[string]float64{}
	for _, field := range placeholder.FindAllStringSubmatch(c.Path, -1) {
		plain, validation := strings.CutPrefix(field[1], "val_")
		if validation && (plain == "loss" || run.Metrics[plain] != nil) && (!run.Validates || c.Every > 0) {
			return invalid("the path names %s, which needs validation data and an Every of 0", field[0])
		}
		if field[1] != "epoch" {
			logs[field[1]] = 0
		}
	}
	path, err := fillPath(c.Path, run.Epoch, run.Step, logs)
	if model, ok := run.Model.(interface{ CheckSave(path string) error }); ok && err == nil && !run.Follower {
		return model.CheckSave(path)
	}
	return err
}

var (
	placeholder = regexp.MustCompile(`\{([^{}:]*):?([^{}]*)\}`)
	numberSpec  = regexp.MustCompile(`^\d{0,2}(d|(\.\d{1,2})?[efg])$`)
)

func fillPath(template string, epoch, step int, logs map[string]float64) (path string, err error) {
	values := map[string]float64{"epoch": float64(epoch + 1), "batch": float64(step)}
	maps.Copy(values, logs)
	path = placeholder.ReplaceAllStringFunc(template, func(field string) string {
		parts := placeholder.FindStringSubmatch(field)
		value, ok := values[parts[1]]
		switch spec := parts[2]; {
		case !ok:
			err = cmp.Or(err, invalid("the path names %s, which is not among %q", field, slices.Sorted(maps.Keys(values))))
		case spec == "":
			return strconv.FormatFloat(value, 'f', -1, 64)
		case !numberSpec.MatchString(spec):
			err = cmp.Or(err, invalid("the path has %s; a format looks like 02d or .3f", field))
		case strings.HasSuffix(spec, "d"):
			return fmt.Sprintf("%"+spec, int(value))
		default:
			return fmt.Sprintf("%"+spec, value)
		}
		return field
	})
	return path, err
}
