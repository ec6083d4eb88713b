package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var matMulRules = ruleSet{
	"MatMul":        matMulGrad,
	"SparseMatMul":  matMulGrad,
	"BatchMatMul":   batchMatMulGrad,
	"BatchMatMulV2": batchMatMulGrad,
	"BatchMatMulV3": batchMatMulGrad,
	"Einsum":        einsumGrad,
	"Cross": func(b *Backward) tensors {
		return b.each(
			func() *tf.Tensor { return op.Cross(b.Input(1), b.Grad(0)) },
			func() *tf.Tensor { return op.Cross(b.Grad(0), b.Input(0)) })
	},
}

// product multiplies matrices, each flipped first if asked.
type product func(x, y *tf.Tensor, flipX, flipY bool) *tf.Tensor

// matMul flips by transposing.
func matMul(x, y *tf.Tensor, flipX, flipY bool) *tf.Tensor {
	return op.MatMul(x, y, op.MatMulTransposeA(flipX), op.MatMulTransposeB(flipY))
}

// batchMatMul flips by transposing and conjugating.
func batchMatMul(x, y *tf.Tensor, flipX, flipY bool) *tf.Tensor {
	return op.BatchMatMulV2(x, y, op.BatchMatMulV2AdjX(flipX), op.BatchMatMulV2AdjY(flipY))
}

// leftGrad is the gradient of x in multiply(x, y, flipX, flipY).
func (multiply product) leftGrad(g, y *tf.Tensor, flipX, flipY bool) *tf.Tensor {
	if flipX {
		return multiply(y, g, flipY, true)
	}
	return multiply(g, y, false, !flipY)
}

// rightGrad is the gradient of y in multiply(x, y, flipX, flipY).
func (multiply product) rightGrad(g, x *tf.Tensor, flipX, flipY bool) *tf.Tensor {
	if flipY {
		return multiply(g, x, true, flipX)
	}
	return multiply(x, g, !flipX, false)
}

func matMulGrad(b *Backward) tensors {
	g, x, y := b.Grad(0), b.Input(0), b.Input(1)
	flipX, flipY := b.Bool("transpose_a"), b.Bool("transpose_b")
	return b.each(
		func() *tf.Tensor {
			return product(matMul).leftGrad(g, conj(y).Cast(g.DType()), flipX, flipY).Cast(x.DType())
		},
		func() *tf.Tensor {
			return product(matMul).rightGrad(g, conj(x).Cast(g.DType()), flipX, flipY).Cast(y.DType())
		})
}

func batchMatMulGrad(b *Backward) tensors {
	g, x, y := b.Grad(0), b.Input(0), b.Input(1)
	flipX, flipY := b.Bool("adj_x"), b.Bool("adj_y")
	return b.each(
		func() *tf.Tensor {
			return sumBatchesTo(product(batchMatMul).leftGrad(g, y.Cast(g.DType()), flipX, flipY), x, y).Cast(x.DType())
		},
		func() *tf.Tensor {
			x := x.Cast(g.DType())
			if y.Rank() == 2 && !flipX && !flipY && x.Shape().Dim(-1) > 0 && g.Shape().Dim(-1) > 0 {
				// One tall product is much cheaper than one per batch and their sum.
				g, x := g.Reshape(-1, g.Shape().Dim(-1)), x.Reshape(-1, x.Shape().Dim(-1))
				return product(matMul).rightGrad(g, conj(x), false, false).Cast(y.DType())
			}
			return sumBatchesTo(product(batchMatMul).rightGrad(g, x, flipX, flipY), y, x).Cast(y.DType())
		})
}

// sumBatchesTo sums g down to the matrices x, whose batch axes were broadcast
// against those of other.
func sumBatchesTo(g, x, other *tf.Tensor) *tf.Tensor {
	shape := other.Shape()
	if shape != nil {
		shape = slices.Concat(shape[:len(shape)-2], tf.Shape{1, 1})
	}
	return sumTo(g, x, shape)
}
