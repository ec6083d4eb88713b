package keras

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// Export writes the model as a SavedModel for inference, with the weights of one
// step, even while it trains. The signature's keys are the names of the inputs
// and of the layers that give the outputs. A sole input or output that has no
// name of its own is "input" or "output".
func (m *Model) Export(ctx context.Context, dir string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	serve := tf.NewFunction(m.infer, tf.FunctionOptions{Name: "serve", Inputs: slices.Clone(m.inputs)})
	defer serve.Close()
	keys := mapSlice(m.outputs, func(output tf.Spec) string { return output.Name })
	return saving.Export(ctx, dir, saving.Module{
		Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: serve, Outputs: keys}},
		Variables:  m.Variables(),
		Lock:       m.stepping.RLocker(),
	})
}
