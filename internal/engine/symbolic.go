package engine

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Symbolic returns free tensors: symbolic ones that belong to no trace. Ops on
// them give more of the same, and [Tensor.Producer] leads back through the nodes.
// The node of these has no op, only the payload and inputs.
func Symbolic(payload any, inputs []*Tensor, outputs []Spec) []*Tensor {
	n := &Node{Payload: payload, Inputs: xslices.Map(inputs, func(t *Tensor) *Tensor {
		if t == nil || t.IsSymbolic() {
			return t
		}
		return t.Detach()
	})}
	return n.produce(nil, nil, xslices.Map(outputs, symbolicValue))
}

// Placeholder returns a new symbolic tensor, to become an argument of a function.
func Placeholder(spec Spec) *Tensor { return &Tensor{v: symbolicValue(spec)} }

// Like returns a placeholder that can stand for t.
func (t *Tensor) Like() *Tensor { return t.LikeWithShape(t.Shape()) }

// LikeWithShape is Like, with another shape.
func (t *Tensor) LikeWithShape(shape Shape) *Tensor {
	placeholder := &Tensor{v: like(t)}
	placeholder.v.shape = shape
	return placeholder
}

func symbolicValue(spec Spec) *value {
	return &value{symbolic: true, dtype: spec.DType, shape: slices.Clone(spec.Shape)}
}

// produce makes values the node's next outputs, and returns them as tensors of s.
func (n *Node) produce(g *Graph, s *Scope, values []*value) []*Tensor {
	return xslices.Map(values, func(v *value) *Tensor {
		v.graph, v.node, v.index = g, n, len(n.Outputs)
		n.Outputs = append(n.Outputs, &Tensor{v: v})
		return &Tensor{v: v, scope: s}
	})
}

// Producer returns the node that a symbolic tensor is an output of, and which
// output. The node is nil for any other tensor, and for a function's argument.
func (t *Tensor) Producer() (*Node, int) {
	if !t.IsSymbolic() {
		return nil, 0
	}
	return t.v.node, t.v.index
}

// IsFree reports whether t is symbolic and belongs to no trace.
func (t *Tensor) IsFree() bool { return t.IsSymbolic() && t.v.isFree() }

func (v *value) isFree() bool { return v.symbolic && v.graph == nil }

// AnyFree reports whether any of the tensors is free.
func AnyFree(tensors []*Tensor) bool { return slices.ContainsFunc(tensors, (*Tensor).IsFree) }

func addFree(n *Node, s *Scope) ([]*Tensor, error) {
	if s.Tracing() {
		return nil, errors.New("a model's symbolic input cannot be used in a traced function: call the model there")
	}
	if n.op.def.IsStateful {
		return nil, errors.New("an op with state cannot go between layers: put it in a layer")
	}
	n.Inputs, n.lists, n.stack = xslices.Map(n.Inputs, (*Tensor).Detach), slices.Clone(n.lists), base.Callers()
	o, err := newShapeInference()
	if err != nil {
		return nil, err
	}
	defer o.graph.Delete()
	values, err := o.infer(n)
	if err != nil {
		return nil, err
	}
	return n.produce(nil, nil, values), nil
}
