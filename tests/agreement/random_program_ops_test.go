package agreement

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// A programOp has a twin of the same name in testdata/random_programs.py. Its
// signature lists the kinds of its operands and results:
//
//	b [batch, 3]   m [3, 3]   v [3]   s []
//	x any one kind   r any but s   n b or m   y one that broadcasts to the first operand
type programOp struct {
	signature string
	run       func(in []*tf.Tensor) []*tf.Tensor
}

func unaryOp(signature string, f func(*tf.Tensor) *tf.Tensor) programOp {
	return programOp{signature, func(in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{f(in[0])} }}
}

func binaryOp(signature string, f func(a, b *tf.Tensor) *tf.Tensor) programOp {
	return programOp{signature, func(in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{f(in[0], in[1])} }}
}

// Products are squashed and arguments kept in range, so that loops overflow nothing.
var programOps = func() map[string]programOp {
	type T = *tf.Tensor
	positive := func(x T) T { return x.Square().Add(1) }
	definite := func(m T) T { return m.Tanh().MatMul(m.Tanh().Transpose()).Add(tf.Eye(m.DType(), 3)) }
	return map[string]programOp{
		"neg":         unaryOp("x>x", (*tf.Tensor).Neg),
		"abs":         unaryOp("x>x", (*tf.Tensor).Abs),
		"sin":         unaryOp("x>x", (*tf.Tensor).Sin),
		"cos":         unaryOp("x>x", (*tf.Tensor).Cos),
		"tanh":        unaryOp("x>x", (*tf.Tensor).Tanh),
		"sigmoid":     unaryOp("x>x", (*tf.Tensor).Sigmoid),
		"erf":         unaryOp("x>x", (*tf.Tensor).Erf),
		"asinh":       unaryOp("x>x", (*tf.Tensor).Asinh),
		"stop":        unaryOp("x>x", (*tf.Tensor).StopGradient),
		"relu":        unaryOp("x>x", nn.ReLU),
		"elu":         unaryOp("x>x", nn.ELU),
		"softplus":    unaryOp("x>x", nn.Softplus),
		"exp":         unaryOp("x>x", func(x T) T { return x.Sin().Exp() }),
		"log":         unaryOp("x>x", func(x T) T { return positive(x).Log() }),
		"rsqrt":       unaryOp("x>x", func(x T) T { return positive(x).Rsqrt() }),
		"clip":        unaryOp("x>x", func(x T) T { return x.Clip(-0.375, 0.625) }),
		"floor":       unaryOp("x>x", func(x T) T { return x.Add(0.123).Floor() }),
		"ones":        unaryOp("x>x", (*tf.Tensor).OnesLike),
		"add":         binaryOp("xy>x", func(a, b T) T { return a.Add(b) }),
		"sub":         binaryOp("xy>x", func(a, b T) T { return b.Sub(a) }),
		"mul":         binaryOp("xy>x", func(a, b T) T { return nn.Softsign(a.Mul(b)) }),
		"div":         binaryOp("xy>x", func(a, b T) T { return a.Div(positive(b)) }),
		"pow":         binaryOp("xy>x", func(a, b T) T { return a.Sin().Add(1.5).Pow(b.Cos()) }),
		"atan2":       binaryOp("xy>x", func(a, b T) T { return a.Atan2(positive(b)) }),
		"maximum":     binaryOp("xy>x", func(a, b T) T { return a.Maximum(b) }),
		"where":       binaryOp("xy>x", func(a, b T) T { return tf.Where(a.Greater(0.123), a, b) }),
		"add_n":       binaryOp("xx>x", func(a, b T) T { return tf.AddN(a, b, a) }),
		"stack":       binaryOp("xx>x", func(a, b T) T { return tf.Stack(0, a, b).LogSumExp(0) }),
		"complex":     binaryOp("rr>r", func(a, b T) T { return tf.Complex(a, b).Conj().Mul(tf.Complex(b, a).Add(1)).Imag().Tanh() }),
		"mean":        unaryOp("x>s", func(x T) T { return x.Mean() }),
		"max":         unaryOp("x>s", func(x T) T { return x.Max() }),
		"sum_rows":    unaryOp("n>v", func(x T) T { return x.Sum(0) }),
		"prod_rows":   unaryOp("n>v", func(x T) T { return x.Sin().Prod(0) }),
		"last_row":    unaryOp("n>v", func(x T) T { return x.Slice(tf.At(-1)) }),
		"centre":      unaryOp("n>n", func(x T) T { return x.Sub(x.Mean(1, tf.KeepDims).Mul(0.5)) }),
		"cumsum":      unaryOp("r>r", func(x T) T { return x.CumSum(0) }),
		"softmax":     unaryOp("r>r", func(x T) T { return nn.Softmax(x, -1) }),
		"log_softmax": unaryOp("r>r", func(x T) T { return nn.LogSoftmax(x, -1) }),
		"reverse":     unaryOp("r>r", func(x T) T { return x.Reverse(0) }),
		"roll":        unaryOp("r>r", func(x T) T { return x.Roll(1, -1) }),
		"gather":      unaryOp("r>r", func(x T) T { return x.Gather([]int{2, 0, 2}, -1) }),
		"gather_rows": unaryOp("n>m", func(x T) T { return x.Gather([]int{0, 0, 0}, 0) }),
		"tile":        unaryOp("n>m", func(x T) T { return x.Tile(3, 1).Slice(tf.To(3)).Reshape(3, 3) }),
		"pad":         unaryOp("n>n", func(x T) T { return x.Pad([][2]int{{1, 0}, {0, 0}}, tf.PadOptions{}).Slice(tf.To(-1)) }),
		"reshape":     unaryOp("n>n", func(x T) T { return x.Transpose().Reshape(-1, 3) }),
		"segments":    unaryOp("m>m", func(x T) T { return x.SegmentSum([]int{2, 0, 2}, 3) }),
		"mask":        unaryOp("n>v", func(x T) T { return x.BooleanMask(x.Sum(1).Greater(0.123)).Sum(0) }),
		"diag":        unaryOp("v>m", (*tf.Tensor).Diag),
		"cholesky":    unaryOp("m>m", func(m T) T { return definite(m).Cholesky() }),
		"det":         unaryOp("m>s", func(m T) T { return definite(m).Det().Log() }),
		"solve":       binaryOp("mn>n", func(m, x T) T { return definite(m).Solve(x.Transpose()).Transpose() }),
		"broadcast":   binaryOp("nv>n", func(x, v T) T { return v.BroadcastTo(x.DynamicShape()) }),
		"bias":        binaryOp("nv>n", nn.BiasAdd),
		"matmul":      binaryOp("nm>n", func(a, b T) T { return a.MatMul(b).Tanh() }),
		"einsum":      binaryOp("nn>m", func(a, b T) T { return tf.Einsum("bi,bj->ij", a, b).Tanh() }),
		"scatter":     binaryOp("nv>n", func(x, v T) T { return x.ScatterNDUpdate(tf.FromSlice([]int32{0}, 1, 1), v.ExpandDims(0)) }),
		"entropy":     binaryOp("nn>s", func(a, b T) T { return nn.SoftmaxCrossEntropy(nn.Softmax(a, -1), b).Mean() }),
		"conv": binaryOp("nm>n", func(x, m T) T {
			return nn.Conv(x.ExpandDims(0), tf.Stack(0, m, m.Sin()), nn.ConvOptions{Padding: nn.Same}).Squeeze(0).Tanh()
		}),
		"unstack": {"m>vvv", func(in []T) []T { return in[0].Unstack(1) }},
		"split":   {"rr>rr", func(in []T) []T { return tf.Concat(-1, in[0], in[1]).Roll(1, -1).Split(2, -1) }},
		"top_k": {"r>rr", func(in []T) []T {
			values, indices := in[0].Add([]float64{0, 0.015625, 0.03125}).TopK(3)
			return []T{values, indices.Cast(values.DType())}
		}},
		"qr": {"m>mm", func(in []T) []T {
			q, r := in[0].Tanh().Add(tf.Eye(in[0].DType(), 3).Mul(4)).QR()
			return []T{q, r}
		}},
	}
}()
