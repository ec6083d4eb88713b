package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// reachable returns the values that depend on the sources through the nodes.
func reachable(nodes []*engine.Node, sources []*engine.Tensor) map[engine.ID]bool {
	reached := make(map[engine.ID]bool, len(nodes))
	for _, source := range sources {
		reached[source.ID()] = true
	}
	for _, n := range nodes {
		if n.Op == "StopGradient" || !slices.ContainsFunc(n.Inputs, func(t *engine.Tensor) bool { return reached[t.ID()] }) {
			continue
		}
		for _, output := range n.Outputs {
			if base.IsDifferentiable(output.DType()) {
				reached[output.ID()] = true
			}
		}
	}
	return reached
}

// zeroGradient returns the gradient of zeros for t, which may be a variable's handle.
func zeroGradient(t *engine.Tensor) *engine.Tensor {
	if t.DType() != engine.Resource {
		return engine.Apply(nil, "ZerosLike", []*engine.Tensor{t})
	}
	held, ok := t.Held()
	if !ok {
		return engine.Failed(base.Errorf(base.Unimplemented, "a resource that is not known to be a variable has no gradient"))
	}
	if held.Shape.Known() {
		return engine.Zeros(t.Scope(), held)
	}
	return zeroGradient(engine.Apply(nil, "ReadVariableOp", []*engine.Tensor{t}, engine.Attr{Name: "dtype", Value: held.DType}))
}
