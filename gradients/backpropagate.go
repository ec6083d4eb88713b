package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A pass walks a record backwards once.
type pass struct {
	scope   *engine.Scope
	reached map[engine.ID]bool // what depends on a source
	terms   map[engine.ID][]Gradient
}

// backpropagate returns the gradient of each source, with nil Values if it has
// none. A nil seed stands for ones.
func backpropagate(tape *engine.Tape, targets, seeds, sources tensors) ([]Gradient, error) {
	nodes, err := tape.Nodes()
	if err != nil {
		return nil, err
	}
	grads := make([]Gradient, len(sources))
	outer := tape.BackwardScope(bridge.Unwrap(slices.Concat(targets, seeds)))
	kept, err := engine.Tidy(outer, func(s *engine.Scope) ([]*engine.Tensor, error) {
		p := pass{scope: s, reached: reachable(nodes, bridge.Unwrap(sources)), terms: map[engine.ID][]Gradient{}}
		for i, target := range targets {
			seed := bridge.Borrow(seeds[i], s)
			if seeds[i] == nil {
				seed = bridge.Borrow(target, s).OnesLike()
			}
			p.add((*engine.Tensor)(target), Gradient{Values: seed})
		}
		for _, n := range slices.Backward(nodes) {
			if err := p.step(n); err != nil {
				return nil, err
			}
		}
		var results tensors
		for i, source := range sources {
			grads[i] = p.total((*engine.Tensor)(source))
			results = append(results, grads[i].Values, grads[i].Indices)
		}
		return bridge.Unwrap(results), tensorlist.FirstFailure(results)
	})
	if err != nil {
		return nil, err
	}
	for i := range grads {
		grads[i].Values, grads[i].Indices = (*tf.Tensor)(kept[2*i]), (*tf.Tensor)(kept[2*i+1])
	}
	return grads, nil
}

func (p *pass) add(to *engine.Tensor, g Gradient) {
	if p.reached[to.ID()] {
		// A constant must join the pass, or rules would compute outside its trace.
		g.Values = bridge.Borrow(g.Values, p.scope)
		p.terms[to.ID()] = append(p.terms[to.ID()], g)
	}
}

func (p *pass) total(of *engine.Tensor) Gradient {
	terms := p.terms[of.ID()]
	if len(terms) == 0 {
		return Gradient{}
	}
	terms[0] = sum(terms)
	p.terms[of.ID()] = terms[:1]
	return terms[0]
}

// step passes the gradients of a node's outputs to its inputs.
func (p *pass) step(n *engine.Node) error {
	if !slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool { return len(p.terms[t.ID()]) > 0 }) {
		return nil
	}
	b := &Backward{node: n, scope: p.scope.On(n), inputs: n.Inputs, outputs: n.Outputs, needs: make([]bool, len(n.Inputs))}
	for i, input := range n.Inputs {
		b.needs[i] = p.reached[input.ID()]
	}
	if !slices.Contains(b.needs, true) {
		return nil
	}
	if (n.Op == "Identity" || n.Op == "ReadVariableOp") && n.Payload == nil { // keeps sparse rows sparse
		p.add(n.Inputs[0], p.total(n.Outputs[0]))
		return nil
	}
	rule, err := ruleFor(n)
	if rule == nil {
		return err
	}
	b.grads = make(tensors, len(n.Outputs))
	for i, output := range n.Outputs {
		if total := p.total(output); total.Values != nil {
			b.grads[i] = total.Dense()
		}
	}
	return p.distribute(b, rule(b))
}

func (p *pass) distribute(b *Backward, results tensors) error {
	if len(results) > len(b.inputs) {
		return b.Fail("the rule returned %d gradients for %d inputs", len(results), len(b.inputs))[0].Err()
	}
	if err := tensorlist.FirstFailure(results); err != nil {
		return err
	}
	for i, result := range results {
		if result == nil || !b.needs[i] {
			continue
		}
		input, g := b.inputs[i], Gradient{Values: result}
		if i == 0 && b.sparse.Indices != nil {
			g.Indices, g.Rows = b.sparse.Indices, b.sparse.Rows
		}
		want := tf.Spec{DType: tf.DType(input.DType()), Shape: tf.Shape(input.Shape())}
		if want.DType != tf.Resource && (result.DType() != want.DType || !result.Shape().Compatible(want.Shape)) {
			return b.Fail("input %d is %v, and its gradient is %v", i, want, result.Spec())[0].Err()
		}
		if want.DType != tf.Resource && result.IsSymbolic() && !knownAsWell(result.Shape(), want.Shape) {
			g.Values = result.EnsureShape(want.Shape) // later rules rely on it
		}
		p.add(input, g)
	}
	return nil
}

// knownAsWell reports whether a shape tells all that another, compatible one does.
func knownAsWell(shape, other tf.Shape) bool {
	return other == nil || slices.EqualFunc(shape, other, func(a, b int) bool { return a == b || b == tf.Unknown }) && shape != nil
}
