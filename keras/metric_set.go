package keras

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
)

// A metricSet holds the running losses and metrics of training or of evaluation,
// under the names that Keras gives them.
type metricSet struct {
	outputs   []tf.Spec          // of each head
	compiled  [][]compiledMetric // of each head
	lossNames []string           // of each head, or "" if its loss is not logged apart
	all       map[string]metrics.Metric
	means     map[string]*metrics.Mean // those of all that Step.Log feeds
	built     bool
}

// A compiledMetric is one metric of one head.
type compiledMetric struct {
	metric   metrics.Metric
	weighted bool
}

func newMetricSet(outputs []tf.Spec, heads []head) (*metricSet, error) {
	set := &metricSet{
		compiled: make([][]compiledMetric, len(heads)), lossNames: make([]string, len(heads)),
		all: map[string]metrics.Metric{}, means: map[string]*metrics.Mean{},
	}
	var names naming.Set
	names.Take("loss")
	prefix := func(h head) string {
		if len(outputs) == 1 {
			return ""
		}
		return outputs[h.output].Name + "_"
	}
	withLoss := slices.DeleteFunc(slices.Clone(heads), func(h head) bool { return h.Loss == nil })
	for i, h := range heads {
		set.outputs = append(set.outputs, outputs[h.output])
		if h.Loss != nil && len(withLoss) > 1 {
			set.lossNames[i] = names.Take(prefix(h) + "loss")
		}
	}
	for _, weighted := range []bool{false, true} {
		for i, h := range heads {
			list := h.Metrics
			if weighted {
				list = h.WeightedMetrics
			}
			for _, given := range list {
				metric, err := config.Resolve(given)
				if err != nil {
					return nil, invalid("a metric: %v", err)
				}
				name := prefix(h) + metrics.Name(metric)
				if weighted && names.Has(name) {
					name = prefix(h) + "weighted_" + metrics.Name(metric)
				}
				if len(metric.Variables()) > 0 {
					return nil, invalid("the metric %q is already in use: give Compile a new one", name)
				}
				set.all[names.Take(name)] = metric
				set.compiled[i] = append(set.compiled[i], compiledMetric{metric, weighted})
			}
		}
	}
	return set, nil
}

// build makes the variables of the metrics, which depend on the shapes of the
// targets, and those of the losses if they are sure to be logged.
func (set *metricSet) build(targets []tf.Spec, withLosses bool) error {
	if set.built {
		return nil
	}
	for i, list := range set.compiled {
		for _, m := range list {
			if len(targets[i].Shape) > 0 {
				targets[i].Shape[0] = tf.Unknown
			}
			if err := m.metric.Build(targets[i], set.outputs[i]); err != nil {
				return fmt.Errorf("metric %q: %w", metrics.Name(m.metric), err)
			}
		}
	}
	for _, name := range append([]string{"loss"}, set.lossNames...) {
		if name == "" || !withLosses {
			continue
		}
		if _, err := set.mean(name); err != nil {
			return err
		}
	}
	set.built = true
	return nil
}

// mean returns the running average that has a name, which it makes if need be.
func (set *metricSet) mean(name string) (*metrics.Mean, error) {
	if mean := set.means[name]; mean != nil {
		return mean, nil
	}
	if set.all[name] != nil {
		return nil, invalid("the log %q is taken by a compiled metric", name)
	}
	mean := &metrics.Mean{Name: name}
	if err := mean.Build(tf.Spec{}, tf.Spec{}); err != nil {
		return nil, err
	}
	set.all[name], set.means[name] = mean, mean
	return mean, nil
}

func (set *metricSet) names() []string { return slices.Sorted(maps.Keys(set.all)) }

func (set *metricSet) variables() (variables []*tf.Variable) {
	for _, name := range set.names() {
		variables = append(variables, set.all[name].Variables()...)
	}
	return variables
}

func (set *metricSet) reset(s *tf.Scope) error {
	_, err := tracecache.Eagerly(s, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		for _, metric := range set.all {
			if err := metrics.Reset(s, metric); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}, nil)
	return err
}

// read returns the results so far. Of a result with several values it gives the mean.
func (set *metricSet) read(s *tf.Scope) (map[string]float64, error) {
	logs := make(map[string]float64, len(set.all))
	_, err := tracecache.Eagerly(s, func(s *tf.Scope, _ []*tf.Tensor) (_ []*tf.Tensor, err error) {
		for name, metric := range set.all {
			result := metric.Result(s).Cast(tf.Float64)
			if result.Rank() != 0 {
				result = result.Mean()
			}
			if logs[name], err = tf.Value[float64](result); err != nil {
				return nil, fmt.Errorf("metric %q: %w", name, err)
			}
		}
		return nil, nil
	}, nil)
	return logs, err
}
