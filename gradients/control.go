package gradients

import (
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/tf"
)

// A tape meets these ops only in a trace: eagerly, it sees the ops that they run.
// Calls need no rule, since under a tape they are always replayed.
var controlRules = ruleSet{
	"If": controlGrad, "StatelessIf": controlGrad,
	"Case": controlGrad, "StatelessCase": controlGrad,
	"While": controlGrad, "StatelessWhile": controlGrad,
}

// controlGrad needs values from inside the forward functions. Nothing has run yet, so
// the node is rewritten to return them too. No value is wrapped in an optional, as Python
// does, since TensorFlow cannot infer the types of those across branches.
func controlGrad(b *Backward) tensors {
	if !b.scope.TraceIsOpen() {
		return tensors{tf.Failed(tf.Errorf(tf.FailedPrecondition, "the gradient of a traced %s must be taken inside its trace", b.node.Op))}
	}
	differentiate := branchGradient
	if b.node.Traits().Control == opinfo.While {
		differentiate = loopGradient
	}
	grads, err := differentiate(b.node, b.scope, bridge.Unwrap(b.grads), b.needs)
	if err != nil {
		return tensors{tf.Failed(err)}
	}
	return bridge.Wrap(grads)
}

// denseGradients returns the gradient of each source, or nil where there is none.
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
