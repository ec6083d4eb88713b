package operations

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// onAxis is for an activation that works along the last axis.
func onAxis(f activations.Function) definition {
	return definition{operands: "x", settings: "axis=-1", run: func(a *arguments) *tensor {
		x, axis := a.x(), setting(a, "axis", -1)
		if axis, given := a.values["axis"]; given && axis == nil {
			return f.Apply(x.Reshape(-1)).ReshapeTo(x.DynamicShape())
		}
		if axis == -1 || axis == x.Rank()-1 {
			return f.Apply(x)
		}
		return f.Apply(x.SwapAxes(axis, -1)).SwapAxes(axis, -1)
	}}
}

// channelsFirst reads the setting "data_format".
func (a *arguments) channelsFirst() bool {
	return a.has("data_format") && choice(a, "data_format", map[string]bool{"channels_last": false, "channels_first": true})
}

func (a *arguments) padding() nn.Padding {
	return choice(a, "padding", map[string]nn.Padding{"valid": nn.Valid, "same": nn.Same, "causal": nn.Causal})
}

func pooling(pool func(*tensor, nn.PoolOptions) *tensor) definition {
	return definition{operands: "inputs", settings: "pool_size strides=None padding=valid data_format=None", run: func(a *arguments) *tensor {
		return pool(a.tensor("inputs"), nn.PoolOptions{
			Window: setting[[]int](a, "pool_size", nil), Strides: setting[[]int](a, "strides", nil), Padding: a.padding(), ChannelsFirst: a.channelsFirst(),
		})
	}}
}

func blocks(move func(*tensor, int) *tensor) definition {
	return definition{operands: "x", settings: "block_size data_format=channels_last", run: func(a *arguments) *tensor {
		a.values["images"] = a.values["x"]
		return onImages(a, func(x *tensor) *tensor { return move(x, setting(a, "block_size", 0)) })
	}}
}

func init() {
	table := map[string]definition{
		"Softmax": onAxis(activations.Softmax), "LogSoftmax": onAxis(activations.LogSoftmax),
		"Sparsemax": onAxis(activations.Sparsemax), "Glu": onAxis(activations.GLU),
		"MaxPool": pooling(nn.MaxPool), "AveragePool": pooling(nn.AveragePool),
		"DepthToSpace": blocks(nn.DepthToSpace), "SpaceToDepth": blocks(nn.SpaceToDepth),
		"LeakyRelu": {operands: "x", settings: "negative_slope=0.2", run: func(a *arguments) *tensor {
			return nn.LeakyReLU(a.x(), setting(a, "negative_slope", 0.2))
		}},
		"Elu": {operands: "x", settings: "alpha=1.0", run: func(a *arguments) *tensor {
			y := nn.ELU(a.x())
			return tf.Where(a.x().Greater(0), y, y.Mul(setting(a, "alpha", 1.0)))
		}},
		"Celu": {operands: "x", settings: "alpha=1.0", run: func(a *arguments) *tensor {
			alpha := setting(a, "alpha", 1.0)
			return activations.CELU.Apply(a.x().Div(alpha)).Mul(alpha)
		}},
		"Gelu": {operands: "x", settings: "approximate=True", run: func(a *arguments) *tensor {
			if setting(a, "approximate", true) {
				return nn.GELUTanh(a.x())
			}
			return nn.GELU(a.x())
		}},
		"OneHot": {operands: "x", settings: "num_classes axis=-1 dtype=None sparse==False", run: func(a *arguments) *tensor {
			y := a.x().Cast(tf.Int64).OneHot(setting(a, "num_classes", 0), setting(a, "dtype", tf.Float32))
			return y.MoveAxis(-1, setting(a, "axis", -1))
		}},
		"Moments": {operands: "x", settings: "axes keepdims=False synchronized=False", runMany: func(a *arguments) []*tensor {
			a.values["axis"] = a.values["axes"]
			mean, variance := nn.Moments(a.x(), a.axes()...)
			return []*tensor{mean, variance}
		}},
		"Normalize": {operands: "x", settings: "axis=-1 order=2 epsilon=None", run: func(a *arguments) *tensor {
			x, least, order := a.x(), setting(a, "epsilon", epsilon), setting(a, "order", 2.0)
			axes := append(a.axes(), tf.KeepDims)
			if order == 2 {
				return x.Mul(x.Square().Sum(axes...).Maximum(least * least).Rsqrt())
			}
			return x.Div(x.Abs().Pow(order).Sum(axes...).Pow(1 / order).Maximum(least))
		}},
	}
	for class, f := range map[string]activations.Function{
		"Relu": activations.ReLU, "Relu6": activations.ReLU6, "Sigmoid": activations.Sigmoid, "Softplus": activations.Softplus,
		"Softsign": activations.Softsign, "Silu": activations.SiLU, "Selu": activations.SELU, "LogSigmoid": activations.LogSigmoid,
		"HardSigmoid": activations.HardSigmoid, "HardSilu": activations.HardSiLU, "HardTanh": activations.HardTanh,
		"TanhShrink": activations.TanhShrink, "SparsePlus": activations.SparsePlus, "SparseSigmoid": activations.SparseSigmoid,
	} {
		table[class] = onFloats(f.Apply)
	}
	table["Silu"], table["HardSilu"] = table["Silu"].named("swish"), table["HardSilu"].named("hard_swish")
	define("nn", table)
}
