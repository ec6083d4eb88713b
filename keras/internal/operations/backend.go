package operations

import (
	"cmp"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// This file has the functions of Keras 2's keras.backend, and those of keras.activations and keras.random.

// epsilon is Keras's default for keras.backend.epsilon.
const epsilon = 1e-7

func plainValue(signature string, run func(a *arguments) any) row {
	return row{signature: signature, run: run}
}

func init() {
	table := map[string]row{
		"epsilon":   plainValue("", func(*arguments) any { return epsilon }),
		"floatx":    plainValue("", func(*arguments) any { return "float32" }),
		"int_shape": plainValue("x", shapeAsList),
		"ndim":      plainValue("x", rankOf),
		"dtype":     plainValue("x", func(a *arguments) any { return a.x().DType().String() }),
		"shape":     ofOne((*tensor).DynamicShape),

		"sum":            keepingIntegers("Sum", backendReduction, (*tensor).Sum),
		"prod":           keepingIntegers("Prod", backendReduction, (*tensor).Prod),
		"mean":           keepingIntegers("Mean", backendReduction, (*tensor).Mean),
		"sqrt":           ofOne(func(x *tensor) *tensor { return x.Maximum(0).Sqrt() }),
		"pow":            like("Power", "x>x1 a>x2"),
		"clip":           own("x min_value max_value", clipV2),
		"cast":           like("Cast", "x dtype"),
		"cast_to_floatx": ofOne(func(x *tensor) *tensor { return x.Cast(tf.Float32) }),
		"argmax":         own("x axis=-1", func(a *arguments) *tensor { return a.x().ArgMax(setting(a, "axis", 0)).Cast(tf.Int64) }),
		"argmin":         own("x axis=-1", func(a *arguments) *tensor { return a.x().ArgMin(setting(a, "axis", 0)).Cast(tf.Int64) }),
		"cumsum":         like("Cumsum", "x axis=0"),
		"cumprod":        like("Cumprod", "x axis=0"),
		"l2_normalize":   own("x axis=None", l2Normalize),
		"dot":            like("Dot", "x>x1 y>x2"),
		"batch_dot": {signature: "x y axes=None", run: batchDot, sameInV1: func(a *arguments) bool {
			return a.x().Rank() <= 3 && a.tensor("y").Rank() <= 3
		}},
		"switch": own("condition then_expression else_expression", func(a *arguments) *tensor {
			pair := a.promoted("then_expression", "else_expression")
			return tf.Where(withRank(truth(a.tensor("condition")), pair[0].Rank()), pair[0], pair[1])
		}),

		"constant": own("value dtype=None shape=None", func(a *arguments) *tensor {
			a.values["dtype"] = cmp.Or(a.values["dtype"], any("float32"))
			return constant(a)
		}),
		"zeros": filled("shape dtype=None", 0), "ones": filled("shape dtype=None", 1),
		"zeros_like": like("ZerosLike", "x dtype=None"), "ones_like": like("OnesLike", "x dtype=None"),
		"eye":           own("size>N dtype=None", eye),
		"arange":        own("start stop=None step=1 dtype=int32", arange),
		"stop_gradient": like("StopGradient", "variables>variable"),
		"one_hot":       own("indices>x num_classes>depth", oneHot),

		"reshape":            like("Reshape", "x shape>newshape"),
		"flatten":            like("Ravel", "x"),
		"batch_flatten":      ofOne(batchFlatten),
		"transpose":          like("Transpose", "x"),
		"permute_dimensions": like("Transpose", "x pattern>axes"),
		"expand_dims":        like("ExpandDims", "x axis=-1"),
		"squeeze":            like("Squeeze", "x axis"),
		"concatenate":        like("Concatenate", "tensors>xs axis=-1"),
		"stack":              like("Stack", "x axis=0"),
		"tile":               like("Tile", "x n>repeats"),
		"repeat_elements":    like("Repeat", "x rep>repeats axis"),
		"repeat": own("x n", func(a *arguments) *tensor {
			a.values["x"], a.values["repeats"] = a.x().ExpandDims(1), []any{1, a.values["n"], 1}
			return tile(a)
		}),
		"reverse": own("x axes>axis", func(a *arguments) *tensor { return a.x().Reverse(a.axes()...) }),
		"gather":  own("reference>x indices", func(a *arguments) *tensor { return a.x().Gather(a.tensor("indices"), 0) }),
		"temporal_padding": own("x padding=1,1", func(a *arguments) *tensor {
			return a.x().Pad([][2]int{{}, setting(a, "padding", [2]int{}), {}}, tf.PadOptions{})
		}),
		"spatial_2d_padding": own("x>images padding=None data_format=None", func(a *arguments) *tensor {
			widths := setting(a, "padding", [2][2]int{{1, 1}, {1, 1}})
			return onImages(a, func(x *tensor) *tensor { return x.Pad([][2]int{{}, widths[0], widths[1], {}}, tf.PadOptions{}) })
		}),
		"resize_images": {
			signature: "x>images height_factor width_factor data_format interpolation=nearest", run: resizeByFactors,
			sameInV1: func(a *arguments) bool { return a.values["interpolation"] == "nearest" },
		},

		"relu": own("x alpha>negative_slope=0.0 max_value=None threshold=0.0", relu),
		"elu":  like("Elu", "x alpha=1.0"), "softmax": like("Softmax", "x axis=-1"),
		"hard_sigmoid": ofOne(func(x *tensor) *tensor { return x.Mul(0.2).Add(0.5).Clip(0, 1) }),
		"conv1d":       like("Conv", "x>inputs kernel strides=1 padding=valid data_format=None dilation_rate=1"),
		"conv2d":       like("Conv", "x>inputs kernel strides=1,1 padding=valid data_format=None dilation_rate=1,1"),
		"pool2d": {signature: "x>inputs pool_size strides=1,1 padding=valid data_format=None pool_mode=max", translate: func(a *arguments) string {
			return choice(a, "pool_mode", map[string]string{"max": "MaxPool", "avg": "AveragePool"})
		}},
		"binary_crossentropy":      like("BinaryCrossentropy", "target output from_logits=False"),
		"categorical_crossentropy": like("CategoricalCrossentropy", "target output from_logits=False axis=-1"),
		"ctc_batch_cost": own("y_true y_pred input_length label_length", func(a *arguments) *tensor {
			whole := func(name string) *tensor { return a.tensor(name).Cast(tf.Int32) }
			logits := a.tensor("y_pred").Add(epsilon).Log()
			blank := logits.Shape().Dim(-1) - 1
			return nn.CTCLoss(whole("y_true"), logits, whole("label_length").Reshape(-1), whole("input_length").Reshape(-1), blank).ExpandDims(1)
		}),

		"dropout":          {signature: "x level>rate noise_shape=None seed>_=None", run: dropout, random: true},
		"random_normal":    normal(kerasNormal, (*tf.Random).Normal),
		"truncated_normal": normal(kerasNormal, (*tf.Random).TruncatedNormal),
		"random_uniform":   uniform(kerasUniform),
	}
	likeEach(table, "x", "abs=Absolute square=Square exp=Exp log=Log round=Round sign=Sign sin=Sin cos=Cos tanh=Tanh sigmoid=Sigmoid softplus=Softplus softsign=Softsign")
	likeEach(table, "x>x1 y>x2", "equal=Equal not_equal=NotEqual less=Less less_equal=LessEqual greater=Greater greater_equal=GreaterEqual maximum=Maximum minimum=Minimum")
	likeEach(table, backendReduction, "max=Max min=Min var=Var std=Std all=All any=Any")
	declare("keras.backend", table)

	activations := map[string]row{
		"relu": own("x negative_slope=0.0 max_value=None threshold=0.0 alpha=None", func(a *arguments) *tensor {
			a.values["negative_slope"] = cmp.Or(a.values["alpha"], a.values["negative_slope"]) // its name in Keras 2
			return relu(a)
		}),
		"elu": like("Elu", "x alpha=1.0"), "softmax": like("Softmax", "x axis=-1"), "gelu": like("Gelu", "x approximate=False"),
		"mish": ofOne(nn.Mish),
	}
	likeEach(activations, "x", "linear=Copy sigmoid=Sigmoid tanh=Tanh selu=Selu softplus=Softplus softsign=Softsign swish=Silu silu=Silu exponential=Exp")
	declare("keras.activations", activations)

	declare("keras.random", map[string]row{
		"normal": normal(kerasNormal, (*tf.Random).Normal), "truncated_normal": normal(kerasNormal, (*tf.Random).TruncatedNormal),
		"uniform": uniform(kerasUniform), "dropout": {signature: "inputs>x rate noise_shape=None seed>_=None", run: dropout, random: true},
	})
}

const (
	backendReduction = "x axis=None keepdims=False"
	kerasNormal      = "shape mean=0.0 stddev=1.0 dtype=None seed>_=None"
	kerasUniform     = "shape minval=0.0 maxval=1.0 dtype=None seed>_=None"
)

// StaticShape returns a tensor's shape as Python shows it, with nil for an unknown size.
func StaticShape(x *tf.Tensor) []any {
	return xslices.Map(x.Shape(), func(size int) any {
		if size == tf.Unknown {
			return nil
		}
		return size
	})
}

// shapeAsList has a scalar tensor for each size that is not known yet.
func shapeAsList(a *arguments) any {
	if a.x().Rank() < 0 {
		return a.fail("the rank of its operand is not known")
	}
	sizes := StaticShape(a.x())
	for axis, size := range sizes {
		if size == nil {
			sizes[axis] = a.x().DynamicDim(axis)
		}
	}
	return sizes
}

func rankOf(a *arguments) any { return len(asList(shapeAsList(a))) }

func clipV2(a *arguments) *tensor {
	x := a.x()
	if a.has("max_value") {
		x = x.Minimum(a.as("max_value", x.DType()))
	}
	if a.has("min_value") {
		x = x.Maximum(a.as("min_value", x.DType()))
	}
	return x
}

func relu(a *arguments) *tensor {
	x, slope, threshold := a.x(), setting(a, "negative_slope", 0.0), setting(a, "threshold", 0.0)
	y := nn.ReLU(x)
	if threshold != 0 {
		y = tf.Where(x.Greater(threshold), x, 0)
	}
	if limit := setting(a, "max_value", math.Inf(1)); !math.IsInf(limit, 1) {
		y = y.Clip(0, limit)
	}
	if slope != 0 {
		y = y.Sub(nn.ReLU(x.Neg().Add(threshold)).Mul(slope))
	}
	return y
}

func batchFlatten(x *tensor) *tensor {
	if x.Rank() > 0 && x.Shape()[1:].Known() {
		return x.Reshape(-1, x.Shape()[1:].Size())
	}
	return x.ReshapeTo(tf.ShapeOf(x.DynamicDim(0), -1))
}

// batchDot sums the products along one axis of each operand, sample by sample.
func batchDot(a *arguments) any {
	const labels = "abcdefghijklmnopqrstuvwx"
	pair := a.promoted("x", "y")
	ranks := [2]int{pair[0].Rank(), pair[1].Rank()}
	axes := setting(a, "axes", [2]int{-1, max(ranks[1]-2, 1)})
	var operands, kept [2]string
	for i, rank := range ranks {
		if axes[i] < 0 {
			axes[i] += rank
		}
		if axes[i] < 1 || axes[i] >= rank || rank > len(labels)/2 {
			return a.fail("cannot sum over the axes %v of the shapes %v and %v", a.values["axes"], pair[0].Shape(), pair[1].Shape())
		}
		kept[i] = labels[i*len(labels)/2:][:rank-2]
		operands[i] = "y" + string(slices.Insert([]byte(kept[i]), axes[i]-1, 'z'))
	}
	return withRank(tf.Einsum(operands[0]+","+operands[1]+"->y"+kept[0]+kept[1], pair...), 2)
}

func resizeByFactors(a *arguments) any {
	return onImages(a, func(x *tensor) *tensor {
		height, width := x.DynamicDim(1).Mul(setting(a, "height_factor", 1)), x.DynamicDim(2).Mul(setting(a, "width_factor", 1))
		return resize(a, x, height, width)
	})
}
