package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var activationRules = ruleSet{
	"Relu":          kernelOnOutput("ReluGrad"),
	"Relu6":         kernelOnOutput("Relu6Grad"),
	"Elu":           kernelOnOutput("EluGrad"),
	"Selu":          kernelOnOutput("SeluGrad"),
	"LeakyRelu":     kernelOnInput("LeakyReluGrad"),
	"Softplus":      kernelOnInput("SoftplusGrad"),
	"Softsign":      kernelOnInput("SoftsignGrad"),
	"ReluGrad":      activationKernelGrad("ReluGrad", noCurve),
	"Relu6Grad":     activationKernelGrad("Relu6Grad", noCurve),
	"LeakyReluGrad": activationKernelGrad("LeakyReluGrad", noCurve),
	"EluGrad":       activationKernelGrad("EluGrad", exponentialCurve),
	"SeluGrad":      activationKernelGrad("SeluGrad", exponentialCurve),
	"SoftplusGrad": activationKernelGrad("SoftplusGrad", func(g, dy, x *tf.Tensor) *tf.Tensor {
		return op.SigmoidGrad(x.Sigmoid(), g.Mul(dy))
	}),
	"SoftsignGrad": activationKernelGrad("SoftsignGrad", func(g, dy, x *tf.Tensor) *tf.Tensor {
		return g.Mul(dy).Mul(x.Sign().Mul(-2)).Div(x.Abs().Add(1).Pow(3))
	}),

	"Softmax":                             unary(func(g, _, y *tf.Tensor) *tf.Tensor { return softmaxGrad(g, y) }),
	"LogSoftmax":                          unary(func(g, _, y *tf.Tensor) *tf.Tensor { return g.Sub(g.Sum(-1, tf.KeepDims).Mul(y.Exp())) }),
	"SoftmaxCrossEntropyWithLogits":       crossEntropyGrad,
	"SparseSoftmaxCrossEntropyWithLogits": func(b *Backward) tensors { return tensors{logitsGrad(b)} },
	"CTCLossV2":                           ctcLossGrad,
	"CTCLoss":                             ctcLossGrad,

	"BiasAdd":   biasAddGrad,
	"BiasAddV1": biasAddGrad,
	"BiasAddGrad": func(b *Backward) tensors {
		return tensors{b.run("BiasAdd", b.Input(0).ZerosLike(), b.Grad(0))}
	},
}

// kernelOnOutput is the rule of y = f(x) whose gradient is kernel(g, y).
func kernelOnOutput(kernel string) Rule {
	return func(b *Backward) tensors { return tensors{b.run(kernel, b.Grad(0), b.Output(0))} }
}

// kernelOnInput is the rule of y = f(x) whose gradient is kernel(g, x).
func kernelOnInput(kernel string) Rule {
	return func(b *Backward) tensors {
		return b.each(func() *tf.Tensor { return b.run(kernel, b.Grad(0), b.Input(0)) })
	}
}

// activationKernelGrad is the rule of kernel(dy, at), which is linear in dy.
// curve gives the gradient of at.
func activationKernelGrad(kernel string, curve func(g, dy, at *tf.Tensor) *tf.Tensor) Rule {
	return func(b *Backward) tensors {
		g, at := b.Grad(0), b.Input(1)
		return b.each(
			func() *tf.Tensor { return b.run(kernel, g, at) },
			func() *tf.Tensor { return curve(g, b.Input(0), at) })
	}
}

// noCurve gives zeros rather than nothing, so that a gradient penalty still
// counts as connected to the biases before a ReLU.
func noCurve(_, _, at *tf.Tensor) *tf.Tensor { return at.ZerosLike() }

// exponentialCurve serves ELU and SELU, whose slope below zero is the output
// plus a constant.
func exponentialCurve(g, dy, y *tf.Tensor) *tf.Tensor { return onlyWhere(y.Less(0), g.Mul(dy)) }

func softmaxGrad(g, y *tf.Tensor) *tf.Tensor { return g.Sub(g.Mul(y).Sum(-1, tf.KeepDims)).Mul(y) }

// logitsGrad uses a cross-entropy's second output, softmax(logits) - labels.
// That output has a gradient of its own when gradients are differentiated.
func logitsGrad(b *Backward) *tf.Tensor {
	g := b.Grad(0).ExpandDims(-1).Mul(b.Output(1))
	if b.HasGrad(1) {
		g = g.Add(softmaxGrad(b.Grad(1), op.Softmax(b.Input(0))))
	}
	return g
}

func crossEntropyGrad(b *Backward) tensors {
	return b.each(
		func() *tf.Tensor { return b.unbroadcast(logitsGrad(b), 0) },
		func() *tf.Tensor {
			g := b.Grad(0).ExpandDims(-1).Mul(op.LogSoftmax(b.Input(0)))
			if b.HasGrad(1) {
				g = g.Add(b.Grad(1))
			}
			return b.unbroadcast(g, 1).Neg()
		})
}

func ctcLossGrad(b *Backward) tensors {
	if b.HasGrad(1) {
		return b.Fail("the CTC loss has no second derivative")
	}
	return tensors{b.Grad(0).ExpandDims(-1).Mul(b.Output(1))}
}

func biasAddGrad(b *Backward) tensors {
	return b.each(given(b.Grad(0)), func() *tf.Tensor {
		g := b.Grad(0)
		// As a matrix it is not merged into a convolution's gradient, where oneDNN sums it much more slowly.
		if channels := g.Shape().Dim(-1); g.Rank() > 3 && channels > 0 && b.Str("data_format") != "NCHW" {
			g = g.Reshape(-1, channels)
		}
		return b.run("BiasAddGrad", g)
	})
}
