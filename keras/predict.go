package keras

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/xslices"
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
	if len(m.outputs) > 1 {
		return nil, invalid("the model has %d outputs: use PredictDataset", len(m.outputs))
	}
	if len(inputs) != len(m.inputs) {
		return nil, invalid("want %d inputs, got %d", len(m.inputs), len(inputs))
	}
	outputs, err := m.PredictDataset(ctx, data.FromTensors(inputs...), PredictOptions{})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

// PredictDataset returns all outputs for data of the form that Fit takes, whose
// targets and weights may be left out.
func (m *Model) PredictDataset(ctx context.Context, ds *data.Dataset, options PredictOptions) ([]*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	f, err := m.newFeed(ds, options.BatchSize)
	if err != nil {
		return nil, err
	}
	parts := make([][]*tf.Tensor, len(m.outputs)) // of each output, one for each batch
	defer func() {
		for _, part := range parts {
			bridge.CloseAll(part)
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
	if f.stream == nil {
		err = inSlices(f.arrays[:min(len(f.arrays), len(m.inputs))], f.batchSize, predict)
	} else {
		for b, readErr := range f.pass(ctx, 0, 0) {
			if err = readErr; err == nil {
				err = predict(b.tensors)
			}
			if err != nil {
				break
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return joinBatches(parts)
}

// inSlices calls f with each run of so many rows. Slicing outside the trace
// lets one trace serve arrays of every length.
func inSlices(arrays []*tf.Tensor, size int, f func([]*tf.Tensor) error) error {
	rows := arrays[0].Shape().Dim(0)
	if rows <= size {
		return f(arrays)
	}
	for start := 0; start < rows; start += size {
		span := tf.Span(start, min(start+size, rows))
		slice := xslices.Map(arrays, func(t *tf.Tensor) *tf.Tensor { return t.Slice(span) })
		err := f(slice)
		bridge.CloseAll(slice)
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) predictBatch(s *tf.Scope, element []*tf.Tensor) ([]*tf.Tensor, error) {
	if len(element) < len(m.inputs) {
		return nil, invalid("want %d inputs, got %d", len(m.inputs), len(element))
	}
	inputs := element[:len(m.inputs)]
	if err := s.Context().Err(); err != nil {
		return nil, err
	}
	if m.use() {
		defer m.inUse.RUnlock()
	}
	c := m.compiled.Load()
	if c != nil && c.options.Eager {
		defer stepwise.LockOf(c.state(m)).Own().Unlock()
		return eagerly(s, m.infer, inputs)
	}
	options := tf.FunctionOptions{Name: "predict_step", XLA: c != nil && c.options.XLA}
	traced, err := m.prediction.traceFor(m.infer, options, inputs)
	if err != nil {
		return nil, err
	}
	if traced.ChangesState() { // any other takes the lock itself
		defer traced.VariableLock().RLock().Unlock()
	}
	outputs, err := traced.Call((*engine.Scope)(s), bridge.Unwrap(inputs))
	return bridge.Wrap(outputs), err
}

// joinBatches returns each output whole, in a tensor that no context can end.
func joinBatches(parts [][]*tf.Tensor) ([]*tf.Tensor, error) {
	if len(parts[0]) == 0 {
		return nil, errNoData
	}
	outputs := xslices.Map(parts, func(part []*tf.Tensor) *tf.Tensor {
		whole := part[0]
		if len(part) > 1 {
			whole = tf.Concat(0, part...)
			defer whole.Close()
		}
		return bridge.Detach(whole)
	})
	if err := bridge.FirstError(outputs); err != nil {
		bridge.CloseAll(outputs)
		return nil, err
	}
	return outputs, nil
}

// infer is the body of every function that predicts.
func (m *Model) infer(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return layers.NewCall(s, false).ApplyWith(m, nil, inputs...)
}
