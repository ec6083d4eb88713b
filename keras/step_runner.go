package keras

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A stepRunner builds and runs the steps of training or of evaluation, for one
// goroutine at a time. A step is one traced call, and returns nothing: its
// results stay in the variables of the weights and of the metric set.
type stepRunner struct {
	model    *Model
	compiled *compiled
	name     string
	step     func(*Step) error
	custom   bool // whether step is the user's
	calls    *callMutex
	metrics  *metricSet
	state    engine.VariableLock // of all variables that the model and its optimizer list

	direct     tracecache.Cache // of steps that take a batch
	gathering  tracecache.Cache // of steps that take whole arrays, and gather their own batch
	gatherSize int
	views      []rowplan.View // through which those steps gather
}

func newStepRunner(m *Model, c *compiled, training bool) (*stepRunner, error) {
	st := &stepRunner{model: m, compiled: c, name: "test_step", step: testStep, calls: m.evaluating}
	custom := c.options.TestStep
	if training {
		st.name, st.step, st.calls, custom = "train_step", trainStep, m.training, c.options.TrainStep
	}
	if custom != nil {
		st.step, st.custom = custom, true
	}
	var err error
	st.metrics, err = newMetricSet(m.graph.OutputSpecs, c.heads)
	return st, err
}

var errRecompiled = errors.New("the model was closed or compiled again while Fit or Evaluate was using it: do that after they return")

// locked runs f, which may call the user's code, unless the runner is closed. It stays open meanwhile.
func (st *stepRunner) locked(f func() error) error {
	if st.model.use() {
		defer st.model.inUse.RUnlock()
	}
	st.calls.inStep.Store(true)
	defer st.calls.inStep.Store(false)
	if st.compiled.closed {
		return errRecompiled
	}
	return f()
}

// exclusively is like locked, and keeps everything else from the model's variables.
func (st *stepRunner) exclusively(f func() error) error {
	return st.locked(func() error {
		defer stepwise.LockOf(st.compiled.state(st.model)).Own().Unlock()
		return f()
	})
}

// prepare builds the metrics for batches like b.
func (st *stepRunner) prepare(b feed.Batch) error {
	return st.locked(func() error {
		step, err := st.split(b.Tensors)
		if err != nil {
			return err
		}
		if err := st.metrics.build(b.Specs()[len(step.Inputs):][:len(step.Targets)], !st.custom); err != nil {
			return err
		}
		st.state = stepwise.LockOf(st.compiled.state(st.model))
		return st.moveStateToModel()
	})
}

// run takes the batch's steps. Replicas is nil for one alone.
func (st *stepRunner) run(s *tf.Scope, b feed.Batch, replicas *replicaGroup) error {
	return st.locked(func() error {
		eager := st.compiled.options.Eager
		if eager || replicas != nil {
			defer st.state.Own().Unlock()
		}
		if replicas != nil {
			return replicas.run(s.Context(), st, b.Shards)
		}
		s = st.model.place(s)
		cache, step, in := &st.direct, st.onBatch, b.Tensors
		if b.Order != nil {
			if st.gatherSize != b.Size || !st.hasViews(b.Views) {
				st.gathering.Close()
				st.gatherSize, st.views = b.Size, b.Views
			}
			cache, step, in = &st.gathering, st.onArrays, gatherArguments(b)
		}
		if eager {
			_, err := tracecache.Eagerly(s, step, in)
			return err
		}
		return st.compiled.xla.Run(s.Context(), func(xla bool) error {
			traced, err := cache.For(step, tf.FunctionOptions{Name: st.name, XLA: xla}, in)
			if err != nil {
				return err
			}
			defer st.lockVariables(traced).Unlock()
			if b.Order != nil {
				return traced.CallSteps((*engine.Scope)(s), bridge.Unwrap(in))
			}
			_, err = traced.Call((*engine.Scope)(s), bridge.Unwrap(in))
			return err
		})
	})
}

func (st *stepRunner) hasViews(views []rowplan.View) bool {
	return len(views) == len(st.views) && (len(views) == 0 || &views[0] == &st.views[0] || slices.EqualFunc(views, st.views, rowplan.View.Equal))
}

// lockVariables waits until a trace can have the variables that it captures, whichever model they belong to.
func (st *stepRunner) lockVariables(traced *exec.Executable) engine.HeldLock {
	switch {
	case traced.LocksItself():
		return engine.HeldLock{}
	case st == st.compiled.train:
		return traced.VariableLock().Lock()
	}
	return traced.VariableLock().RLock()
}

// gatherArguments are the inputs of onArrays.
func gatherArguments(b feed.Batch) []*tf.Tensor {
	steps := max(b.Steps, 1)
	return append([]*tf.Tensor{tf.Scalar(int32(steps)), tf.FromSlice([]int64{int64(b.Start + steps*b.Size)}), b.Order}, b.Tensors...)
}

// onArrays is the body of a step that gathers its own batch. Its inputs are the number of
// steps that remain, where their rows end in an order, that order, and the whole arrays.
func (st *stepRunner) onArrays(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
	remaining, end, order, arrays := in[0], in[1], in[2], in[3:]
	start := end.Sub(remaining.Cast(tf.Int64).Mul(st.gatherSize))
	var rows *tf.Tensor
	if (*engine.Scope)(s).Compiling() { // XLA would compile again for each start of a slice
		rows = order.Gather(start.Add(tf.Range(0, st.gatherSize, 1).Cast(tf.Int64)), 0)
	} else {
		rows = op.Slice(order, start, tf.FromSlice([]int64{int64(st.gatherSize)}))
	}
	return st.onBatch(s, feed.GatherRows(arrays, st.views, rows.EnsureShape(tf.Shape{st.gatherSize})))
}

// onBatch is the body of a step whose inputs are a batch.
func (st *stepRunner) onBatch(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
	step, err := st.split(in)
	if err != nil {
		return nil, err
	}
	step.scope = s
	return nil, st.step(step)
}

// split divides an element of the data into inputs, targets and weights.
func (st *stepRunner) split(element []*tf.Tensor) (*Step, error) {
	inputs, targets := len(st.model.graph.InputSpecs), len(st.compiled.heads)
	if targets == 0 {
		targets = max(len(element)-inputs, 0)
	}
	weights := len(element) - inputs - targets
	if weights != 0 && weights != 1 && weights != targets {
		return nil, invalid("want %d inputs, then %d targets, then optional sample weights in each element of the data, got %d tensors",
			inputs, targets, len(element))
	}
	step := &Step{
		Inputs: slices.Clone(element[:inputs]), Targets: slices.Clone(element[inputs : inputs+targets]),
		SampleWeights: slices.Clone(element[inputs+targets:]), runner: st,
	}
	if weights == 1 {
		step.SampleWeights = slices.Repeat(step.SampleWeights, targets)
	}
	return step, nil
}

func (st *stepRunner) resetMetrics() error {
	return st.locked(func() error { return st.metrics.reset(st.model.place(nil)) })
}

// logs reads the metric set.
func (st *stepRunner) logs() (logs map[string]float64, err error) {
	err = st.locked(func() error {
		logs, err = st.metrics.read(st.model.place(nil))
		return err
	})
	return logs, err
}

func (st *stepRunner) close() {
	st.direct.Close()
	st.gathering.Close()
	closeVariables(st.metrics.variables())
}
