package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// In inference, a batch normalization is a scale and a shift for each channel. These rules move
// both into the kernel and bias of the convolution or product before it, after which TensorFlow
// can fuse the activation too.

// kernelCostRatio is how many times larger than one sample's result a variable
// kernel may be, for scaling it on each call to beat an unfused scale and shift.
const kernelCostRatio = 4

var (
	linear       = Sole(Named("linear", Op("Conv2D DepthwiseConv2dNative MatMul", Any, Named("kernel", Fixed))))
	biased       = Sole(Named("biased", Op("BiasAdd", linear, Named("bias", Fixed))))
	perChannelOf = func(ops string) Pattern { return Op(ops, Either(linear, biased), Named("factors", Fixed)) }
)

// isPerChannel reports whether the match has a number for each channel of a plain float32 layer.
func isPerChannel(m *Match) bool {
	layer, factors := m.Node("linear"), m.Tensor("factors").Shape()
	channelsFirst := func(n *engine.Node) bool { return n != nil && n.Str("data_format") == "NCHW" }
	return m.Tensor("linear").DType() == engine.Float32 && m.Tensor("kernel").Shape().Known() && !layer.Bool("transpose_b") &&
		!slices.ContainsFunc([]*engine.Node{layer, m.Node("biased"), m.Root}, channelsFirst) &&
		factors.Known() && factors.Equal(engine.Shape{m.Tensor("linear").Shape().Dim(-1)})
}

var foldScale = Rule{perChannelOf("Mul"), func(m *Match) []*engine.Tensor {
	layer, kernel, scale := m.Node("linear"), m.Tensor("kernel"), m.Tensor("factors")
	isCheap := areConstants(kernel, scale) || kernel.Shape().Size() <= kernelCostRatio*base.LeastSize(m.Tensor("linear").Shape())
	if !isPerChannel(m) || !isCheap {
		return nil
	}
	kernelScale := scale
	if layer.Op == "DepthwiseConv2dNative" {
		kernelScale = m.Apply("Reshape", scale, engine.Int32s(kernel.Shape()[2:]...))
	}
	y := m.Redo(layer, []*engine.Tensor{layer.Inputs[0], m.Apply("Mul", kernel, kernelScale)})
	if bias := m.Tensor("bias"); bias != nil {
		y = []*engine.Tensor{m.Apply("BiasAdd", y[0], m.Apply("Mul", bias, scale))}
	}
	return y
}}

var foldShift = Rule{perChannelOf("AddV2 BiasAdd"), func(m *Match) []*engine.Tensor {
	shift, bias := m.Tensor("factors"), m.Tensor("bias")
	switch {
	case !isPerChannel(m) || bias == nil && m.Root.Op == "BiasAdd":
		return nil
	case bias != nil:
		shift = m.Apply("AddV2", bias, shift)
	}
	return []*engine.Tensor{m.Apply("BiasAdd", m.Tensor("linear"), shift)}
}}

// ForExport adds a function's ops to the open trace of s, with its batch normalizations folded.
// With freeze, the variables that it only reads become constants.
func ForExport(s *engine.Scope, c *engine.Concrete, inputs []*engine.Tensor, freeze bool) ([]*engine.Tensor, error) {
	frozen := map[engine.ID]bool{}
	for i, arg := range c.Args()[c.InputCount():] {
		isOtherUse := func(n *engine.Node) bool {
			return n.Op != "ReadVariableOp" && slices.ContainsFunc(n.Inputs, func(t *engine.Tensor) bool { return t.ID() == arg.ID() })
		}
		frozen[c.Captures()[i].ID()] = freeze && !slices.ContainsFunc(c.Nodes(), isOtherUse)
	}
	freezeVariables := Rule{
		Op("ReadVariableOp", func(_ *Match, handle *engine.Tensor) bool { return frozen[handle.ID()] }),
		func(m *Match) []*engine.Tensor { return runNow(m.Root) },
	}
	pass := Pass{Name: "export", Rules: []Rule{freezeVariables, foldConstants, foldScale, foldShift}}
	return pass.Inline(s, c, slices.Concat(inputs, c.Captures()))
}
