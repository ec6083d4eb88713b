package engine

import (
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// MayAbortOn reports whether a call must run op by op to be safe. Some kernels, and
// the fused ones that the graph optimizer picks, abort or err on an empty tensor.
func (c *Concrete) MayAbortOn(inputs []*Tensor) bool {
	if !slices.ContainsFunc(inputs, func(t *Tensor) bool { return t.Shape().Size() == 0 }) {
		return false
	}
	if c.Opaque() != nil {
		return false // it can only run natively
	}
	return slices.ContainsFunc(c.withCallees(), func(d *definition) bool {
		return slices.ContainsFunc(d.nodes, func(n *Node) bool { return n.Traits().FragileWhenEmpty || n.Traits().Window != opinfo.NoWindow })
	})
}

// slidesOverNothing reports whether an eager op has no window to compute, which
// kernels get wrong; see package graphguards.
func (n *Node) slidesOverNothing() bool {
	kind := n.Traits().Window
	return kind != opinfo.NoWindow && !graphguards.WindowFits(n, kind, xslices.Map(n.Inputs, func(t *Tensor) []int { return t.Shape() }))
}

// zeroResult gives the result of such an op from shape inference alone: it is empty, or a gradient of zeros.
func (n *Node) zeroResult(s *Scope) ([]*Tensor, error) {
	o, err := newShapeInference()
	if err != nil {
		return nil, err
	}
	defer o.graph.Delete()
	values, err := o.infer(n)
	if err != nil {
		return nil, err
	}
	result, kind := values[0], n.Traits().Window
	if !result.shape.Known() || result.shape.Size() > 0 && (kind == opinfo.Convolution || kind == opinfo.Pooling) {
		return nil, fmt.Errorf("the input is too small: a result of shape %v cannot come from it", result.shape)
	}
	zeros := Zeros(nil, Spec{DType: result.dtype, Shape: result.shape})
	defer zeros.Close()
	return []*Tensor{zeros.In(s)}, zeros.Err()
}
