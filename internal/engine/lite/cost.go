package lite

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// workOf counts the arithmetic of the products and convolutions among the nodes. An unknown size counts as 1.
func workOf(nodes []*engine.Node) (work float64) {
	for _, n := range nodes {
		size := func(t *engine.Tensor) float64 { return float64(base.LeastSize(t.Shape())) }
		dim := func(t *engine.Tensor, axis int) float64 { return float64(max(t.Shape().Dim(axis), 1)) }
		switch traits := n.Traits(); {
		case n.Op == "DepthwiseConv2dNative":
			work += 2 * size(n.Outputs[0]) * dim(n.Inputs[1], 0) * dim(n.Inputs[1], 1)
		case traits.Window == opinfo.Convolution:
			work += 2 * size(n.Outputs[0]) * size(n.Inputs[1]) / dim(n.Inputs[1], -1)
		case traits.Window == opinfo.InputGradient:
			work += 2 * size(n.Inputs[2]) * size(n.Inputs[1]) / dim(n.Inputs[1], -1)
		case (traits.Cost == opinfo.Product || traits.Cost == opinfo.BatchedProduct || traits.Cost == opinfo.Contraction) && len(n.Inputs) == 2:
			work += 2 * size(n.Outputs[0]) * dim(n.Inputs[0], -1) // The summed axis is nearly always the last.
		}
	}
	return work
}

// maxTableBytes is the size above which a weight that takes part in little arithmetic is taken for an embedding.
const maxTableBytes = 1 << 20

// An Estimate weighs what compiling a function costs against what it saves. Both are in nanoseconds of a typical core.
type Estimate struct {
	nodes, work, weightBytes float64
}

// NewEstimate looks at a function whose sizes may be unknown.
func NewEstimate(c *engine.Concrete) Estimate {
	e := Estimate{nodes: float64(len(c.Nodes())), work: workOf(c.Nodes())}
	for _, n := range c.Nodes() {
		for _, input := range n.Inputs {
			if input.IsConstant() {
				e.weightBytes += float64(input.ByteSize())
			}
		}
	}
	for _, capture := range c.Captures() {
		if size := capture.ByteSize(); size <= maxTableBytes || e.work > float64(size)/4 {
			e.weightBytes += float64(size)
		}
	}
	return e
}

// Gains reports whether the function has any of the ops at which LiteRT is the faster.
func (e Estimate) Gains() bool { return e.work > 0 }

// Calls returns after how many calls a compilation has paid for itself, on inputs that are scale times the smallest.
func (e Estimate) Calls(scale int) float64 {
	cost := 10e6 + 100e3*e.nodes + 5*e.weightBytes
	gain := 10e3 + 2e3*e.nodes + 0.005*e.work*float64(scale) + 0.05*e.weightBytes
	return cost / gain
}
