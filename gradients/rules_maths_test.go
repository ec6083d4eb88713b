package gradients

import "github.com/tfgopher/tfgopher/tf"

// broadcastShapes are pairs of shapes, with empty tensors among them.
var broadcastShapes = [][2][]int{
	{{2, 3}, {2, 3}}, {{2, 1, 3}, {4, 1}}, {{}, {3}}, {{2, 3}, {3}}, {{1, 3}, {2, 1}}, {{0, 3}, {1, 3}}, {{1}, {}},
}

var bothKinds = []tf.DType{tf.Float64, tf.Complex128}

func mathCases(d *draws) (cases []program) {
	for _, shapes := range broadcastShapes {
		for _, op := range []string{"AddV2", "Mul", "Maximum"} {
			cases = append(cases, raw(op, d.real(shapes[0]...), d.real(shapes[1]...)))
		}
	}
	for _, op := range []string{
		"Add", "Sub", "MulNoNan", "Div", "RealDiv", "DivNoNan", "FloorMod", "Pow", "SquaredDifference", "Minimum",
		"Atan2", "Xlogy", "Xlog1py", "Xdivy",
	} {
		cases = append(cases, raw(op, d.positive(2, 1, 3), d.positive(2, 1)))
	}
	for _, op := range []string{"Mul", "RealDiv", "Pow"} {
		cases = append(cases, raw(op, d.complex(2, 3), d.complex(3)))
	}
	for _, op := range []string{"Neg", "Abs", "Square", "Exp", "Expm1", "Log1p", "Sin", "Cos", "Tan", "Asin", "Acos",
		"Atan", "Sinh", "Cosh", "Asinh", "Atanh", "Erf", "Erfc", "Tanh", "Sigmoid", "Sign"} {
		cases = append(cases, raw(op, d.within(-0.9, 0.9, 4)))
	}
	for _, op := range []string{"Log", "Sqrt", "Rsqrt", "Reciprocal", "Inv", "Acosh"} {
		cases = append(cases, raw(op, d.within(1.2, 3, 4)))
	}
	for _, op := range []string{"Square", "Exp", "Log", "Sin", "Tanh", "Sigmoid", "Reciprocal"} {
		cases = append(cases, raw(op, d.complex(3)).firstOrder(), raw(op, d.complex(3)).beyondPython())
	}
	for _, op := range []string{"SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad", "TanhGrad", "SigmoidGrad"} {
		cases = append(cases, raw(op, d.positive(3), d.real(3)))
	}
	x, flags := d.real(2, 3), tf.FromSlice([]bool{true, false})
	return append(cases,
		raw("Mul", x, x),
		raw("AddN", list{x, d.real(2, 3), x}),
		raw("ClipByValue", d.real(2, 5), d.within(-0.5, -0.2), d.within(0.2, 0.5)),
		raw("ClipByValue", d.real(6), d.within(-0.5, 0, 6), d.within(0, 0.5, 6)),
		raw("Select", flags, d.real(2, 3), d.real(2, 3)),
		raw("SelectV2", flags, d.real(3, 1), d.real()),
		raw("SelectV2", flags, d.real(1), d.real(1)),
		raw("Cast", d.real(3)).with("DstT", tf.Float32),
		raw("Cast", d.real(3)).with("DstT", tf.Complex128),
		raw("NextAfter", d.real(2, 3), d.real(3)),
		raw("Exp", d.real(0, 2)),

		raw("Abs", reals(-1, 0, 2)).byConvention(),
		raw("Sqrt", reals(0, 4)).byConvention().firstOrder(),
		raw("Maximum", reals(1, 2, 3), reals(2)).byConvention(),
		raw("Minimum", reals(1, 2, 3), reals(2)).byConvention(),
		raw("ClipByValue", reals(-2, -1, 0, 1, 2), tf.Scalar(-1.0), tf.Scalar(1.0)).byConvention(),
		raw("Pow", reals(0, 0, -2, 0, 3), reals(2, 1, 2, 0, 0)).byConvention().firstOrder(),
		raw("DivNoNan", reals(1, 0, 2), reals(0, 0, 3)).byConvention(),
		raw("MulNoNan", reals(1, 0, 2), reals(0, 0, 3)).byConvention().firstOrder(),
		raw("Xlogy", reals(0, 0, 2), reals(0, 2, 3)).byConvention().firstOrder(),
		raw("Xlog1py", reals(0, 0, 2), reals(-1, 2, 3)).byConvention().firstOrder(),
		raw("Xdivy", reals(0, 0, 2), reals(0, 2, 3)).byConvention().firstOrder(),
		raw("Atan2", reals(0, 1, 0), reals(0, 0, -1)).byConvention().firstOrder(),
	)
}

func specialCases(d *draws) (cases []program) {
	for _, op := range []string{
		"Lgamma", "Digamma", "Erfinv", "Ndtri", "Dawsn", "Expint", "FresnelCos", "FresnelSin", "Spence",
		"BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselJ0", "BesselJ1",
		"BesselK0", "BesselK0e", "BesselK1", "BesselK1e", "BesselY0", "BesselY1",
	} {
		cases = append(cases, raw(op, d.within(0.2, 0.9, 3)))
	}
	for _, op := range []string{"BesselI0e", "BesselI1e", "BesselJ1"} {
		cases = append(cases, raw(op, reals(-1, 0)).byConvention().firstOrder())
	}
	return append(cases,
		raw("BesselI1", reals(0)).beyondPython().firstOrder(), // Python has 1 for the slope, which is 1/2
		raw("Spence", reals(1)).firstOrder(),
		raw("Igamma", d.positive(2, 1), d.positive(3)),
		raw("Igammac", d.positive(2, 1), d.positive(3)),
		raw("Betainc", d.positive(3), d.positive(), d.within(0.1, 0.9, 3)),
		raw("Zeta", d.within(2, 3, 2, 1), d.positive(3)),
		raw("Polygamma", reals(1, 2).Reshape(2, 1), d.positive(3)),
	)
}

func complexCases(d *draws) (cases []program) {
	for _, op := range []string{"Real", "Imag", "ComplexAbs", "Angle"} {
		cases = append(cases, raw(op, d.complex(3)).with("Tout", tf.Float64))
	}
	for _, op := range []string{"Conj", "FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"} {
		cases = append(cases, raw(op, d.complex(2, 3, 2, 4)))
	}
	forward := func(op string, x *tf.Tensor, lengths ...int) program {
		return raw(op, x, lengths).with("Tcomplex", tf.Complex128)
	}
	inverse := func(op string, x *tf.Tensor, lengths ...int) program {
		return raw(op, x, lengths).with("Treal", tf.Float64)
	}
	return append(cases,
		raw("Complex", d.real(2, 1), d.real(3)).with("Tout", tf.Complex128),
		raw("ComplexAbs", tf.FromSlice([]complex128{0, 1i})).with("Tout", tf.Float64).byConvention().firstOrder(),
		forward("RFFT", d.real(2, 4), 4), forward("RFFT", d.real(5), 5),
		forward("RFFT2D", d.real(2, 3, 4), 3, 4),
		inverse("IRFFT", d.complex(2, 3), 4), inverse("IRFFT", d.complex(3), 5),
		inverse("IRFFT2D", d.complex(2, 3, 3), 3, 4),
		// Python has no rule in three dimensions, and none that undoes cropping.
		forward("RFFT", d.real(2, 6), 4).beyondPython(),
		forward("RFFT3D", d.real(2, 3, 4), 2, 3, 4).beyondPython(),
		inverse("IRFFT", d.complex(2, 5), 4).beyondPython(),
		inverse("IRFFT3D", d.complex(2, 3, 3), 2, 3, 4).beyondPython(),
	)
}

func reductionCases(d *draws) (cases []program) {
	for _, op := range []string{"Sum", "Mean", "Max", "Min", "Prod", "EuclideanNorm"} {
		cases = append(cases,
			raw(op, d.real(2, 3, 2), []int{0, -1}),
			raw(op, d.real(2, 3), 1).with("keep_dims", true),
			raw(op, d.real(2, 3), longs(1, 0)))
	}
	for _, op := range []string{"Cumsum", "Cumprod", "CumulativeLogsumexp"} {
		cases = append(cases, raw(op, d.positive(2, 3), -1), raw(op, d.positive(3, 2), 0).with("reverse", true))
	}
	ties := reals(1, 3, 3, 2, 2, 2).Reshape(2, 3)
	return append(cases,
		raw("Sum", d.real(2, 3, 2, 3), []int{1, 2}),
		raw("Sum", d.real(2, 3), []int{}),
		raw("Sum", d.real(), []int{}),
		raw("Sum", d.real(0, 3), 0),
		raw("Mean", d.real(0, 3), 1),
		raw("Mean", d.complex(2, 3), 0),
		raw("Prod", d.complex(2, 3), 1).firstOrder(),
		raw("Prod", reals(2, 0, 3, 0, 0, 4).Reshape(2, 3), 1).firstOrder(),
		raw("Max", ties, 1).byConvention(),
		raw("Min", ties, 1).byConvention(),
		raw("L2Loss", d.real(2, 3)),
		raw("Cumsum", d.real(4), 0).with("exclusive", true),
		raw("Cumprod", d.positive(4), 0).with("exclusive", true),
		raw("Cumprod", reals(2, 0, 3), 0).byConvention().firstOrder(),
		raw("TopKV2", d.real(2, 2, 4), 2),
		raw("TopKV2", d.real(4), 3),
		raw("TopKV2", ties, 1).byConvention(),
		raw("NthElement", d.real(2, 4), 1),
		raw("NthElement", ties, 1).byConvention(),
	)
}

func quantizationCases(d *draws) []program {
	low, high := tf.Scalar[float32](-0.5), tf.Scalar[float32](0.5)
	cases := []program{
		raw("FakeQuantWithMinMaxArgs", d.single(8)).with("min", -0.5, "max", 0.5),
		raw("FakeQuantWithMinMaxVars", d.single(8), low, high).with("num_bits", 4),
		raw("FakeQuantWithMinMaxVarsPerChannel", d.single(4, 2), low.BroadcastTo([]int{2}), high.BroadcastTo([]int{2})),
		raw("QuantizeAndDequantizeV2", d.single(8), low, high).with("range_given", true),
		raw("QuantizeAndDequantizeV3", d.single(8), low, high, 8),
		raw("QuantizeAndDequantizeV4", d.single(8), low, high).with("range_given", true),
	}
	for i, p := range cases {
		cases[i] = p.byConvention().firstOrder()
	}
	return append(cases, raw("QuantizeAndDequantizeV4Grad", d.single(8), fixed{d.single(8)}, fixed{low}, fixed{high}).beyondPython())
}

func randomCases(d *draws) []program {
	seed, key, counter := []int{1, 2}, tf.FromSlice([]uint64{1}), tf.FromSlice([]uint64{2, 3})
	// The samplers reject, so a sample does not follow its parameters as its quantile would.
	return []program{
		raw("StatelessRandomGammaV2", []int{4, 3}, seed, d.positive(3)).byConvention(),
		raw("StatelessRandomGammaV3", []int{4, 3}, key, counter, 1, d.positive(3)).byConvention(),
		// For the mean and deviation, see TestTruncatedNormalsShiftAndScale.
		raw("StatelessParameterizedTruncatedNormal", []int{4, 3}, seed,
			fixed{d.real(3)}, fixed{d.positive()}, d.within(-2, -1, 3), d.positive(1)).byConvention().firstOrder(),
	}
}
