package operations

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the classes that do the work of a layer or a loss, with its weights as operands.

func (a *arguments) convOptions() nn.ConvOptions {
	return nn.ConvOptions{
		Strides: setting[[]int](a, "strides", nil), Dilations: setting[[]int](a, "dilation_rate", nil), Padding: a.padding(),
		ChannelsFirst: a.channelsFirst(), OutputPadding: setting[[]int](a, "output_padding", nil),
	}
}

const convSettings = "strides=1 padding=valid data_format=None dilation_rate=1"

func convolution(settings string, f func(x, kernel *tensor, options nn.ConvOptions) *tensor) definition {
	return definition{operands: "inputs kernel", settings: settings, run: func(a *arguments) *tensor {
		x := a.tensor("inputs")
		return f(x, a.as("kernel", x.DType()), a.convOptions())
	}}
}

// inGroups is a convolution with as many groups as the kernel's channels imply.
func inGroups(x, kernel *tensor, options nn.ConvOptions) *tensor {
	channels := x.Shape().Dim(map[bool]int{false: -1, true: 1}[options.ChannelsFirst])
	if each := kernel.Shape().Dim(-2); each > 0 && channels > each {
		options.Groups = channels / each
	}
	return nn.Conv(x, kernel, options)
}

// throughLayer runs a layer without weights whose settings are given, in the dtype of x.
func throughLayer(a *arguments, class string, settings map[string]any, x *tensor) *tensor {
	settings["data_format"] = map[bool]string{false: "channels_last", true: "channels_first"}[a.channelsFirst()]
	layer, err := decodeLayer(class, settings)
	if err != nil {
		return a.fail("%v", err)
	}
	layers.BaseOf(layer).Policy = layers.Policy(x.DType().String())
	return layers.NewCall(a.Scope, false).Apply(layer, x)
}

func adaptivePooling(kind string) definition {
	return definition{operands: "inputs", settings: "output_size data_format=None", run: func(a *arguments) *tensor {
		x := floating(a.tensor("inputs"))
		class := "Adaptive" + kind + "Pooling" + map[int]string{3: "1D", 4: "2D", 5: "3D"}[x.Rank()]
		return throughLayer(a, class, map[string]any{"output_size": a.plain(a.values["output_size"])}, x)
	}}
}

// crossEntropy is for a loss whose target is a tensor of floats, and which has a formula for logits and one for probabilities.
func crossEntropy(settings string, ofLogits, ofProbabilities func(target, output *tensor, axis int) *tensor) definition {
	return definition{operands: "target output", settings: settings, run: func(a *arguments) *tensor {
		output, f := floating(a.tensor("output")), ofProbabilities
		if setting(a, "from_logits", false) {
			f = ofLogits
		}
		return f(a.as("target", output.DType()), output, setting(a, "axis", -1))
	}}
}

func clippedLog(p *tensor) *tensor { return p.Clip(epsilon, 1-epsilon).Log() }

func sparseCrossEntropy(target, logits *tensor, _ int) *tensor {
	if target.Rank() == logits.Rank() {
		target = target.Squeeze(-1)
	}
	return nn.SparseSoftmaxCrossEntropy(target.Cast(tf.Int64), logits)
}

func init() {
	define("nn", map[string]definition{
		"Conv":          convolution(convSettings, inGroups),
		"DepthwiseConv": convolution(convSettings, nn.DepthwiseConv),
		"ConvTranspose": convolution("strides=1 padding=valid output_padding=None data_format=None dilation_rate=1", nn.ConvTranspose),
		"SeparableConv": {operands: "inputs depthwise_kernel pointwise_kernel", settings: convSettings, run: func(a *arguments) *tensor {
			x := a.tensor("inputs")
			return nn.SeparableConv(x, a.as("depthwise_kernel", x.DType()), a.as("pointwise_kernel", x.DType()), a.convOptions())
		}},
		"AdaptiveAveragePool": adaptivePooling("Average"), "AdaptiveMaxPool": adaptivePooling("Max"),
		"Unfold": shaped("kernel_size dilation=1 padding=0 stride=1", unfold),
		"Fold":   shaped("output_size kernel_size dilation=1 padding=0 stride=1", fold),
		"MultiHot": {operands: "inputs", settings: "num_classes=None axis=-1 dtype=None sparse==False", run: func(a *arguments) *tensor {
			x := a.tensor("inputs").Cast(tf.Int64)
			each := x.OneHot(setting(a, "num_classes", 0), tf.Float32).MoveAxis(-1, setting(a, "axis", -1))
			return a.cast(each.Max(min(x.Rank()-1, 1)))
		}},

		"BatchNorm": {
			operands: "x mean variance offset=None scale=None", settings: "axis epsilon=0.001",
			signature: "x mean variance axis offset=None scale=None epsilon=0.001", names: "batch_normalization",
			run: func(a *arguments) *tensor {
				x := floating(a.x())
				fit := alongAxes(x, []int{setting(a, "axis", -1)})
				spread := fit(a.as("variance", x.DType())).Add(setting(a, "epsilon", 0.0)).Rsqrt()
				return scaleAndShift(a, x.Sub(fit(a.as("mean", x.DType()))).Mul(spread), "scale", "offset", fit)
			},
		},
		"LayerNorm": {
			operands: "x gamma=None beta=None", settings: "axis=-1 epsilon=None rms_scaling==False", names: "layer_normalization",
			run: func(a *arguments) *tensor {
				x := floating(a.x())
				mean, variance := nn.Moments(x, append(a.axes(), tf.KeepDims)...)
				y := x.Sub(mean).Mul(variance.Add(setting(a, "epsilon", epsilon)).Rsqrt())
				return scaleAndShift(a, y, "gamma", "beta", alongAxes(x, a.axes()))
			},
		},
		"RMSNorm": {operands: "x scale=None", settings: "axis=-1 epsilon=None", names: "rms_normalization", run: func(a *arguments) *tensor {
			x := floating(a.x())
			y := x.Mul(x.Square().Mean(append(a.axes(), tf.KeepDims)...).Add(setting(a, "epsilon", epsilon)).Rsqrt())
			return scaleAndShift(a, y, "scale", "", same)
		}},
		"DotProductAttention": {
			operands: "query key value bias=None mask=None scale=None", settings: "is_causal=False flash_attention=None attn_logits_soft_cap==None", run: attend,
		},

		"BinaryCrossentropy": crossEntropy("from_logits=False",
			func(target, logits *tensor, _ int) *tensor { return nn.SigmoidCrossEntropy(target, logits) },
			func(target, p *tensor, _ int) *tensor {
				p = p.Clip(epsilon, 1-epsilon)
				return target.Sub(1).Mul(p.Neg().Add(1).Log()).Sub(target.Mul(p.Log()))
			}),
		"CategoricalCrossentropy": crossEntropy("from_logits=False axis=-1",
			func(target, logits *tensor, axis int) *tensor {
				return target.Mul(nn.LogSoftmax(logits, axis)).Sum(axis).Neg()
			},
			func(target, p *tensor, axis int) *tensor {
				return target.Mul(clippedLog(p.Div(p.Sum(axis, tf.KeepDims)))).Sum(axis).Neg()
			}),
		"SparseCategoricalCrossentropy": crossEntropy("from_logits=False axis==-1", sparseCrossEntropy,
			func(target, p *tensor, axis int) *tensor { return sparseCrossEntropy(target, clippedLog(p), axis) }),
		"CTCLoss": {operands: "target output target_length output_length", settings: "mask_index=0", run: func(a *arguments) *tensor {
			whole := func(name string) *tensor { return a.as(name, tf.Int32) }
			return nn.CTCLoss(whole("target"), a.tensor("output"), whole("target_length"), whole("output_length"), setting(a, "mask_index", 0))
		}},
		"CTCDecode": {
			operands: "inputs sequence_lengths", settings: "strategy=greedy beam_width=100 top_paths=1 merge_repeated=True mask_index=0", runMany: ctcDecode,
		},
		"PSNR": {operands: "x1 x2", settings: "max_val", run: func(a *arguments) *tensor {
			pair, peak := a.promoted("x1", "x2"), setting(a, "max_val", 1.0)
			return floating(pair[0]).SquaredDifference(floating(pair[1])).Mean().Div(peak * peak).Log().Mul(-10 / math.Ln10)
		}},
	})
}

// alongAxes returns a function that shapes a weight so that it varies along some axes of x.
func alongAxes(x *tensor, axes []int) func(*tensor) *tensor {
	return func(weight *tensor) *tensor {
		if weight.Rank() == x.Rank() || weight.Rank() == 0 {
			return weight
		}
		shape := slices.Repeat([]tf.Operand{1}, max(x.Rank(), 0))
		for axis := range shape {
			if slices.Contains(axes, axis) || slices.Contains(axes, axis-len(shape)) {
				shape[axis] = x.DynamicDim(axis)
			}
		}
		return weight.ReshapeTo(tf.ShapeOf(shape...))
	}
}

// attend takes operands of shape [batch, steps, heads, width].
func attend(a *arguments) *tensor {
	all := a.promoted("query", "key", "value")
	query, key, value := all[0], all[1], all[2]
	if heads, shared := query.Shape().Dim(2), key.Shape().Dim(2); shared > 0 && heads > shared {
		key, value = key.Repeat(heads/shared, 2), value.Repeat(heads/shared, 2)
	}
	scale := key.DynamicDim(-1).Cast(query.DType()).Rsqrt()
	if a.has("scale") {
		scale = a.as("scale", query.DType())
	}
	logits := scaleAndShift(a, tf.Einsum("btnh,bsnh->bnts", query, key).Mul(scale), "", "bias", same)
	hidden := -0.7 * largestOf(logits.DType())
	if a.has("mask") {
		logits = tf.Where(truth(a.tensor("mask")), logits, hidden)
	}
	if setting(a, "is_causal", false) {
		a.values["N"], a.values["M"] = query.DynamicDim(1), key.DynamicDim(1)
		logits = tf.Where(offsets(a).LessEqual(0), logits, hidden)
	}
	return tf.Einsum("bnts,bsnh->btnh", nn.Softmax(logits, -1), value)
}

// unfold takes [batch, channels, height, width], and gives a column for each place of the window.
func unfold(a *arguments) *tensor {
	around := func(name string) []int { pair := setting(a, name, [2]int{}); return []int{1, pair[0], pair[1], 1} }
	x, window, margin := a.x(), around("kernel_size"), around("padding")
	padded := x.Pad([][2]int{{}, {}, {margin[1], margin[1]}, {margin[2], margin[2]}}, tf.PadOptions{}).Transpose(0, 2, 3, 1)
	patches := op.ExtractImagePatches(padded, window, around("stride"), around("dilation"), "VALID")
	places := patches.DynamicDim(1).Mul(patches.DynamicDim(2))
	apart := patches.ReshapeTo(tf.ShapeOf(x.DynamicDim(0), places, window[1]*window[2], x.DynamicDim(1)))
	return apart.Transpose(0, 3, 2, 1).ReshapeTo(tf.ShapeOf(x.DynamicDim(0), patches.DynamicDim(3), places))
}

// fold adds each column of unfold's result back onto the places of its window.
func fold(a *arguments) *tensor {
	pair := func(name string) [2]int { return setting(a, name, [2]int{}) }
	size, window, dilation, margin, stride := pair("output_size"), pair("kernel_size"), pair("dilation"), pair("padding"), pair("stride")
	var places [2]*tensor // by the element of the window, and by the window
	for i := range places {
		upTo := func(n int) *tensor { return tf.Range(a.in(tf.Scalar[int32](0)), n, 1) }
		windows := (size[i]+2*margin[i]-dilation[i]*(window[i]-1)-1)/max(stride[i], 1) + 1
		places[i] = upTo(window[i]).Mul(dilation[i]).ExpandDims(1).Add(upTo(windows).Mul(stride[i]))
	}
	x, height, width := a.x(), size[0]+2*margin[0], size[1]+2*margin[1]
	ids := places[0].ExpandDims(1).ExpandDims(3).Mul(width).Add(places[1].ExpandDims(1)).Reshape(-1)
	channels := x.DynamicDim(1).FloorDiv(max(window[0]*window[1], 1))
	sums := x.ReshapeTo(tf.ShapeOf(x.DynamicDim(0), channels, -1)).Transpose(2, 0, 1).SegmentSum(ids, height*width)
	padded := sums.Transpose(1, 2, 0).ReshapeTo(tf.ShapeOf(x.DynamicDim(0), channels, height, width))
	return padded.Slice(tf.All, tf.All, tf.Span(margin[0], margin[0]+size[0]), tf.Span(margin[1], margin[1]+size[1]))
}

// ctcDecode gives the labels as [paths, batch, steps], with -1 after their ends, and their scores.
func ctcDecode(a *arguments) []*tensor {
	x, lengths, blank := floating(a.tensor("inputs")), a.as("sequence_lengths", tf.Int32), setting(a, "mask_index", -1)
	dense := func(places, labels *tensor) *tensor {
		return tf.ScatterND(places.Cast(tf.Int32), labels.Cast(tf.Int32).Add(1), tf.ShapeOf(x.DynamicDim(0), x.DynamicDim(1))).Sub(1)
	}
	if choice(a, "strategy", map[string]bool{"greedy": true, "beam_search": false}) {
		places, labels, _, scores := op.CTCGreedyDecoder(x.Transpose(1, 0, 2), lengths,
			op.CTCGreedyDecoderMergeRepeated(setting(a, "merge_repeated", true)), op.CTCGreedyDecoderBlankIndex(blank))
		return []*tensor{dense(places, labels).ExpandDims(0), scores}
	}
	if blank < 0 && a.has("mask_index") {
		return []*tensor{a.fail("setting \"mask_index\": a negative one is not implemented for a beam search")}
	} else if blank >= 0 { // the op takes the last class for the blank
		x = tf.Concat(2, between(x, 2, nil, blank), between(x, 2, blank+1, nil), between(x, 2, blank, blank+1))
	}
	places, labels, _, scores := op.CTCBeamSearchDecoder(x.Transpose(1, 0, 2), lengths, a.count("beam_width"), a.count("top_paths"),
		op.CTCBeamSearchDecoderMergeRepeated(false))
	paths := make([]*tensor, len(places))
	for i := range paths {
		if paths[i] = dense(places[i], labels[i]); blank >= 0 {
			paths[i] = paths[i].Add(paths[i].GreaterEqual(blank).Cast(tf.Int32))
		}
	}
	return []*tensor{tf.Stack(0, paths...), scores}
}
