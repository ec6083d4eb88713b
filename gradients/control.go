package gradients

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// A tape meets these ops only in a trace: eagerly, it sees the ops that they run.
// Calls need no rule, since under a tape they are always replayed.
var controlRules = ruleSet{
	"If": controlGrad, "StatelessIf": controlGrad,
	"Case": controlGrad, "StatelessCase": controlGrad,
	"While": controlGrad, "StatelessWhile": controlGrad,
}

func controlGrad(b *Backward) tensors {
	grads, err := engine.ControlGradient(b.node, b.scope, bridge.Unwrap(b.grads), b.needs, denseGradients)
	if err != nil {
		return tensors{tf.Failed(err)}
	}
	return bridge.Wrap(grads)
}

func denseGradients(tape *engine.Tape, targets, seeds, sources []*engine.Tensor) ([]*engine.Tensor, error) {
	grads, err := backpropagate(tape, bridge.Wrap(targets), bridge.Wrap(seeds), bridge.Wrap(sources))
	dense := make(tensors, len(grads))
	for i, g := range grads {
		if g.Values != nil {
			dense[i] = g.Dense()
		}
	}
	return bridge.Unwrap(dense), err
}
