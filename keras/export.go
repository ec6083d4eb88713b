package keras

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// ExportOptions are the settings of one call of ExportWith.
type ExportOptions struct {
	_ compat.Growable

	// InferenceOnly writes the weights as constants, with each batch normalization
	// folded into the convolution or dense layer before it. The result predicts
	// faster, and cannot be fine-tuned.
	InferenceOnly bool
}

// Export writes the model as a SavedModel for inference, with the weights of one
// step, even while it trains. The signature's keys are the names of the inputs
// and of the layers that give the outputs. A sole input or output that has no
// name of its own is "input" or "output".
func (m *Model) Export(ctx context.Context, dir string) error {
	return m.ExportWith(ctx, dir, ExportOptions{})
}

// ExportWith is like Export, with options.
func (m *Model) ExportWith(ctx context.Context, dir string, options ExportOptions) error {
	if err := m.unmade(); err != nil {
		return err
	}
	settings := tf.FunctionOptions{Name: "serve", Inputs: slices.Clone(m.graph.InputSpecs)}
	unfolded := tf.NewFunction(m.infer, settings)
	defer unfolded.Close()
	traced, err := (*exec.Function)(unfolded).Trace(nil)
	if err != nil {
		return err
	}
	module := saving.Module{Variables: m.Variables(), Attachments: m.attached()}
	if options.InferenceOnly {
		// The constants, and the variables that remain, must be of the same step.
		copies, err := copyCaptures(traced)
		defer closeVariables(copies)
		if err != nil {
			return err
		}
		captures := slices.Clone(traced.Captures())
		for i, v := range copies {
			if v != nil {
				captures[i] = (*engine.Variable)(v).Handle(nil)
			}
		}
		traced, module.Variables = traced.WithCaptures(captures), nil
	}
	serve := tf.NewFunction(func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
		outputs, err := passes.ForExport((*engine.Scope)(s), traced.Concrete, bridge.Unwrap(inputs), options.InferenceOnly)
		return bridge.Wrap(outputs), err
	}, settings)
	defer serve.Close()

	keys := tensorlist.Names(m.graph.OutputSpecs)
	module.Signatures = map[string]saving.Endpoint{saving.DefaultSignature: {Function: serve, Outputs: keys}}
	return saving.Export(ctx, dir, module)
}

// copyCaptures returns a copy of each variable that a trace captures, all from one step, and nil for each other capture.
func copyCaptures(traced *exec.Executable) (copies []*tf.Variable, err error) {
	defer traced.VariableLock().RLock().Unlock()
	copies = make([]*tf.Variable, len(traced.Captures()))
	for i, capture := range traced.Captures() {
		if v := (*tf.Variable)(capture.Variable()); v != nil && err == nil {
			value := v.Read(nil)
			copies[i], err = tf.NewVariable(value, tf.VariableOptions{Name: v.Name(), Frozen: !v.Trainable(), Device: v.Device()})
			value.Close()
		}
	}
	return copies, err
}
