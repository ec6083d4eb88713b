package keras

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// PredictOptions are the settings of one call of PredictDataset.
type PredictOptions struct {
	_ compat.Growable

	BatchSize int // as in FitOptions
}

// Predict returns the output of a model that has one, computed in batches.
func (m *Model) Predict(ctx context.Context, inputs ...*tf.Tensor) (*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if len(m.graph.OutputSpecs) > 1 {
		return nil, invalid("the model has %d outputs: use PredictNamed or PredictDataset", len(m.graph.OutputSpecs))
	}
	if len(inputs) != len(m.graph.InputSpecs) {
		return nil, invalid("want %d inputs, got %d", len(m.graph.InputSpecs), len(inputs))
	}
	outputs, err := m.PredictDataset(ctx, data.FromTensors(inputs...), PredictOptions{})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

// PredictNamed is like Predict for a model with any number of outputs. Inputs and
// outputs have the keys that [Model.Specs] gives, which are those of an export.
func (m *Model) PredictNamed(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	inputSpecs, outputSpecs := m.Specs()
	return m.predictByKey(ctx, inputs, inputSpecs, outputSpecs)
}

func (m *Model) predictByKey(ctx context.Context, inputs tf.Named, inputSpecs, outputSpecs []tf.Spec) (tf.Named, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	keys := tensorlist.Names(inputSpecs)
	if given := slices.Sorted(maps.Keys(inputs)); !slices.Equal(given, slices.Sorted(slices.Values(keys))) {
		return nil, invalid("the model's inputs are %q, got %.100q", keys, given)
	}
	for _, key := range keys {
		if err := inputs[key].Err(); err != nil {
			return nil, fmt.Errorf("input %q: %w", key, err)
		}
	}
	ordered := xslices.Map(keys, func(key string) *tf.Tensor { return inputs[key] })
	outputs, err := m.PredictDataset(ctx, data.FromTensors(ordered...), PredictOptions{})
	if err != nil {
		return nil, err
	}
	return byKey(tensorlist.Names(outputSpecs), outputs), nil
}

func byKey[T any](keys []string, values []T) map[string]T {
	keyed := make(map[string]T, len(keys))
	for i, key := range keys {
		keyed[key] = values[i]
	}
	return keyed
}

// PredictDataset returns all outputs for data of the form that Fit takes, whose
// targets and weights may be left out.
func (m *Model) PredictDataset(ctx context.Context, ds *data.Dataset, options PredictOptions) ([]*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	f, err := m.newFeed(ds, nil, options.BatchSize)
	if err != nil {
		return nil, err
	}
	parts := make([][]*tf.Tensor, len(m.graph.OutputSpecs)) // of each output, one for each batch
	defer func() {
		for _, part := range parts {
			tensorlist.CloseAll(part)
		}
	}()
	s := m.place(tf.NewScope(ctx))
	predict := func(element []*tf.Tensor) error {
		outputs, err := m.predictBatch(s, element)
		for i, y := range outputs {
			parts[i] = append(parts[i], y)
		}
		return err
	}
	if err := f.Unshuffled(ctx, len(m.graph.InputSpecs), predict); err != nil {
		return nil, err
	}
	return joinBatches(parts)
}

func (m *Model) predictBatch(s *tf.Scope, element []*tf.Tensor) ([]*tf.Tensor, error) {
	if len(element) < len(m.graph.InputSpecs) {
		return nil, invalid("want %d inputs, got %d", len(m.graph.InputSpecs), len(element))
	}
	inputs := element[:len(m.graph.InputSpecs)]
	if err := s.Context().Err(); err != nil {
		return nil, err
	}
	if m.use() {
		defer m.inUse.RUnlock()
	}
	c := m.compiled.Load()
	if c != nil && c.options.Eager {
		defer stepwise.LockOf(c.state(m)).Own().Unlock()
		return tracecache.Eagerly(s, m.infer, inputs)
	}
	if c == nil {
		return m.predictTraced(s, inputs, false)
	}
	var outputs []*tf.Tensor
	err := c.xla.Run(s.Context(), func(xla bool) (err error) {
		outputs, err = m.predictTraced(s, inputs, xla)
		return err
	})
	return outputs, err
}

func (m *Model) predictTraced(s *tf.Scope, inputs []*tf.Tensor, xla bool) ([]*tf.Tensor, error) {
	traced, err := m.tracePrediction(inputs, xla)
	if err != nil {
		return nil, err
	}
	if !traced.LocksItself() {
		defer traced.VariableLock().RLock().Unlock()
	}
	outputs, err := traced.Call((*engine.Scope)(s), bridge.Unwrap(inputs))
	return bridge.Wrap(outputs), err
}

func (m *Model) tracePrediction(inputs []*tf.Tensor, xla bool) (*exec.Executable, error) {
	traced, err := m.prediction.For(m.infer, tf.FunctionOptions{Name: "predict_step", XLA: xla}, inputs)
	if err == nil {
		traced.Infer(&m.inference)
	}
	return traced, err
}

// joinBatches returns each output whole, in a tensor that no context can end.
func joinBatches(parts [][]*tf.Tensor) ([]*tf.Tensor, error) {
	if len(parts[0]) == 0 {
		return nil, feed.ErrNoData
	}
	outputs := xslices.Map(parts, func(part []*tf.Tensor) *tf.Tensor {
		whole := part[0]
		if len(part) > 1 {
			whole = tf.Concat(0, part...)
			defer whole.Close()
		}
		return whole.Detach()
	})
	if err := tensorlist.FirstError(outputs); err != nil {
		tensorlist.CloseAll(outputs)
		return nil, err
	}
	return outputs, nil
}

// infer is the body of every function that predicts.
func (m *Model) infer(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return layers.NewCall(s, false).ApplyWith(m, nil, inputs...)
}
