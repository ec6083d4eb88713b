package gradients

import "github.com/tfgopher/tfgopher/tf"

func activationCases(d *draws) (cases []program) {
	for _, op := range []string{"Relu", "Relu6", "Elu", "Selu", "LeakyRelu", "Softplus", "Softsign"} {
		cases = append(cases,
			raw(op, d.within(-4, 8, 8)),
			raw(op, reals(-1, 0, 6)).byConvention(),
			raw(op+"Grad", d.real(4), d.real(4)))
	}
	cases[len(cases)-1] = cases[len(cases)-1].beyondPython() // SoftsignGrad
	labels := reals(0.2, 0.8, 0, 1, 0, 0).Reshape(2, 3)
	steps := []any{d.single(4, 2, 3), longs(0, 0, 0, 1, 1, 0).Reshape(3, 2), []int{1, 1, 1}, []int{4, 3}}
	return append(cases,
		raw("LeakyRelu", d.real(4)).with("alpha", 0.5),
		raw("Softmax", d.real(2, 2, 3)),
		raw("LogSoftmax", d.real(2, 3)),
		raw("SoftmaxCrossEntropyWithLogits", d.real(2, 3), fixed{labels}).output(0),
		// The kernel's gradient takes the labels to sum to one, which a softmax keeps so.
		raw("SoftmaxCrossEntropyWithLogits", d.real(2, 3), raw("Softmax", d.real(2, 3))).output(0).firstOrder(),
		raw("SoftmaxCrossEntropyWithLogits", d.real(2, 3), raw("Softmax", d.real(1, 3))).beyondPython(),
		raw("SparseSoftmaxCrossEntropyWithLogits", d.real(2, 3), []int{2, 0}).output(0),
		raw("SparseSoftmaxCrossEntropyWithLogits", d.real(0, 3), []int{}).output(0),
		raw("CTCLoss", steps...).output(0),
		raw("BiasAdd", d.real(2, 2, 3), d.real(3)),
		raw("BiasAdd", d.real(0, 3), d.real(3)),
		raw("BiasAdd", d.real(2, 3, 2, 2), d.real(3)).with("data_format", "NCHW"),
		raw("BiasAddV1", d.real(2, 3), d.real(3)),
		raw("BiasAddGrad", d.real(2, 3, 2, 2)).with("data_format", "NCHW"),
	)
}

func convolutionCases(d *draws) (cases []program) {
	ones, twos := []int{1, 1, 1, 1}, []int{1, 2, 2, 1}
	for _, family := range []struct {
		convolution
		input, filter, output, strides []int
	}{
		{conv2D, []int{2, 4, 3, 2}, []int{2, 3, 2, 3}, []int{2, 2, 2, 3}, twos},
		{depthwise, []int{2, 4, 3, 2}, []int{2, 3, 2, 2}, []int{2, 2, 2, 4}, twos},
		{conv3D, []int{1, 3, 2, 3, 2}, []int{2, 2, 2, 2, 2}, []int{1, 2, 2, 3, 2}, []int{1, 2, 1, 1, 1}},
	} {
		x, filter, dy := d.real(family.input...), d.real(family.filter...), d.real(family.output...)
		for _, p := range []program{
			raw(family.forward, x, filter),
			raw(family.toInput, family.input, filter, dy),
			raw(family.toFilter, x, family.filter, dy),
		} {
			cases = append(cases, p.with("strides", family.strides, "padding", "SAME"))
		}
	}
	conv := func(x, filter *tf.Tensor) program {
		return raw("Conv2D", x, filter).with("strides", ones, "padding", "VALID")
	}
	return append(cases,
		conv(d.single(2, 4, 4, 2), d.single(3, 3, 2, 2)),
		conv(d.single(2, 1, 5, 2), d.single(1, 2, 2, 3)),
		conv(d.real(1, 3, 3, 1), d.real(2, 2, 1, 2)).with("padding", "EXPLICIT", "explicit_paddings", []int{0, 0, 1, 0, 0, 1, 0, 0}),
		raw("Dilation2D", d.real(1, 4, 4, 2), d.real(2, 2, 2)).with("strides", ones, "rates", twos, "padding", "SAME"),
	)
}

func poolingCases(d *draws) (cases []program) {
	window, strides, deepWindow, deepStrides := []int{1, 2, 2, 1}, []int{1, 2, 1, 1}, []int{1, 2, 2, 1, 1}, []int{1, 1, 2, 1, 1}
	flat := func(op string, operands ...any) program {
		return raw(op, operands...).with("ksize", window, "strides", strides, "padding", "SAME")
	}
	deep := func(op string, operands ...any) program {
		return raw(op, operands...).with("ksize", deepWindow, "strides", deepStrides, "padding", "VALID")
	}
	v2 := func(op string, operands ...any) program {
		return raw(op, append(operands, window, strides)...).with("padding", "SAME")
	}
	image, volume := d.real(2, 3, 2, 2), d.single(1, 3, 2, 2, 1)
	for _, op := range []string{"FractionalAvgPool", "FractionalMaxPool"} {
		cases = append(cases, raw(op, d.real(1, 4, 4, 1)).with("pooling_ratio", []float32{1, 2, 2, 1}, "overlapping", true))
	}
	return append(cases,
		flat("AvgPool", image),
		flat("AvgPoolGrad", []int{2, 3, 2, 2}, d.real(2, 2, 2, 2)),
		deep("AvgPool3D", volume),
		deep("AvgPool3DGrad", []int{1, 3, 2, 2, 1}, d.single(1, 2, 1, 2, 1)),
		flat("MaxPool", image),
		flat("MaxPool", d.single(2, 3, 2, 2)),
		flat("MaxPool", tf.Ones(tf.Float32, 1, 3, 3, 1)).byConvention().firstOrder(),
		flat("MaxPoolGrad", image, flat("MaxPool", image), d.real(2, 2, 2, 2)),
		flat("MaxPoolGradGrad", image, flat("MaxPool", image), d.real(2, 3, 2, 2)),
		v2("MaxPoolV2", image),
		v2("MaxPoolGradV2", image, v2("MaxPoolV2", image), d.real(2, 2, 2, 2)),
		v2("MaxPoolGradGradV2", image, v2("MaxPoolV2", image), d.real(2, 3, 2, 2)).beyondPython(),
		deep("MaxPool3D", volume),
		deep("MaxPool3DGrad", volume, deep("MaxPool3D", volume), d.single(1, 2, 1, 2, 1)),
		deep("MaxPool3DGradGrad", volume, deep("MaxPool3D", volume), d.single(1, 3, 2, 2, 1)),
		flat("MaxPoolWithArgmax", image),
	)
}

func normalizationCases(d *draws) (cases []program) {
	scale, offset, none := d.single(2), d.single(2), fixed{d.single(0)}
	mean, variance := fixed{d.single(2)}, fixed{d.positive(2).Cast(tf.Float32)}
	training := func(op string, x *tf.Tensor) program { return raw(op, x, scale, offset, none, none).output(0) }
	inference := func(x *tf.Tensor) program {
		return raw("FusedBatchNormV3", x, scale, offset, mean, variance).with("is_training", false, "epsilon", 0.01).output(0)
	}
	for _, version := range []string{"", "V2", "V3"} {
		operands := []any{d.single(2, 2, 3, 2), d.single(2, 2, 3, 2), scale, mean, variance}
		if version == "V3" {
			operands = append(operands, none)
		}
		cases = append(cases,
			training("FusedBatchNorm"+version, d.single(2, 2, 3, 2)),
			raw("FusedBatchNormGrad"+version, operands...).with("is_training", false).output(0, 1, 2))
	}
	return append(cases,
		training("FusedBatchNormV3", d.single(3, 2, 2, 3)).with("data_format", "NCHW", "epsilon", 0.01),
		training("FusedBatchNormV3", d.single(2, 2, 1, 3, 2)).with("data_format", "NDHWC"),
		inference(d.single(2, 2, 3, 2)),
		inference(d.single(3, 2, 2, 3)).with("data_format", "NCHW"),
		raw("LRN", d.single(1, 2, 2, 4)).with("depth_radius", 1, "alpha", 0.5, "beta", 0.75),
	)
}

func recurrentCases(d *draws) []program {
	const steps, batch, width, units = 3, 2, 2, 3
	lstm := func(op string) program {
		return raw(op, tf.Scalar[int64](steps), d.single(steps, batch, width), d.single(batch, units), d.single(batch, units),
			d.single(width+units, 4*units), d.single(units), d.single(units), d.single(units), d.single(4*units)).output(1, 6)
	}
	return []program{
		lstm("BlockLSTM"),
		// Python's rule runs the first version's kernel, whose gates are in another order.
		lstm("BlockLSTMV2").beyondPython().firstOrder(),
		lstm("BlockLSTMV2").with("use_peephole", true).beyondPython().firstOrder(),
		raw("GRUBlockCell", d.single(batch, width), d.single(batch, units), d.single(width+units, 2*units),
			d.single(width+units, units), d.single(2*units), d.single(units)).output(3).beyondPython().firstOrder(),
	}
}

func imageCases(d *draws) []program {
	size, ones := []int{4, 2}, []int{1, 1, 1, 1}
	singles := func(values ...float32) *tf.Tensor { return tf.FromSlice(values) }
	boxes := singles(0.11, 0.23, 0.83, 0.93, 0.92, 0.12, 0.27, 0.63).Reshape(2, 4)
	shift, shear := singles(1, 0, 1, 0, 1, -1, 0, 0).Reshape(1, 8), singles(1, 0.2, 0.3, 0.1, 0.9, 0, 0.01, 0).Reshape(1, 8)
	return []program{
		// Python marks ResizeBilinearGrad as having no gradient.
		raw("ResizeBilinear", d.single(2, 3, 3, 2), size).with("half_pixel_centers", true).firstOrder(),
		raw("ResizeBilinear", d.real(1, 3, 3, 1), size).with("align_corners", true).firstOrder(),
		raw("ResizeBicubic", d.single(1, 3, 3, 2), size).with("half_pixel_centers", true),
		raw("ResizeNearestNeighbor", d.real(2, 3, 3, 1), size).with("half_pixel_centers", true),
		raw("ScaleAndTranslate", d.single(1, 3, 3, 2), size, fixed{singles(1.3, 0.7)}, fixed{singles(0.1, 0)}),
		raw("CropAndResize", d.single(2, 4, 4, 1), boxes, []int{1, 0}, []int{2, 3}),
		raw("CropAndResize", d.single(2, 4, 4, 1), boxes, []int{1, 0}, []int{2, 3}).with("method", "nearest").byConvention(),
		raw("ImageProjectiveTransformV2", d.real(1, 3, 3, 1), fixed{shift}, size).with("interpolation", "NEAREST"),
		raw("ImageProjectiveTransformV3", d.single(2, 3, 3, 1), fixed{shear}, size, fixed{tf.Scalar[float32](0)}).
			with("interpolation", "BILINEAR").byConvention(),
		raw("ImageProjectiveTransformV3", d.real(1, 3, 3, 1), fixed{shift}, size, fixed{tf.Scalar[float32](2)}).
			with("interpolation", "NEAREST"),
		raw("ExtractImagePatches", d.real(2, 3, 4, 2)).
			with("ksizes", []int{1, 2, 2, 1}, "strides", ones, "rates", []int{1, 1, 2, 1}, "padding", "SAME"),
		raw("ExtractVolumePatches", d.real(1, 3, 2, 2, 2)).
			with("ksizes", []int{1, 2, 2, 1, 1}, "strides", []int{1, 1, 1, 1, 1}, "padding", "SAME"),
		raw("RGBToHSV", d.within(0, 1, 8, 3)),
		raw("RGBToHSV", reals(0.8, 0.8, 0.2, 0.3, 0.6, 0.6, 0.7, 0.2, 0.2).Reshape(3, 3)).byConvention().firstOrder(),
	}
}
