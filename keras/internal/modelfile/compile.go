package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/advice"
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
	Optimizer       any      `keras:"optimizer"`
	Loss            any      `keras:"loss"`
	LossWeights     any      `keras:"loss_weights"`
	Metrics         any      `keras:"metrics"`
	WeightedMetrics any      `keras:"weighted_metrics"`
	Eager           bool     `keras:"run_eagerly"`
	XLA             any      `keras:"jit_compile"`
	_               struct{} `keras:"steps_per_execution|sample_weight_mode,ignore"` // they change no result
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
	var optimizer any
	if c.Optimizer != nil {
		var err error
		if optimizer, err = config.EncodeValue(c.Optimizer); err != nil {
			return nil, err
		}
	}
	return config.Encode(compileSettings{
		Optimizer: optimizer, Eager: c.Eager, XLA: c.XLA,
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

// decodeCompile reads only the loss and the optimizer that the options do not replace. Training
// can do without a metric, so one that cannot be made is left out.
func decodeCompile(g *graph.Graph, object config.Dict, options Options) (c Compiled, err error) {
	var settings compileSettings
	if err := config.Decode(config.Untuple(object).(config.Dict), &settings); err != nil {
		return c, BlameCompile(err)
	}
	c = Compiled{Optimizer: options.Optimizer, Eager: settings.Eager, XLA: settings.XLA == true && !settings.Eager}
	c.Outputs = slices.Repeat([]Output{{Loss: options.Loss}}, len(g.OutputSpecs))
	if options.Loss == nil {
		if err := forEachOutput(g, settings.Loss, func(i int, loss losses.Loss) { c.Outputs[i].Loss = loss }); err != nil {
			return c, fmt.Errorf("the file's loss: %w; %w", err, advice.New("LoadOptions.Loss replaces it, and NoCompile leaves it out", "give another with --loss"))
		}
	}
	if options.Optimizer == nil {
		if c.Optimizer, err = config.DecodeValue[optimizers.Optimizer](settings.Optimizer); err != nil {
			return c, fmt.Errorf("the file's optimizer: %w; %w", err,
				advice.New("LoadOptions.Optimizer replaces it, and NoCompile leaves it out", "give another with --optimizer"))
		}
	}
	if err := forEachOutput(g, settings.LossWeights, func(i int, weight *float64) { c.Outputs[i].LossWeight = weight }); err != nil {
		return c, BlameCompile(fmt.Errorf("loss_weights: %w", err))
	}
	drop := func(err error) {
		if err != nil {
			options.Logger.Warn("a metric of the file is left out", "cause", advice.ForCommand(err))
		}
	}
	usable := func(entries []any) (list []metrics.Metric) {
		for _, entry := range entries {
			metric, err := config.DecodeValue[metrics.Metric](entry)
			if drop(err); err == nil && metric != nil {
				list = append(list, metric)
			}
		}
		return list
	}
	drop(forEachOutput(g, metricsByOutput(g, settings.Metrics), func(i int, entries []any) { c.Outputs[i].Metrics = usable(entries) }))
	drop(forEachOutput(g, metricsByOutput(g, settings.WeightedMetrics), func(i int, entries []any) { c.Outputs[i].WeightedMetrics = usable(entries) }))
	return c, nil
}

// BlameCompile explains an error in a file's compile settings.
func BlameCompile(err error) error {
	return fmt.Errorf("compile settings: %w; %w", err, advice.New("LoadOptions.NoCompile leaves them out", "--loss and --optimizer together replace them"))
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
func forEachOutput[T any](g *graph.Graph, setting any, set func(output int, value T)) error {
	values, err := byOutput(g, setting)
	for i := 0; i < len(values) && err == nil; i++ {
		var value T
		value, err = config.DecodeValue[T](values[i])
		set(i, value)
	}
	return err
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
