package keras

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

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

func (m *Model) encodeCompile(c *compiled) (config.Dict, error) {
	n := len(m.outputs)
	loss, weights, plain, weighted := make([]any, n), make([]any, n), make([]any, n), make([]any, n)
	for _, h := range c.heads {
		var errs [4]error
		if h.Loss != nil {
			loss[h.output], errs[0] = config.EncodeValue(h.Loss)
			weights[h.output], errs[1] = config.EncodeValue(*cmp.Or(h.LossWeight, new(1.0)))
		}
		plain[h.output], errs[2] = config.EncodeValue(h.Metrics)
		weighted[h.output], errs[3] = config.EncodeValue(h.WeightedMetrics)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, err
		}
	}
	return config.Encode(compileSettings{
		Optimizer: c.options.Optimizer, Eager: c.options.Eager, XLA: c.options.XLA,
		Loss: m.arrangeSetting(loss, nil), LossWeights: m.arrangeSetting(weights, nil),
		Metrics: m.arrangeSetting(plain, []any{}), WeightedMetrics: m.arrangeSetting(weighted, []any{}),
	})
}

// arrangeSetting nests the values for each output as the outputs are. In a list, none stands for a missing one.
func (m *Model) arrangeSetting(values []any, none any) any {
	if !slices.ContainsFunc(values, func(value any) bool { return value != nil }) {
		return nil
	}
	if len(values) == 1 {
		if _, keyed := m.outputNesting.(config.Dict); !keyed {
			return values[0]
		}
	}
	if keyed, ok := arrange(m.outputNesting, values).(config.Dict); ok {
		maps.DeleteFunc(keyed, func(_ string, value any) bool { return value == nil })
		return keyed
	}
	for i, value := range values {
		if value == nil {
			values[i] = none
		}
	}
	return arrange(m.outputNesting, values)
}

func (m *Model) decodeCompile(object config.Dict) (options CompileOptions, err error) {
	var settings compileSettings
	if err := config.Decode(config.Untuple(object).(config.Dict), &settings); err != nil {
		return options, err
	}
	options = CompileOptions{Optimizer: settings.Optimizer, Eager: settings.Eager, XLA: settings.XLA == true && !settings.Eager}
	options.Outputs = make([]OutputOptions, len(m.outputs))
	err = cmp.Or(
		forEachOutput(m, "loss", settings.Loss, func(i int, loss losses.Loss) { options.Outputs[i].Loss = loss }),
		forEachOutput(m, "loss_weights", settings.LossWeights, func(i int, weight *float64) { options.Outputs[i].LossWeight = weight }),
		forEachOutput(m, "metrics", m.metricsByOutput(settings.Metrics), func(i int, list []metrics.Metric) { options.Outputs[i].Metrics = list }),
		forEachOutput(m, "weighted_metrics", m.metricsByOutput(settings.WeightedMetrics),
			func(i int, list []metrics.Metric) { options.Outputs[i].WeightedMetrics = list }),
	)
	return options, err
}

// metricsByOutput makes a list of metrics that applies to every output into one list for each.
func (m *Model) metricsByOutput(setting any) any {
	list, ok := setting.([]any)
	nested := slices.ContainsFunc(list, func(item any) bool { _, is := item.([]any); return is })
	if !ok || nested || len(m.outputs) > 1 && len(list) == len(m.outputs) {
		return setting
	}
	return slices.Repeat([]any{list}, len(m.outputs))
}

// forEachOutput decodes a setting that is one value for all outputs, a list, or a dict by name.
func forEachOutput[T any](m *Model, key string, setting any, set func(output int, value T)) error {
	values, err := m.byOutput(setting)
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

func (m *Model) byOutput(setting any) ([]any, error) {
	if list, ok := setting.([]any); ok {
		if len(list) != len(m.outputs) {
			return nil, fmt.Errorf("want a value for each of the %d outputs, got %d", len(m.outputs), len(list))
		}
		return list, nil
	}
	keyed, ok := setting.(config.Dict)
	if !ok || keyed["class_name"] != nil {
		return slices.Repeat([]any{setting}, len(m.outputs)), nil
	}
	keys := xslices.Map(m.outputs, func(output tf.Spec) string { return output.Name })
	sources := xslices.Map(m.graph.outputs, func(t *tf.Tensor) string { return m.graph.sourceName(portOf(t)) })
	values := make([]any, len(m.outputs))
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
