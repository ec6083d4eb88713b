package activations

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// shrinkage is the half-width of the band that the two shrinks set to zero.
const shrinkage = 0.5

var formulas = map[Function]func(x *tf.Tensor) *tf.Tensor{
	CELU:          func(x *tf.Tensor) *tf.Tensor { return x.Maximum(0).Add(x.Minimum(0).Expm1()) },
	ELU:           op.Elu,
	Exponential:   (*tf.Tensor).Exp,
	GELU:          nn.GELU,
	GLU:           glu,
	HardShrink:    func(x *tf.Tensor) *tf.Tensor { return tf.Where(x.Abs().Greater(shrinkage), x, 0) },
	HardSigmoid:   nn.HardSigmoid,
	HardSiLU:      func(x *tf.Tensor) *tf.Tensor { return x.Mul(nn.HardSigmoid(x)) },
	HardTanh:      func(x *tf.Tensor) *tf.Tensor { return x.Clip(-1, 1) },
	LeakyReLU:     func(x *tf.Tensor) *tf.Tensor { return op.LeakyRelu(x, op.LeakyReluAlpha(0.2)) },
	Linear:        func(x *tf.Tensor) *tf.Tensor { return x },
	LogSigmoid:    nn.LogSigmoid,
	LogSoftmax:    op.LogSoftmax,
	Mish:          nn.Mish,
	ReLU:          op.Relu,
	ReLU6:         op.Relu6,
	SELU:          op.Selu,
	Sigmoid:       func(x *tf.Tensor) *tf.Tensor { return notes.SetLogits(x.Sigmoid(), x) },
	SiLU:          nn.SiLU,
	Softmax:       func(x *tf.Tensor) *tf.Tensor { return notes.SetLogits(op.Softmax(x), x) },
	Softplus:      op.Softplus,
	SoftShrink:    func(x *tf.Tensor) *tf.Tensor { return x.Sub(x.Clip(-shrinkage, shrinkage)) },
	Softsign:      op.Softsign,
	Sparsemax:     sparsemax,
	SparsePlus:    func(x *tf.Tensor) *tf.Tensor { return tf.Where(x.Less(1), op.Relu(x.Add(1)).Square().Mul(0.25), x) },
	SparseSigmoid: func(x *tf.Tensor) *tf.Tensor { return x.Add(1).Mul(0.5).Clip(0, 1) },
	Squareplus:    func(x *tf.Tensor) *tf.Tensor { return x.Add(x.Square().Add(4).Sqrt()).Mul(0.5) },
	Tanh:          (*tf.Tensor).Tanh,
	TanhShrink:    func(x *tf.Tensor) *tf.Tensor { return x.Sub(x.Tanh()) },
}

func glu(x *tf.Tensor) *tf.Tensor {
	if x.Shape().Dim(-1)%2 == 1 {
		return maths.Invalid("glu needs a last axis of even size, got shape %v", x.Shape())
	}
	halves := x.Split(2, -1)
	return halves[0].Mul(halves[1].Sigmoid())
}

// sparsemax projects each row onto the simplex.
func sparsemax(x *tf.Tensor) *tf.Tensor {
	sorted, _ := op.TopKV2(x, x.DynamicDim(-1))
	ranks := x.OnesLike().CumSum(-1)
	support := sorted.Greater(sorted.CumSum(-1).Sub(1).Div(ranks))
	size := support.Cast(x.DType()).Sum(-1, tf.KeepDims)
	cut := tf.Where(support, sorted, 0).Sum(-1, tf.KeepDims).Sub(1).Div(size)
	return x.Sub(cut).Maximum(0)
}
