package engine

import (
	"encoding/binary"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// kernelCostRatio is how many times larger than one sample's result a variable
// kernel may be, for scaling it on each call to beat an unfused scale and shift.
const kernelCostRatio = 4

// Fold traces the function's ops into s, with the scales and shifts per channel
// that follow a convolution or a product moved into its kernel and bias. That is
// what becomes of a batch normalization, and lets TensorFlow fuse the activation.
// With freeze, the variables that the function only reads become constants.
func (c *Concrete) Fold(s *Scope, inputs []*Tensor, freeze bool) ([]*Tensor, error) {
	f := &folder{scope: s, uses: map[*value]int{}, frozen: map[*value]bool{}, fixed: map[*value]bool{}, linear: map[*value]linear{}}
	if freeze && s.Tracing() {
		s.trace.capturesLarge = false // TensorFlow prepares only the kernels that a function embeds
	}
	for _, capture := range c.args[len(c.args)-len(c.bound):] {
		f.frozen[capture.v] = freeze
	}
	for _, n := range c.nodes {
		for _, input := range n.Inputs {
			f.uses[input.v]++
			if n.Op != "ReadVariableOp" {
				delete(f.frozen, input.v)
			}
		}
	}
	for _, output := range c.outputs {
		f.uses[output.v]++
	}
	return c.replayWith(s, slices.Concat(inputs, c.bound), f.run)
}

// A folder's maps are keyed by the values of the original function.
type folder struct {
	scope  *Scope
	uses   map[*value]int
	frozen map[*value]bool // handles of variables
	fixed  map[*value]bool // computed from variables and constants alone
	linear map[*value]linear
}

// A linear is a convolution or a product of x and a kernel, plus a bias or nil.
type linear struct {
	node            *Node
	x, kernel, bias *Tensor
}

func (f *folder) isFixed(t *Tensor) bool { return f.fixed[t.v] || t.isConstant() }

func (f *folder) run(n *Node, inputs []*Tensor) ([]*Tensor, error) {
	pure := n.isArithmetic()
	if n.Op == "ReadVariableOp" || pure && !slices.ContainsFunc(n.Inputs, func(t *Tensor) bool { return !f.isFixed(t) }) {
		for _, output := range n.Outputs {
			f.fixed[output.v] = true
		}
		if f.frozen[n.Inputs[0].v] || pure && areConstants(inputs) && !grows(n) {
			return n.Rerun(nil, unscoped(inputs))
		}
	} else if l, ok := f.absorb(n, inputs); ok {
		f.linear[n.Outputs[0].v] = l
		// The shorter chain that this one replaces is pruned from the trace.
		y, err := l.node.Rerun(f.scope, []*Tensor{l.x, l.kernel})
		if err != nil || l.bias == nil {
			return y, err
		}
		sum := apply(f.scope, "BiasAdd", []*Tensor{y[0], l.bias})
		return []*Tensor{sum}, sum.Err()
	}
	return n.Rerun(f.scope, inputs)
}

// absorb returns the linear that gives the result of n, if there is one.
func (f *folder) absorb(n *Node, inputs []*Tensor) (linear, bool) {
	if len(inputs) != 2 || !f.isFixed(n.Inputs[1]) || inputs[0].DType() != Float32 || n.Str("data_format") == "NCHW" {
		return linear{}, false
	}
	operand := inputs[1]
	switch n.Op {
	case "Conv2D", "DepthwiseConv2dNative", "MatMul":
		return linear{node: n, x: inputs[0], kernel: operand}, operand.Shape().Known() && !n.Bool("transpose_b")
	}
	before := n.Inputs[0]
	l, ok := f.linear[before.v]
	if !ok || f.uses[before.v] != 1 || !operand.Shape().Known() || !operand.Shape().Equal(Shape{before.Shape().Dim(-1)}) {
		return l, false
	}
	switch {
	case n.Op == "Mul" && (areConstants([]*Tensor{l.kernel, operand}) || l.kernel.Shape().Size() <= kernelCostRatio*leastSize(before.Shape())):
		if l.bias != nil {
			l.bias = f.compute("Mul", l.bias, operand)
		}
		if l.node.Op == "DepthwiseConv2dNative" {
			operand = f.compute("Reshape", operand, shapeConstant(l.kernel.Shape()[2:]))
		}
		l.kernel = f.compute("Mul", l.kernel, operand)
	case n.Op != "AddV2" && n.Op != "BiasAdd":
		return l, false
	case l.bias == nil:
		l.bias = operand
	default:
		l.bias = f.compute("AddV2", l.bias, operand)
	}
	return l, true
}

// compute runs an op now if its inputs are constants, and otherwise traces it.
func (f *folder) compute(op string, inputs ...*Tensor) *Tensor {
	if areConstants(inputs) {
		return apply(nil, op, unscoped(inputs))
	}
	return apply(f.scope, op, inputs)
}

func areConstants(tensors []*Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *Tensor) bool { return !t.isConstant() })
}

func unscoped(tensors []*Tensor) []*Tensor {
	return xslices.Map(tensors, func(t *Tensor) *Tensor { return t.Borrow(nil) })
}

// grows reports whether a result of n may take more room than its inputs, or is no constant.
func grows(n *Node) bool {
	size := 0
	for _, input := range n.Inputs {
		size += leastSize(input.Shape())
	}
	return slices.ContainsFunc(n.Outputs, func(t *Tensor) bool {
		return t.DType().Size() == 0 || !t.Shape().Known() || t.Shape().Size() > size
	})
}

func shapeConstant(shape Shape) *Tensor {
	var data []byte
	for _, size := range shape {
		data = binary.NativeEndian.AppendUint64(data, uint64(size))
	}
	return FromBytes(Int64, Shape{len(shape)}, data)
}
