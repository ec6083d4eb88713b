package keras

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// ExportOptions are the settings of one call of ExportWith.
type ExportOptions struct {
	_ compat.Growable

	// InferenceOnly writes the weights as constants, with each batch normalization
	// folded into the convolution or dense layer before it. The result predicts
	// faster, and cannot be fine-tuned. Training waits while it is written.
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
	settings := tf.FunctionOptions{Name: "serve", Inputs: slices.Clone(m.inputs)}
	unfolded := tf.NewFunction(m.infer, settings)
	defer unfolded.Close()
	traced, err := (*engine.Function)(unfolded).Concrete(nil)
	if err != nil {
		return err
	}
	serve := tf.NewFunction(func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
		outputs, err := traced.Fold((*engine.Scope)(s), bridge.Unwrap(inputs), options.InferenceOnly)
		return bridge.Wrap(outputs), err
	}, settings)
	defer serve.Close()

	keys := xslices.Map(m.outputs, func(output tf.Spec) string { return output.Name })
	module := saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: serve, Outputs: keys}}}
	if options.InferenceOnly {
		// The constants, and the variables that remain, must be of the same step.
		m.stepping.RLock()
		defer m.stepping.RUnlock()
	} else {
		module.Variables, module.Lock = m.Variables(), m.stepping.RLocker()
	}
	return saving.Export(ctx, dir, module)
}
