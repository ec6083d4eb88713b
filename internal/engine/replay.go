package engine

import "github.com/tfgopher/tfgopher/internal/xslices"

// replay makes the function's calls again on args, and returns new tensors.
func (d *definition) replay(s *Scope, args []*Tensor) ([]*Tensor, error) {
	return Tidy(s, func(s *Scope) ([]*Tensor, error) {
		return d.replayWith(s, args, func(n *Node, inputs []*Tensor) ([]*Tensor, error) { return n.Rerun(s, inputs) })
	})
}

// Replay is like Call with the captures among args, but has run make each call.
func (c *Concrete) Replay(s *Scope, args []*Tensor, run func(n *Node, inputs []*Tensor) ([]*Tensor, error)) ([]*Tensor, error) {
	return c.replayWith(s, args, run)
}

func (d *definition) replayWith(s *Scope, args []*Tensor, run func(*Node, []*Tensor) ([]*Tensor, error)) ([]*Tensor, error) {
	if err := d.opaque(); err != nil {
		return nil, err
	}
	if len(args) != len(d.args) {
		return nil, Errorf(InvalidArgument, "the function takes %d arguments, got %d", len(d.args), len(args))
	}
	actual := make(map[*value]*Tensor, len(d.nodes)+len(args))
	for i, arg := range d.args {
		actual[arg.v] = args[i]
		if arg.v.symbolic && args[i].IsSymbolic() && !arg.v.shape.covers(args[i].Shape()) {
			actual[arg.v] = apply(s, "EnsureShape", args[i:i+1], Attr{"shape", arg.v.shape}) // the nodes rely on it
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
			return nil, Errorf(DataLoss, "a %s node declares %d outputs, and gives %d", n.Op, len(n.Outputs), len(outputs))
		}
		for i, output := range n.Outputs {
			actual[output.v] = outputs[i]
		}
	}
	return xslices.Map(d.outputs, func(t *Tensor) *Tensor { return lookup(t).In(s) }), nil
}
