package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// loadedGrad calls the backward function that Python saved for a custom gradient.
func loadedGrad(b *Backward) []*tf.Tensor {
	backward, ok := b.node.Attr(engine.BackwardAttr).(*engine.Concrete)
	if !ok {
		return b.Fail("a loaded function has a custom gradient that its model does not hold in a usable form")
	}
	captures, results := b.Ints(engine.BackwardCapturesAttr), b.Ints(engine.BackwardResultsAttr)
	var arguments tensors
	for i := range len(backward.Inputs()) - len(captures) {
		arguments = append(arguments, b.Grad(i))
	}
	for _, i := range captures {
		arguments = append(arguments, b.Input(i))
	}
	outputs, err := backward.CallOp(b.scope, bridge.Unwrap(arguments)).Run()
	if err != nil {
		return tensors{tf.Failed(err)}
	}
	if len(outputs) != len(results) {
		return b.Fail("a loaded custom gradient returns sparse tensors, which are not supported")
	}
	grads := make(tensors, len(b.inputs))
	for i := range grads {
		if at := slices.Index(results, i); at >= 0 {
			grads[i] = (*tf.Tensor)(outputs[at])
		}
	}
	return grads
}
