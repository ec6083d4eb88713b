package engine

import (
	"cmp"
	"fmt"
	"slices"
)

// A guard refuses arguments that would make a kernel abort the process. It runs
// before the op does, and before the op is added to a trace, where it lets pass
// whatever is not known yet.
type guard = func(n *Node) error

// guards holds the guard of each op that needs one.
var guards = map[string]guard{}

// protect adds a check to those that the ops have.
func protect(check guard, ops ...string) {
	for _, op := range ops {
		earlier := guards[op]
		if earlier == nil {
			guards[op] = check
			continue
		}
		guards[op] = func(n *Node) error {
			if err := earlier(n); err != nil {
				return err
			}
			return check(n)
		}
	}
}

// inputName is what the op's definition calls an input that no list comes before.
func (n *Node) inputName(i int) string { return n.op.def.InputArg[i].Name }

// ranked wants some inputs to have one rank.
func ranked(rank int, inputs ...int) guard {
	return func(n *Node) error {
		for _, i := range inputs {
			if shape := n.Inputs[i].Shape(); shape != nil && len(shape) != rank {
				return fmt.Errorf("%s must have rank %d, got shape %v", n.inputName(i), rank, shape)
			}
		}
		return nil
	}
}

// fragileWhenEmpty lists ops that can abort or err on an empty tensor inside a function,
// where no guard sees its size and oneDNN brings kernels of its own.
var fragileWhenEmpty = []string{
	"MaxPool", "MaxPool3D", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "Conv3DBackpropInputV2", "EncodePng",
}

// mayAbortOn reports whether a call must run op by op to be safe.
func (c *Concrete) mayAbortOn(inputs []*Tensor) bool {
	if !slices.ContainsFunc(inputs, func(t *Tensor) bool { return t.Shape().Size() == 0 }) {
		return false
	}
	if c.imported != nil && c.imported.opaque != nil {
		return false // it can only run natively
	}
	return slices.ContainsFunc(c.withCallees(), func(d *definition) bool {
		return slices.ContainsFunc(d.nodes, func(n *Node) bool { return slices.Contains(fragileWhenEmpty, n.Op) })
	})
}

// isEmptyConvolution reports whether n convolves an empty batch, for which oneDNN
// returns the shape of the input.
func (n *Node) isEmptyConvolution() bool {
	return (n.Op == "Conv2D" || n.Op == "Conv3D" || n.Op == "DepthwiseConv2dNative") && n.Inputs[0].Shape().Dim(0) == 0
}

// emptyOutputs returns the node's outputs from shape inference alone.
func (n *Node) emptyOutputs(s *Scope) ([]*Tensor, error) {
	o, err := newOracle()
	if err != nil {
		return nil, err
	}
	defer o.graph.Delete()
	values, err := o.infer(n)
	outputs := mapSlice(values, func(v *value) *Tensor { return FromBytes(v.dtype, v.shape, nil).In(s) })
	return outputs, cmp.Or(err, FirstError(outputs))
}
