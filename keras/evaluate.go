package keras

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// EvaluateOptions are the settings of one call of Evaluate.
type EvaluateOptions struct {
	_ compat.Growable

	BatchSize int // as in FitOptions
	Steps     int // if set, the most batches to read
}

// Evaluate returns the loss and the metrics over data of the form that Fit
// takes, under the names that they have in Fit's logs.
func (m *Model) Evaluate(ctx context.Context, ds *data.Dataset, options EvaluateOptions) (map[string]float64, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	c := m.compiled.Load()
	if c == nil {
		return nil, errNotCompiled
	}
	if options.Steps < 0 {
		return nil, invalid("Steps must not be negative, got %d", options.Steps)
	}
	f, err := m.newFeed(ds, c, options.BatchSize)
	if err != nil {
		return nil, err
	}
	if err := m.prefetchToDevices(f, nil); err != nil {
		return nil, err
	}
	return m.evaluate(ctx, c, f, options.Steps, nil)
}

func (m *Model) evaluate(ctx context.Context, c *compiled, f *feed.Adapter, limit int, replicas *replicaGroup) (map[string]float64, error) {
	ctx, err := m.evaluating.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer m.evaluating.unlock()
	s, steps := tf.NewScope(ctx), 0
	for b, err := range f.Pass(ctx, 0, 0) {
		if err == nil && steps == 0 {
			if err = c.test.prepare(b); err == nil {
				err = c.test.resetMetrics()
			}
		}
		if err == nil {
			err = c.test.run(s, b, replicas)
		}
		if err != nil {
			return nil, err
		}
		if steps++; steps == limit {
			break
		}
	}
	if steps == 0 {
		return nil, feed.ErrNoData
	}
	return c.test.logs()
}
