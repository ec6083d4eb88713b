package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// Compiled is what a model was compiled with.
type Compiled struct {
	Optimizer  optimizers.Optimizer
	Outputs    []Output // one for each of the model's
	Eager, XLA bool
	Trainable  []*tf.Variable // that the optimizer was built for; files do not list them
}

// An Output has the fields of keras.OutputOptions.
type Output struct {
	Loss            losses.Loss
	LossWeight      *float64
	Metrics         []metrics.Metric
	WeightedMetrics []metrics.Metric
}

// compileSettings are the keys of a file's compile_config.
type compileSettings struct {
	Optimizer       optimizers.Optimizer `keras:"optimizer"`
	Loss            any                  `keras:"loss"`
	LossWeights     any                  `keras:"loss_weights"`
	Metrics         any                  `keras:"metrics"`
	WeightedMetrics any                  `keras:"weighted_metrics"`
	Eager           bool                 `keras:"run_eagerly"`
	XLA             any                  `keras:"jit_compile"`
	_               struct{}             `keras:"steps_per_execution|sample_weight_mode,ignore"` // they change no result
}

func encodeCompile(g *graph.Graph, c *Compiled) (config.Dict, error) {
	n := len(g.OutputSpecs)
	loss, weights, plain, weighted := make([]any, n), make([]any, n), make([]any, n), make([]any, n)
	for i, h := range c.Outputs {
		var errs [4]error
		if h.Loss != nil {
			loss[i], errs[0] = config.EncodeValue(h.Loss)
			weights[i], errs[1] = config.EncodeValue(*cmp.Or(h.LossWeight, new(1.0)))
		}
		plain[i], errs[2] = config.EncodeValue(h.Metrics)
		weighted[i], errs[3] = config.EncodeValue(h.WeightedMetrics)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, err
		}
	}
	return config.Encode(compileSettings{
		Optimizer: c.Optimizer, Eager: c.Eager, XLA: c.XLA,
		Loss: arrangeSetting(g, loss, nil), LossWeights: arrangeSetting(g, weights, nil),
		Metrics: arrangeSetting(g, plain, []any{}), WeightedMetrics: arrangeSetting(g, weighted, []any{}),
	})
}

// arrangeSetting nests the values for each output as the outputs are. In a list, none stands for a missing one.
func arrangeSetting(g *graph.Graph, values []any, none any) any {
	if !slices.ContainsFunc(values, func(value any) bool { return value != nil }) {
		return nil
	}
	if len(values) == 1 {
		if _, keyed := g.OutputNesting.(config.Dict); !keyed {
			return values[0]
		}
	}
	if keyed, ok := arrange(g.OutputNesting, values).(config.Dict); ok {
		maps.DeleteFunc(keyed, func(_ string, value any) bool { return value == nil })
		return keyed
	}
	for i, value := range values {
		if value == nil {
			values[i] = none
		}
	}
	return arrange(g.OutputNesting, values)
}

func decodeCompile(g *graph.Graph, object config.Dict) (options Compiled, err error) {
	var settings compileSettings
	if err := config.Decode(config.Untuple(object).(config.Dict), &settings); err != nil {
		return options, err
	}
	options = Compiled{Optimizer: settings.Optimizer, Eager: settings.Eager, XLA: settings.XLA == true && !settings.Eager}
	options.Outputs = make([]Output, len(g.OutputSpecs))
	err = cmp.Or(
		forEachOutput(g, "loss", settings.Loss, func(i int, loss losses.Loss) { options.Outputs[i].Loss = loss }),
		forEachOutput(g, "loss_weights", settings.LossWeights, func(i int, weight *float64) { options.Outputs[i].LossWeight = weight }),
		forEachOutput(g, "metrics", metricsByOutput(g, settings.Metrics), func(i int, list []metrics.Metric) { options.Outputs[i].Metrics = list }),
		forEachOutput(g, "weighted_metrics", metricsByOutput(g, settings.WeightedMetrics),
			func(i int, list []metrics.Metric) { options.Outputs[i].WeightedMetrics = list }),
	)
	return options, err
}

// metricsByOutput makes a list of metrics that applies to every output into one list for each.
func metricsByOutput(g *graph.Graph, setting any) any {
	list, ok := setting.([]any)
	nested := slices.ContainsFunc(list, func(item any) bool { _, is := item.([]any); return is })
	if !ok || nested || len(g.OutputSpecs) > 1 && len(list) == len(g.OutputSpecs) {
		return setting
	}
	return slices.Repeat([]any{list}, len(g.OutputSpecs))
}

// forEachOutput decodes a setting that is one value for all outputs, a list, or a dict by name.
func forEachOutput[T any](g *graph.Graph, key string, setting any, set func(output int, value T)) error {
	values, err := byOutput(g, setting)
	for i := 0; i < len(values) && err == nil; i++ {
		var value T
		value, err = config.DecodeValue[T](values[i])
		set(i, value)
	}
	if err != nil {
		return fmt.Errorf("setting %q: %w", key, err)
	}
	return nil
}

func byOutput(g *graph.Graph, setting any) ([]any, error) {
	if list, ok := setting.([]any); ok {
		if len(list) != len(g.OutputSpecs) {
			return nil, fmt.Errorf("want a value for each of the %d outputs, got %d", len(g.OutputSpecs), len(list))
		}
		return list, nil
	}
	keyed, ok := setting.(config.Dict)
	if !ok || keyed["class_name"] != nil {
		return slices.Repeat([]any{setting}, len(g.OutputSpecs)), nil
	}
	keys := tensorlist.Names(g.OutputSpecs)
	sources := xslices.Map(g.Outputs, func(t *tf.Tensor) string { return g.SourceName(graph.PortOf(t)) })
	values := make([]any, len(g.OutputSpecs))
	for key, value := range keyed {
		i := slices.Index(keys, key)
		if i < 0 {
			i = slices.Index(sources, key)
		}
		if i < 0 {
			return nil, fmt.Errorf("the model has no output %.100q; its outputs are %q", key, keys)
		}
		values[i] = value
	}
	return values, nil
}
