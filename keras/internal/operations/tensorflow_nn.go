package operations

import (
	"cmp"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the functions of tf.nn, tf.random, tf.signal and tf.strings.

func never(*arguments) bool { return false }

func lastAxisByDefault(class string) row {
	return adjusted(class, "logits>x axis=None", func(a *arguments) { a.values["axis"] = setting(a, "axis", -1) })
}

func init() {
	table := map[string]row{
		"nn.softmax softmax":         lastAxisByDefault("Softmax"),
		"nn.log_softmax log_softmax": lastAxisByDefault("LogSoftmax"),
		"nn.leaky_relu":              like("LeakyRelu", "features>x alpha>negative_slope=0.2"),
		"nn.gelu":                    like("Gelu", "features>x approximate=False"),
		"nn.silu nn.swish":           own("features>x beta=1.0", func(a *arguments) *tensor { return a.x().Mul(a.x().Mul(setting(a, "beta", 1.0)).Sigmoid()) }),
		"nn.crelu": own("features>x axis=-1", func(a *arguments) *tensor {
			return nn.ReLU(tf.Concat(setting(a, "axis", -1), a.x(), a.x().Neg()))
		}),
		"nn.l2_normalize l2_normalize linalg.l2_normalize": own("x axis=None epsilon=1e-12", l2Normalize),
		"nn.l2_loss": own("t>x", func(a *arguments) *tensor { return a.x().Square().Sum().Div(2) }),
		"nn.bias_add": own("value>x bias data_format=None", func(a *arguments) *tensor {
			pair := a.promoted("x", "bias")
			if strings.HasPrefix(setting(a, "data_format", ""), "NC") {
				return pair[0].Add(withRank(pair[1], pair[0].Rank()-1))
			}
			return pair[0].Add(pair[1])
		}),
		"nn.moments": like("Moments", "x axes shift>_=None keepdims=False"),
		"nn.batch_normalization": own("x mean variance offset scale variance_epsilon>epsilon", func(a *arguments) *tensor {
			all := a.promoted("x", "mean", "variance")
			return scaleAndShift(a, all[0].Sub(all[1]).Mul(all[2].Add(setting(a, "epsilon", 0.0)).Rsqrt()), "scale", "offset", same)
		}),
		"nn.local_response_normalization nn.lrn": own("input>x depth_radius=5 bias=1 alpha=1 beta=0.5", func(a *arguments) *tensor {
			number := func(name string) float32 { return setting[float32](a, name, 0) }
			return op.LRN(a.x(), op.LRNDepthRadius(setting(a, "depth_radius", 0)), op.LRNBias(number("bias")), op.LRNAlpha(number("alpha")), op.LRNBeta(number("beta")))
		}),
		"nn.embedding_lookup": own("params>x ids max_norm==None", func(a *arguments) *tensor { return a.x().Gather(a.tensor("ids"), 0) }),
		"nn.sigmoid_cross_entropy_with_logits": own("labels=None logits=None", func(a *arguments) *tensor {
			pair := a.promoted("labels", "logits")
			return nn.SigmoidCrossEntropy(pair[0], pair[1])
		}),

		"nn.softmax_cross_entropy_with_logits": adjusted("CategoricalCrossentropy", "labels>target logits>output axis=-1", func(a *arguments) {
			a.values["from_logits"] = true
		}),

		"nn.depth_to_space depth_to_space": sliding("DepthToSpace", "input>x block_size data_format=NHWC"),
		"nn.space_to_depth space_to_depth": sliding("SpaceToDepth", "input>x block_size data_format=NHWC"),
		"nn.max_pool":                      sliding("MaxPool", "input>inputs ksize>pool_size strides padding data_format=None"),
		"nn.max_pool1d":                    sliding("MaxPool", "input>inputs ksize>pool_size strides padding data_format=NWC"),
		"nn.max_pool2d":                    sliding("MaxPool", "input>inputs ksize>pool_size strides padding data_format=NHWC"),
		"nn.avg_pool":                      sliding("AveragePool", "input>inputs ksize>pool_size strides padding data_format=None"),
		"nn.avg_pool1d":                    sliding("AveragePool", "input>inputs ksize>pool_size strides padding data_format=NWC"),
		"nn.avg_pool2d":                    sliding("AveragePool", "input>inputs ksize>pool_size strides padding data_format=NHWC"),
		"space_to_batch_nd space_to_batch": own("input>x block_shape paddings", func(a *arguments) *tensor {
			return op.SpaceToBatchND(a.x(), a.integers("block_shape"), a.as("paddings", tf.Int32))
		}),
		"batch_to_space_nd batch_to_space": own("input>x block_shape crops", func(a *arguments) *tensor {
			return op.BatchToSpaceND(a.x(), a.integers("block_shape"), a.as("crops", tf.Int32))
		}),
		"nn.conv1d":           sliding("Conv", "input>inputs filters>kernel stride>strides padding data_format=NWC dilations>dilation_rate=None"),
		"nn.conv2d":           sliding("Conv", "input>inputs filters>kernel strides padding data_format=NHWC dilations>dilation_rate=None"),
		"nn.conv3d":           sliding("Conv", "input>inputs filters>kernel strides padding data_format=NDHWC dilations>dilation_rate=None"),
		"nn.max_pool3d":       sliding("MaxPool", "input>inputs ksize>pool_size strides padding data_format=NDHWC"),
		"nn.avg_pool3d":       sliding("AveragePool", "input>inputs ksize>pool_size strides padding data_format=NDHWC"),
		"nn.convolution":      sliding("Conv", "input>inputs filters>kernel strides=None padding=VALID data_format=None dilations>dilation_rate=None"),
		"nn.depthwise_conv2d": sliding("DepthwiseConv", "input>inputs filter>kernel strides padding data_format=None dilations>dilation_rate=None"),

		"nn.dropout":                               {signature: "x rate noise_shape=None seed>_=None", run: dropout, random: true, sameInV1: never},
		"random.normal random_normal":              normal("shape mean=0.0 stddev=1.0 dtype=float32 seed>_=None", (*tf.Random).Normal),
		"random.truncated_normal truncated_normal": normal("shape mean=0.0 stddev=1.0 dtype=float32 seed>_=None", (*tf.Random).TruncatedNormal),
		"random.uniform random_uniform":            uniform("shape minval=0 maxval=None dtype=float32 seed>_=None"),

		"complex": own("real imag", func(a *arguments) *tensor { pair := a.promoted("real", "imag"); return tf.Complex(pair[0], pair[1]) }),
		"real":    own("input>x", func(a *arguments) *tensor { return a.x().Real() }),
		"imag":    own("input>x", func(a *arguments) *tensor { return a.x().Imag() }),
		"angle":   own("input>x", func(a *arguments) *tensor { return a.x().Angle() }),
		"conj":    ofOne((*tensor).Conj),

		"signal.fft":    own("input>x", func(a *arguments) *tensor { return a.x().FFT() }),
		"signal.ifft":   own("input>x", func(a *arguments) *tensor { return a.x().IFFT() }),
		"signal.fft2d":  own("input>x", func(a *arguments) *tensor { return op.FFT2D(a.x()) }),
		"signal.ifft2d": own("input>x", func(a *arguments) *tensor { return op.IFFT2D(a.x()) }),

		"strings.lower": own("input>x encoding=", func(a *arguments) *tensor {
			return op.StringLower(a.x(), op.StringLowerEncoding(setting(a, "encoding", "")))
		}),
		"strings.upper": own("input>x encoding=", func(a *arguments) *tensor {
			return op.StringUpper(a.x(), op.StringUpperEncoding(setting(a, "encoding", "")))
		}),
		"strings.strip": own("input>x", func(a *arguments) *tensor { return op.StringStrip(a.x()) }),
		"strings.length": own("input>x unit=BYTE", func(a *arguments) *tensor {
			return op.StringLength(a.x(), op.StringLengthUnit(setting(a, "unit", "")))
		}),
		"strings.regex_replace": own("input>x pattern rewrite replace_global=True", func(a *arguments) *tensor {
			return op.StaticRegexReplace(a.x(), setting(a, "pattern", ""), setting(a, "rewrite", ""), op.StaticRegexReplaceReplaceGlobal(setting(a, "replace_global", true)))
		}),
		"strings.join": own("inputs separator=", func(a *arguments) *tensor {
			return op.StringJoin(a.list("inputs"), op.StringJoinSeparator(setting(a, "separator", "")))
		}),
		"strings.to_number": own("input>x out_type=float32", func(a *arguments) *tensor {
			return op.StringToNumber(a.x(), op.StringToNumberOutType(setting(a, "out_type", tf.Float32)))
		}),
		"strings.as_string as_string": own("input>x precision==-1 scientific==False shortest==False width==-1 fill==", func(a *arguments) *tensor {
			return op.AsString(a.x())
		}),
		"strings.to_hash_bucket_fast": own("input>x num_buckets", func(a *arguments) *tensor {
			return op.StringToHashBucketFast(a.x(), setting(a, "num_buckets", 0))
		}),
	}
	likeEach(table, "features>x", "nn.relu=Relu nn.relu6=Relu6 nn.elu=Elu nn.selu=Selu nn.softplus=Softplus softplus=Softplus nn.softsign=Softsign softsign=Softsign")
	declare("tf", table)
}

func l2Normalize(a *arguments) *tensor {
	x := a.x()
	return x.Mul(x.Square().Sum(append(a.axes(), tf.KeepDims)...).Maximum(setting(a, "epsilon", 1e-12)).Rsqrt())
}

// scaleAndShift applies those of two operands that are given, each in the shape that fit gives it.
func scaleAndShift(a *arguments, x *tensor, scale, shift string, fit func(*tensor) *tensor) *tensor {
	if a.has(scale) {
		x = x.Mul(fit(a.as(scale, x.DType())))
	}
	if a.has(shift) {
		x = x.Add(fit(a.as(shift, x.DType())))
	}
	return x
}

// sliding is like, for a function of tf.nn that moves a window. TensorFlow spells layouts
// and paddings otherwise, and may give a size for the batch and the channels too.
func sliding(class, signature string) row {
	return adjusted(class, signature, func(a *arguments) {
		first := strings.HasPrefix(setting(a, "data_format", ""), "NC")
		a.values["data_format"] = map[bool]string{true: "channels_first", false: "channels_last"}[first]
		if !a.has("padding") {
			return
		}
		a.values["padding"] = strings.ToLower(setting(a, "padding", ""))
		for _, name := range []string{"pool_size", "strides", "dilation_rate"} {
			sizes, rank := setting(a, name, []int{1}), a.tensor("inputs").Rank()
			switch {
			case len(sizes) == 1 && rank > 2:
				a.values[name] = sizes[0]
			case len(sizes) != rank || rank < 3:
				a.values[name] = anys(sizes)
			case first && sizes[0] == 1 && sizes[1] == 1:
				a.values[name] = anys(sizes[2:])
			case !first && sizes[0] == 1 && sizes[rank-1] == 1:
				a.values[name] = anys(sizes[1 : rank-1])
			default:
				a.fail("setting %q: want 1 for the batch and the channels, got %v", name, sizes)
			}
		}
	})
}

func normal(signature string, draw func(*tf.Random, *tf.Scope, tf.Operand, tf.DType) *tensor) row {
	return row{signature: signature, random: true, run: func(a *arguments) any {
		return scaleAndShift(a, draw(a.Random, a.Scope, a.integers("shape"), setting(a, "dtype", tf.Float32)), "stddev", "mean", same)
	}}
}

func uniform(signature string) row {
	return row{signature: signature, random: true, run: func(a *arguments) any {
		a.values["maxval"] = cmp.Or(a.values["maxval"], any(1))
		dtype := setting(a, "dtype", tf.Float32)
		low, high := a.as("minval", dtype), a.as("maxval", dtype)
		if dtype.IsInteger() {
			return a.Random.Integers(a.Scope, a.integers("shape"), low, high, dtype)
		}
		return a.Random.Uniform(a.Scope, a.integers("shape"), dtype).Mul(high.Sub(low)).Add(low)
	}}
}

func dropout(a *arguments) any {
	return nn.Dropout(a.Scope, a.Random, a.x(), setting(a, "rate", 0.0), a.sizes("noise_shape")...)
}
