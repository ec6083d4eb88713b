package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// Simplify is applied to every function before it runs. It makes only TensorFlow's public ops.
var Simplify = Pass{
	Name:   "simplify",
	Rules:  []Rule{dropIdentity, foldConstants, foldTranspose, foldScale, foldShift},
	Bodies: true,
}

// dropIdentity removes what the boundaries of inlined calls leave, so that other rules see across them.
var dropIdentity = Rule{Op("Identity", Any), func(m *Match) []*engine.Tensor {
	if source, _ := m.Root.Inputs[0].Producer(); m.Root.Device() != "" || source != nil && source.MakesReference() {
		return nil // It copies.
	}
	return m.Root.Inputs
}}

// foldConstants is constant folding: it runs an op on constants now, unless its result is larger than they are.
var foldConstants = Rule{Any, func(m *Match) []*engine.Tensor {
	n := m.Root
	if !n.IsArithmetic() || !areConstants(n.Inputs...) || n.Device() != "" || Grows(n) {
		return nil
	}
	return runNow(n)
}}

// runNow returns nil if the op fails, which is then left to fail when the function runs.
func runNow(n *engine.Node) []*engine.Tensor {
	var host *engine.Scope
	if !runtime.HasOneDevice() {
		host = host.WithDevice("CPU:0")
	}
	results, _ := n.Rerun(host, xslices.Map(n.Inputs, func(t *engine.Tensor) *engine.Tensor { return t.Borrow(nil) }))
	return xslices.Map(results, func(t *engine.Tensor) *engine.Tensor {
		defer t.Close()
		return t.Detach()
	})
}

func areConstants(tensors ...*engine.Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *engine.Tensor) bool { return !t.IsConstant() })
}

// Grows reports whether a result of n may take more room than its inputs, or cannot be a constant.
func Grows(n *engine.Node) bool {
	size := 0
	for _, input := range n.Inputs {
		size += base.LeastSize(input.Shape())
	}
	return slices.ContainsFunc(n.Outputs, func(t *engine.Tensor) bool {
		return t.DType().Size() == 0 || !t.Shape().Known() || t.Shape().Size() > size
	})
}

const products = "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3"

// foldTranspose has a product read an operand transposed, in place of copying it so.
var foldTranspose = Rule{
	Either(Op(products, Named("transposed", swapsLastAxes)), Op(products, Any, Named("transposed", swapsLastAxes))),
	func(m *Match) []*engine.Tensor {
		n, flags := m.Root, [2]string{"adj_x", "adj_y"}
		if n.Op == "MatMul" {
			flags = [2]string{"transpose_a", "transpose_b"}
		} else if n.Outputs[0].DType().IsComplex() {
			return nil // Those flags also conjugate.
		}
		inputs := slices.Clone(n.Inputs)
		i := slices.Index(inputs, m.Tensor("transposed"))
		inputs[i] = m.Node("transposed").Inputs[0]
		return m.Redo(n, inputs, engine.Attr{Name: flags[i], Value: !n.Bool(flags[i])})
	},
}

var swapsLastAxes = Op("Transpose", Any, func(_ *Match, order *engine.Tensor) bool {
	if !order.IsConstant() {
		return false
	}
	axes, _ := order.Ints()
	rank := len(axes)
	return rank >= 2 && slices.Equal(axes, append(xslices.Range(0, rank-2), rank-1, rank-2))
})
