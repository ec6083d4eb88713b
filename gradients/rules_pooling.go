package gradients

import "github.com/tfgopher/tfgopher/tf"

var poolingRules = ruleSet{
	"AvgPool":       avgPoolGrad("AvgPoolGrad"),
	"AvgPool3D":     avgPoolGrad("AvgPool3DGrad"),
	"AvgPoolGrad":   avgPoolGradGrad("AvgPool"),
	"AvgPool3DGrad": avgPoolGradGrad("AvgPool3D"),

	"MaxPool":           maxPoolGrad("MaxPoolGrad"),
	"MaxPoolV2":         maxPoolGrad("MaxPoolGradV2"),
	"MaxPool3D":         maxPoolGrad("MaxPool3DGrad"),
	"MaxPoolGrad":       maxPoolGradGrad("MaxPoolGradGrad"),
	"MaxPoolGradV2":     maxPoolGradGrad("MaxPoolGradGradV2"),
	"MaxPool3DGrad":     maxPoolGradGrad("MaxPool3DGradGrad"),
	"MaxPoolGradGrad":   maxPoolGradGrad("MaxPoolGrad"),
	"MaxPoolGradGradV2": maxPoolGradGrad("MaxPoolGradV2"),
	"MaxPool3DGradGrad": maxPoolGradGrad("MaxPool3DGrad"),
	"MaxPoolWithArgmax": func(b *Backward) tensors {
		return tensors{b.run("MaxPoolGradWithArgmax", b.Input(0), b.Grad(0), b.Output(1))}
	},

	"FractionalAvgPool": func(b *Backward) tensors {
		shape := b.Input(0).DynamicShape().Cast(tf.Int64)
		return tensors{b.run("FractionalAvgPoolGrad", shape, b.Grad(0), b.Output(1), b.Output(2))}
	},
	"FractionalMaxPool": func(b *Backward) tensors {
		return tensors{b.run("FractionalMaxPoolGrad", b.Input(0), b.Output(0), b.Grad(0), b.Output(1), b.Output(2))}
	},
}

func avgPoolGrad(kernel string) Rule {
	return func(b *Backward) tensors { return tensors{b.run(kernel, b.Input(0).DynamicShape(), b.Grad(0))} }
}

func avgPoolGradGrad(pool string) Rule {
	return func(b *Backward) tensors { return tensors{nil, b.run(pool, b.Grad(0))} }
}

// maxPoolGrad hands on the window and strides, where those are inputs.
func maxPoolGrad(kernel string) Rule {
	return func(b *Backward) tensors {
		return tensors{b.run(kernel, append(tensors{b.Input(0), b.Output(0), b.Grad(0)}, b.Inputs()[1:]...)...)}
	}
}

// maxPoolGradGrad is the rule of a kernel that moves its third input to or from
// the maxima. The transpose moves it back.
func maxPoolGradGrad(transpose string) Rule {
	return func(b *Backward) tensors {
		inputs := b.Inputs()
		inputs[2] = b.Grad(0)
		return b.each(inputs[0].ZerosLike, inputs[1].ZerosLike, func() *tf.Tensor { return b.run(transpose, inputs...) })
	}
}
