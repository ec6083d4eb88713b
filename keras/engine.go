package keras

import (
	"context"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/inference"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// SetEngine waits for running calls, and chooses what runs later predictions on a CPU. The arguments are
// as in [saving.LoadOptions]. Training, evaluation and the model's own weights are not affected.
func (m *Model) SetEngine(chosen saving.Engine, quantize tf.DType) error {
	if err := m.unmade(); err != nil {
		return err
	}
	settings, err := inference.Settings(exec.Engine(chosen), quantize)
	if err != nil {
		return err
	}
	if err := m.waitForSteps("SetEngine"); err != nil {
		return err
	}
	defer m.inUse.Unlock()
	m.prediction.Close()
	m.inference = settings
	return nil
}

// Prepare is like [saving.Signature.Prepare]. It compiles for each batch that Predict would make of the inputs.
func (s *Signature) Prepare(ctx context.Context, inputs tf.Named) (placement saving.Placement, err error) {
	m := s.modelOrNil()
	if err := m.unmade(); err != nil {
		return placement, err
	}
	prepare := func(batch []*tf.Tensor) error {
		if m.use() {
			defer m.inUse.RUnlock()
		}
		if c := m.compiled.Load(); c != nil && c.options.Eager {
			placement.Reason = errors.New("the model is compiled to run eagerly")
			return nil
		}
		traced, err := m.tracePrediction(batch, false)
		if err != nil {
			return err
		}
		placed, reason := traced.Compile(engine.NewScope(ctx), bridge.Unwrap(batch))
		placement = saving.Placement{LiteRT: placed.LiteRT, TensorFlow: placed.TensorFlow, Obstacles: slices.Clone(placed.Obstacles), Reason: reason}
		return ctx.Err()
	}
	if inputs == nil {
		row, reason := inference.OneRow(s.Inputs())
		if placement.Reason = reason; reason == nil {
			err = prepare(bridge.Wrap(row))
		}
		return placement, err
	}
	ordered := xslices.Map(tensorlist.Names(s.Inputs()), func(key string) *tf.Tensor { return inputs[key] })
	if err := tensorlist.FirstError(ordered); err != nil {
		return placement, err
	}
	batches, err := feed.New(data.FromTensors(ordered...), 0, m.graph.InputSpecs[0])
	if err == nil {
		err = batches.Unshuffled(ctx, len(ordered), prepare)
	}
	return placement, err
}

// ExportTFLite writes the model, with the weights of one step, as a file that LiteRT runs. Its inputs and outputs
// have the keys that [Model.Specs] gives. If LiteRT cannot run an op, the error names it.
func (m *Model) ExportTFLite(ctx context.Context, path string, options saving.TFLiteOptions) error {
	if err := m.unmade(); err != nil {
		return err
	}
	inputs, outputs := m.Specs()
	inputs, err := inference.Sized(inputs, options.Shapes)
	if err != nil {
		return err
	}
	traced, err := bridge.Trace("serve", inputs, m.infer)
	if err != nil {
		return err
	}
	defer traced.Close()
	return inference.WriteTFLite(ctx, path, traced, inputs, outputs, nil, options.Quantize)
}
