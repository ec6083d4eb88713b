package gradients

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var variableRules = ruleSet{
	"ReadVariableOp":   passOn,
	"ResourceGather":   resourceGatherGrad,
	"ResourceGatherNd": resourceGatherNdGrad,
}

func resourceGatherGrad(b *Backward) tensors {
	handle, indices := b.Input(0), b.Input(1)
	held, _ := (*engine.Tensor)(handle).Held()
	if batchDims := b.Int("batch_dims"); batchDims != 0 || !held.Shape.Known() {
		whole := op.ReadVariableOp(b.Scope(), handle, b.DType("dtype"))
		return tensors{ungather(b.Grad(0), whole, indices, batchDims, batchDims)}
	}
	count := indices.DynamicSize()
	dims := []tf.Operand{count}
	for _, dim := range held.Shape[1:] {
		dims = append(dims, dim)
	}
	b.sparse = Gradient{Indices: indices.Reshape(-1), Rows: held.Shape[0]}
	return tensors{b.Grad(0).ReshapeTo(tf.ShapeOf(dims...))}
}

func resourceGatherNdGrad(b *Backward) tensors {
	indices := b.Input(1)
	shape := op.VariableShape(b.Scope(), b.Input(0), op.VariableShapeOutType(indices.DType()))
	return tensors{op.ScatterNd(indices, b.Grad(0), shape)}
}
