package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Custom returns what forward computes from inputs, with backward as its gradient
// rule. Gradients flow only to inputs, so pass the values of variables among them.
// An exported model keeps forward alone.
func Custom(s *tf.Scope, forward func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error), backward Rule, inputs ...*tf.Tensor) ([]*tf.Tensor, error) {
	if forward == nil || backward == nil {
		return nil, tf.Errorf(tf.InvalidArgument, "a custom gradient needs a forward function and a rule")
	}
	operands := bridge.Unwrap(inputs)
	if err := engine.FirstError(operands); err != nil {
		return nil, err
	}
	taped := engine.ScopeOf((*engine.Scope)(s), operands)
	unseen := taped.WithoutTapes()
	outputs, err := forward((*tf.Scope)(unseen), bridge.Wrap(borrowIn(unseen, operands)))
	if err != nil {
		return nil, err
	}
	joined, err := join(taped, &engine.Node{Op: "a custom function"}, operands, bridge.Unwrap(outputs), backward)
	return bridge.Wrap(joined), err
}

func borrowIn(s *engine.Scope, from []*engine.Tensor) []*engine.Tensor {
	return xslices.Map(from, func(t *engine.Tensor) *engine.Tensor { return t.Borrow(s) })
}

// join returns outputs again, as if the node had made them from inputs and rule
// were its gradient. The rule gets all that it needs from the recorded op, so it
// still holds when a traced function is replayed on other tensors.
func join(s *engine.Scope, as *engine.Node, inputs, outputs []*engine.Tensor, rule Rule) ([]*engine.Tensor, error) {
	count := len(outputs)
	if count == 0 {
		return nil, nil
	}
	var shifted Rule = func(b *Backward) tensors {
		inner := &Backward{
			node: as, scope: b.scope, inputs: b.inputs[count:], outputs: b.outputs[:count], grads: b.grads[:count], needs: b.needs[count:],
		}
		results := slices.Clone(rule(inner))
		if inner.sparse.Indices != nil {
			inner.sparse.Values = results[0]
			results[0] = inner.sparse.Dense()
		}
		return append(make(tensors, count), results...)
	}
	all := slices.Concat(outputs, inputs)
	joined, err := engine.Call{Op: "IdentityN", Scope: s, Inputs: all, Lists: []int{len(all)}, Payload: shifted}.Run()
	if err != nil {
		return nil, err
	}
	engine.CloseAll(joined[count:])
	return joined[:count:count], nil
}
