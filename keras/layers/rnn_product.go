package layers

import (
	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A recurrentProduct computes addend + h·kernel at each step.
//
// The kernel's gradient is the sum of hᵀ·d over the steps, where d is the gradient
// of the addend. One large product after the loop computes that much faster than
// a small one in each step. To get the h of all steps there, each step also takes a
// slot of zeros, and hands its h back as that slot's gradient. Both rules are made
// of plain ops, so they have gradients of their own.
type recurrentProduct struct {
	kernel   *tf.Tensor
	kept     *tf.Tensor // the mask of recurrent dropout, or nil
	first    int        // where its rows are among those of a step
	deferred bool
}

// prepare returns the tensors of which add needs a row.
func (p *recurrentProduct) prepare(s *tf.Scope, addends *tf.Tensor) []*tf.Tensor {
	if p.deferred = p.kernel.Rank() == 2 && taping(s, addends); !p.deferred {
		return []*tf.Tensor{addends}
	}
	withSlots := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0], zerosFor(in[0], 2, in[1].Shape()[:1], in[0].DType())}, nil
	}
	outputs, err := gradients.Custom(s, withSlots, kernelGradient, addends, p.kernel)
	if err != nil {
		return []*tf.Tensor{tf.Failed(err)}
	}
	return outputs
}

func kernelGradient(b *gradients.Backward) []*tf.Tensor {
	grads := []*tf.Tensor{b.Grad(0), nil}
	if b.Needs(1) {
		grads[1] = op.MatMul(mergeSteps(b.Grad(1)), mergeSteps(b.Grad(0)), op.MatMulTransposeA(true))
	}
	return grads
}

func (p *recurrentProduct) add(s *tf.Scope, rows []*tf.Tensor, h *tf.Tensor) *tf.Tensor {
	addend := rows[p.first]
	if p.kept != nil {
		h = h.Mul(p.kept)
	}
	switch {
	case p.kernel.Rank() > 2:
		return addend.Add(nn.Conv(h, p.kernel, nn.ConvOptions{Padding: nn.Same}))
	case !p.deferred:
		return addend.Add(h.MatMul(p.kernel))
	}
	sum := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return one(in[0].Add(in[2].MatMul(in[3]))) }
	outputs, err := gradients.Custom(s, sum, stepGradient, addend, rows[p.first+1], h, p.kernel)
	return sole(nil, outputs, err)
}

func stepGradient(b *gradients.Backward) []*tf.Tensor {
	grads := []*tf.Tensor{b.Grad(0), b.Input(2), nil}
	if b.Needs(2) {
		grads[2] = op.MatMul(b.Grad(0), b.Input(3), op.MatMulTransposeB(true))
	}
	return grads
}
