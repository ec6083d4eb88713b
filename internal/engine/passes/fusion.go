package passes

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// Fuse merges each float32 product with the bias and ReLU that follow it, for routes that
// skip TensorFlow's graph optimizer. The fused kernel also keeps the product of a single
// row on the calling thread, where MatMul would wake the pool for it.
var Fuse = Pass{Name: "fuse", Rules: []Rule{fuseBias, fuseReLU}}

var fuseBias = Rule{Op("BiasAdd AddV2", Sole(Named("product", Op("MatMul"))), Named("bias", Any)), func(m *Match) []*engine.Tensor {
	product, result := m.Node("product"), m.Tensor("product")
	if result.DType() != engine.Float32 || product.Inputs[1].Shape().Size() <= 0 || !m.Tensor("bias").Shape().Equal(engine.Shape{result.Shape().Dim(1)}) {
		return nil
	}
	return m.Emit(engine.Call{Op: "_FusedMatMul", Inputs: append(slices.Clone(product.Inputs), m.Tensor("bias")), Lists: []int{1}, Attrs: []engine.Attr{
		{Name: "transpose_a", Value: product.Bool("transpose_a")},
		{Name: "transpose_b", Value: product.Bool("transpose_b")},
		{Name: "fused_ops", Value: []string{"BiasAdd"}},
	}})
}}

var fuseReLU = Rule{Op("Relu", Sole(Named("fused", Op("_FusedMatMul")))), func(m *Match) []*engine.Tensor {
	fused := m.Node("fused")
	if ops, _ := fused.Attr("fused_ops").([]string); len(ops) != 1 {
		return nil
	}
	return m.Redo(fused, fused.Inputs, engine.Attr{Name: "fused_ops", Value: []string{"BiasAdd", "Relu"}})
}}
