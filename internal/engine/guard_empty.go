package engine

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Some kernels abort or err on an empty tensor. An eager op is safe from them by
// its guard, or by emptyOutputs. Neither sees inside a native function, so one that
// gets an empty tensor and has such an op runs op by op.
var (
	convolutions           = []string{"Conv2D", "Conv3D", "DepthwiseConv2dNative"}
	transposedConvolutions = []string{"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"}
	fragileWhenEmpty       = slices.Concat(convolutions, transposedConvolutions, []string{"MaxPool", "MaxPool3D", "EncodePng"})
)

// mayAbortOn reports whether a call must run op by op to be safe.
func (c *Concrete) mayAbortOn(inputs []*Tensor) bool {
	if !slices.ContainsFunc(inputs, func(t *Tensor) bool { return t.Shape().Size() == 0 }) {
		return false
	}
	if c.opaque() != nil {
		return false // it can only run natively
	}
	return slices.ContainsFunc(c.withCallees(), func(d *definition) bool {
		return slices.ContainsFunc(d.nodes, func(n *Node) bool { return slices.Contains(fragileWhenEmpty, n.Op) })
	})
}

// isEmptyConvolution reports whether n convolves an empty batch, for which oneDNN
// returns the shape of the input.
func (n *Node) isEmptyConvolution() bool {
	return slices.Contains(convolutions, n.Op) && n.Inputs[0].Shape().Dim(0) == 0
}

// emptyOutputs returns the node's outputs from shape inference alone.
func (n *Node) emptyOutputs(s *Scope) ([]*Tensor, error) {
	o, err := newOracle()
	if err != nil {
		return nil, err
	}
	defer o.graph.Delete()
	values, err := o.infer(n)
	outputs := xslices.Map(values, func(v *value) *Tensor { return FromBytes(v.dtype, v.shape, nil).In(s) })
	return outputs, cmp.Or(err, FirstError(outputs))
}
