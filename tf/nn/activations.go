package nn

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// ReLU returns max(x, 0).
func ReLU(x *tf.Tensor) *tf.Tensor { return op.Relu(x) }

// ReLU6 returns x limited to the range from 0 to 6.
func ReLU6(x *tf.Tensor) *tf.Tensor { return op.Relu6(x) }

// LeakyReLU returns x where it is positive and slope*x elsewhere.
func LeakyReLU(x *tf.Tensor, slope float64) *tf.Tensor {
	return op.LeakyRelu(x, op.LeakyReluAlpha(float32(slope)))
}

// ELU returns x where it is positive and exp(x)-1 elsewhere.
func ELU(x *tf.Tensor) *tf.Tensor { return op.Elu(x) }

// SELU returns the scaled ELU of self-normalizing networks.
func SELU(x *tf.Tensor) *tf.Tensor { return op.Selu(x) }

// GELU returns x times the probability that a standard normal is below x.
func GELU(x *tf.Tensor) *tf.Tensor { return x.Mul(0.5).Mul(x.Mul(-1 / math.Sqrt2).Erfc()) }

// GELUTanh returns the approximation of GELU that BERT and GPT-2 use.
func GELUTanh(x *tf.Tensor) *tf.Tensor {
	cubic := x.Square().Mul(0.044715).Add(1).Mul(x)
	return x.Mul(0.5).Mul(cubic.Mul(math.Sqrt(2 / math.Pi)).Tanh().Add(1))
}

// SiLU returns x*sigmoid(x), also known as swish.
func SiLU(x *tf.Tensor) *tf.Tensor { return x.Mul(x.Sigmoid()) }

// Mish returns x*tanh(softplus(x)).
func Mish(x *tf.Tensor) *tf.Tensor { return x.Mul(Softplus(x).Tanh()) }

// Softplus returns log(1 + exp(x)).
func Softplus(x *tf.Tensor) *tf.Tensor { return op.Softplus(x) }

// Softsign returns x / (1 + |x|).
func Softsign(x *tf.Tensor) *tf.Tensor { return op.Softsign(x) }

// LogSigmoid returns log(sigmoid(x)), without underflow.
func LogSigmoid(x *tf.Tensor) *tf.Tensor { return Softplus(x.Neg()).Neg() }

// HardSigmoid rises in a straight line from 0 at -3 to 1 at 3.
func HardSigmoid(x *tf.Tensor) *tf.Tensor { return ReLU6(x.Add(3)).Div(6) }

// Softmax turns logits into probabilities that add up to 1 along an axis.
func Softmax(x *tf.Tensor, axis int) *tf.Tensor {
	return op.Softmax(x.SwapAxes(axis, -1)).SwapAxes(axis, -1)
}

// LogSoftmax returns the logarithm of Softmax, without underflow.
func LogSoftmax(x *tf.Tensor, axis int) *tf.Tensor {
	return op.LogSoftmax(x.SwapAxes(axis, -1)).SwapAxes(axis, -1)
}

// BiasAdd adds a vector along x's last axis. Unlike Add, it lets TensorFlow
// fuse the sum into the product or convolution before it.
func BiasAdd(x, bias *tf.Tensor) *tf.Tensor {
	if x.Rank() == 1 {
		return op.BiasAdd(x.ExpandDims(0), bias).Squeeze(0)
	}
	return op.BiasAdd(x, bias)
}
