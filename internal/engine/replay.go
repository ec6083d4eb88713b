package engine

import (
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Replay makes the function's calls again on args, which include the captures, and returns new tensors.
func (d *definition) Replay(s *Scope, args []*Tensor) ([]*Tensor, error) {
	return Tidy(s, func(s *Scope) ([]*Tensor, error) {
		return d.ReplayWith(s, args, func(n *Node, inputs []*Tensor) ([]*Tensor, error) { return n.Rerun(s, inputs) })
	})
}

// ReplayWith is like Replay, but has run make each call.
func (d *definition) ReplayWith(s *Scope, args []*Tensor, run func(*Node, []*Tensor) ([]*Tensor, error)) ([]*Tensor, error) {
	if err := d.Opaque(); err != nil {
		return nil, err
	}
	if len(args) != len(d.args) {
		return nil, base.Errorf(base.InvalidArgument, "the function takes %d arguments, got %d", len(d.args), len(args))
	}
	actual := make(map[*value]*Tensor, len(d.nodes)+len(args))
	for i, arg := range d.args {
		actual[arg.v] = args[i]
		if arg.v.symbolic && args[i].IsSymbolic() && !base.Covers(arg.v.shape, args[i].Shape()) {
			actual[arg.v] = Apply(s, "EnsureShape", args[i:i+1], Attr{"shape", arg.v.shape}) // the nodes rely on it
		}
	}
	lookup := func(t *Tensor) *Tensor {
		if replaced, ok := actual[t.v]; ok {
			return replaced
		}
		return t
	}
	for _, n := range d.nodes {
		outputs, err := run(n, xslices.Map(n.Inputs, lookup))
		if err != nil {
			return nil, err
		}
		if len(outputs) != len(n.Outputs) { // Only a damaged file says so.
			return nil, base.Errorf(base.DataLoss, "a %s node declares %d outputs, and gives %d", n.Op, len(n.Outputs), len(outputs))
		}
		for i, output := range n.Outputs {
			actual[output.v] = outputs[i]
		}
	}
	return xslices.Map(d.outputs, func(t *Tensor) *Tensor { return lookup(t).In(s) }), nil
}
