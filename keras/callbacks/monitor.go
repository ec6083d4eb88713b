package callbacks

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
)

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// monitorState is what a monitor remembers. Backups hold it.
type monitorState struct {
	Best     *float64 `json:"best"`
	Waited   int      `json:"waited"`
	Cooldown int      `json:"cooldown"`
	Copied   bool     `json:"copied"` // the best weights
}

// monitor follows one log.
type monitor struct {
	monitorState
	name      string
	direction metrics.Direction
	minDelta  float64
}

func newMonitor(run *Run, name string, direction metrics.Direction, minDelta float64) (*monitor, error) {
	w := &monitor{name: cmp.Or(name, "val_loss"), direction: direction, minDelta: math.Abs(minDelta)}
	plain, validation := strings.CutPrefix(w.name, "val_")
	if validation && !run.Validates {
		return nil, invalid("there is no validation data to give %q; add some, or monitor %q", w.name, plain)
	}
	if w.direction == 0 {
		directed, ok := run.Metrics[plain].(interface{ Direction() metrics.Direction })
		switch {
		case ok:
			w.direction = directed.Direction()
		case plain == "loss" || strings.HasSuffix(plain, "_loss"):
			w.direction = metrics.Lower
		default:
			return nil, invalid("cannot tell which way %q gets better: set Direction, or monitor one of %q",
				w.name, slices.Sorted(maps.Keys(run.Metrics)))
		}
	}
	run.monitors = append(run.monitors, &w.monitorState)
	return w, nil
}

// read returns the log, unless it belongs to a validation that did not take place.
func (w *monitor) read(run *Run) (value float64, ok bool, err error) {
	value, ok = run.Logs[w.name]
	_, validated := run.Logs["val_loss"]
	if !ok && (validated || !strings.HasPrefix(w.name, "val_")) {
		err = invalid("there is no log %q to monitor; the logs are %q", w.name, slices.Sorted(maps.Keys(run.Logs)))
	}
	return value, ok, err
}

func (w *monitor) beats(value float64, other *float64) bool {
	return finite(value) && (other == nil || (value-*other)*float64(w.direction) > w.minDelta)
}

// improves reports whether a value is the best so far, and remembers it if so.
func (w *monitor) improves(value float64) bool {
	better := w.beats(value, w.Best)
	if better {
		w.Best = &value
	}
	return better
}
