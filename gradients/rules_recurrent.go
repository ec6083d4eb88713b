package gradients

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

var recurrentRules = ruleSet{
	"BlockLSTM":    blockLSTMGrad("BlockLSTMGrad"),
	"BlockLSTMV2":  blockLSTMGrad("BlockLSTMGradV2"),
	"GRUBlockCell": gruCellGrad,
	"CudnnRNN":     cuDNNGrad("CudnnRNNBackprop"),
	"CudnnRNNV2":   cuDNNGrad("CudnnRNNBackpropV2"),
	"CudnnRNNV3":   cuDNNGrad("CudnnRNNBackpropV3"),
}

const gatesHaveNoGradient = "only the states have gradients, but the target depends on a gate"

func blockLSTMGrad(kernel string) Rule {
	const cell, hidden = 1, 6
	return func(b *Backward) tensors {
		if slices.ContainsFunc([]int{0, 2, 3, 4, 5}, b.HasGrad) {
			return b.Fail(gatesHaveNoGradient)
		}
		inputs := slices.Concat(b.Inputs(), b.Outputs(), tensors{b.Grad(cell), b.Grad(hidden)})
		return append(tensors{nil}, b.like(kernel, inputs...)...)
	}
}

func cuDNNGrad(kernel string) Rule {
	return func(b *Backward) tensors {
		if !b.Bool("is_training") {
			return b.Fail("it keeps what the gradient needs only with is_training")
		}
		outputs := b.Outputs()
		return b.like(kernel, slices.Concat(b.Inputs(), outputs[:3], tensors{b.Grad(0), b.Grad(1), b.Grad(2)}, outputs[3:])...)
	}
}

// gruCellGrad completes the kernel, which stops at the gates' pre-activations.
func gruCellGrad(b *Backward) tensors {
	if slices.ContainsFunc([]int{0, 1, 2}, b.HasGrad) {
		return b.Fail(gatesHaveNoGradient)
	}
	x, h, reset := b.Input(0), b.Input(1), b.Output(0)
	d := b.like("GRUBlockCellGrad", slices.Concat(b.Inputs(), b.Outputs()[:3], tensors{b.Grad(3)})...)
	dCandidate, dGates := d[2], d[3]
	return b.each(given(d[0]), given(d[1]),
		func() *tf.Tensor { return matMul(tf.Concat(1, x, h), dGates, true, false) },
		func() *tf.Tensor { return matMul(tf.Concat(1, x, h.Mul(reset)), dCandidate, true, false) },
		func() *tf.Tensor { return dGates.Sum(0) },
		func() *tf.Tensor { return dCandidate.Sum(0) })
}
