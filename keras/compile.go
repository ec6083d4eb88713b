package keras

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/jit"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// CompileOptions say how a model is trained and evaluated.
type CompileOptions struct {
	// Optimizer is RMSprop by default, and none if TrainStep is set. It keeps
	// state for this model's weights, so each model needs its own.
	Optimizer optimizers.Optimizer

	// Loss and the metrics apply to every output. Only WeightedMetrics see sample
	// and class weights. The model measures with copies of the metrics.
	Loss            losses.Loss
	Metrics         []metrics.Metric
	WeightedMetrics []metrics.Metric

	// Outputs, if set, has further settings for each output, in order.
	Outputs []OutputOptions

	// Eager runs steps op by op instead of tracing them, for debugging.
	Eager bool
	// XLA compiles each traced step. A step that it cannot compile is an error.
	XLA bool
	// XLAFallback makes XLA a preference: where it cannot be followed, the model goes
	// on without, and logs why once. Load sets both for a file with jit_compile.
	XLAFallback bool

	// TrainStep and TestStep replace what Fit and Evaluate do with a batch.
	TrainStep, TestStep func(step *Step) error
	// State lists other variables that TrainStep changes, such as those of its
	// own optimizers, so that backups hold them.
	State []*tf.Variable
}

// OutputOptions are the settings of one output. An output with neither a loss
// nor a metric takes no target.
type OutputOptions struct {
	Loss            losses.Loss // replaces that of CompileOptions
	LossWeight      *float64    // default: 1
	Metrics         []metrics.Metric
	WeightedMetrics []metrics.Metric
}

// compiled is the outcome of one Compile.
type compiled struct {
	options     CompileOptions // with the optimizer that is in use
	xla         *jit.Policy
	heads       []head
	trainable   []*tf.Variable
	train, test *stepRunner
	closed      bool // guarded by the model's inUse
}

// A head is an output that has a target.
type head struct {
	OutputOptions
	output int
}

// Compile prepares the model for Fit and Evaluate. It reads which layers are
// frozen, so call it again, with a new optimizer, after changing that.
func (m *Model) Compile(options CompileOptions) error {
	if err := m.unmade(); err != nil {
		return err
	}
	if options.Eager && options.XLA && !options.XLAFallback {
		return invalid("Eager and XLA cannot both be set: XLA compiles traces")
	}
	if options.Optimizer == nil && options.TrainStep == nil {
		options.Optimizer = &optimizers.RMSprop{}
	}
	if _, scales := options.Optimizer.(*optimizers.LossScaleOptimizer); m.Policy == layers.MixedFloat16 && options.Optimizer != nil && !scales {
		options.Optimizer = &optimizers.LossScaleOptimizer{Inner: options.Optimizer}
	}
	options.State = slices.Clone(options.State)
	c := &compiled{options: options, trainable: m.TrainableVariables()}
	c.xla = &jit.Policy{XLA: options.XLA && !options.Eager, Fallback: options.XLAFallback, Logger: m.logger}
	var err error
	if c.heads, err = headsOf(options, len(m.graph.OutputSpecs)); err != nil {
		return err
	}
	if options.Optimizer != nil {
		if err := optimizers.Build(options.Optimizer, c.trainable); err != nil {
			return fmt.Errorf("compile: %w", err)
		}
	}
	if c.train, err = newStepRunner(m, c, true); err != nil {
		return fmt.Errorf("compile: %w", err)
	}
	if c.test, err = newStepRunner(m, c, false); err != nil {
		c.train.close()
		return fmt.Errorf("compile: %w", err)
	}

	if err := m.waitForSteps("Compile"); err != nil {
		c.close()
		return err
	}
	defer m.inUse.Unlock()
	m.prediction.Close()
	if old := m.compiled.Swap(c); old != nil {
		old.close()
	}
	return nil
}

func headsOf(options CompileOptions, outputs int) (heads []head, err error) {
	if options.Outputs != nil && len(options.Outputs) != outputs {
		return nil, invalid("want settings for each of the model's %d outputs, got %d", outputs, len(options.Outputs))
	}
	for i := range outputs {
		h := head{output: i}
		if options.Outputs != nil {
			h.OutputOptions = options.Outputs[i]
		}
		if h.Loss == nil {
			h.Loss = options.Loss
		}
		if h.LossWeight != nil {
			h.LossWeight = new(*h.LossWeight)
		}
		h.Metrics = slices.Concat(options.Metrics, h.Metrics)
		h.WeightedMetrics = slices.Concat(options.WeightedMetrics, h.WeightedMetrics)
		if h.Loss != nil || len(h.Metrics)+len(h.WeightedMetrics) > 0 {
			heads = append(heads, h)
		}
	}
	return heads, nil
}

// CompileOptions returns what the model was compiled with, by Compile or from
// its file, and false if it is not compiled.
func (m *Model) CompileOptions() (CompileOptions, bool) {
	if m == nil {
		return CompileOptions{}, false
	}
	c := m.compiled.Load()
	if c == nil {
		return CompileOptions{}, false
	}
	options := c.options
	options.Outputs, options.State = slices.Clone(options.Outputs), slices.Clone(options.State)
	return options, true
}

// Optimizer returns the optimizer that the model was compiled with, or nil.
func (m *Model) Optimizer() optimizers.Optimizer {
	if m == nil {
		return nil
	}
	if c := m.compiled.Load(); c != nil {
		return c.options.Optimizer
	}
	return nil
}

var errNotCompiled = fmt.Errorf("%w: the model is not compiled, or is closed: call Compile first", tf.FailedPrecondition)

func (c *compiled) optimizerVariables() []*tf.Variable {
	if c.options.Optimizer == nil {
		return nil
	}
	return optimizers.Variables(c.options.Optimizer)
}

// state lists the variables that training a model may change, but for those of metrics.
func (c *compiled) state(m *Model) []*tf.Variable {
	return slices.Concat(m.Variables(), m.StateVariables(), c.optimizerVariables(), c.options.State)
}

func (c *compiled) close() {
	c.closed = true
	c.train.close()
	c.test.close()
}
