package lite

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

func init() {
	defineFloat("Conv2D DepthwiseConv2dNative", lowerConvolution)
	defineFloat("Conv2DBackpropInput", lowerTransposedConvolution)
	defineFloat("MaxPool AvgPool", lowerPooling)
	defineFloat("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", lowerBatchNormalization)
	defineFloat("ResizeBilinear", lowerBilinear)
	defineFloat("ResizeNearestNeighbor", lowerNearest)
	defineFloat("DepthToSpace SpaceToDepth", lowerDepthAndSpace)
	defineFloat("SpaceToBatchND BatchToSpaceND", lowerSpaceAndBatch)
}

var paddings = map[string]tflite.Padding{"SAME": tflite.PaddingSame, "VALID": tflite.PaddingValid}

// A pair is an attribute's values for height and width.
type pair struct{ h, w int32 }

var ones = pair{1, 1}

// pairOf is false if the attribute also applies to the batch or the channels.
func pairOf(n *engine.Node, attr string) (pair, bool) {
	v := n.Ints(attr)
	if len(v) != 4 || v[0] != 1 || v[3] != 1 || min(v[1], v[2]) < 1 || max(v[1], v[2]) > math.MaxInt16 {
		return pair{}, false
	}
	return pair{int32(v[1]), int32(v[2])}, true
}

func lowerConvolution(g *graph, n *engine.Node) emitter {
	x, kernel, shape := n.Inputs[0], n.Inputs[1], n.Outputs[0].Shape()
	stride, strided := pairOf(n, "strides")
	dilation, dilated := pairOf(n, "dilations")
	padding, padded := paddings[n.Str("padding")]
	depthwise, k := n.Op == "DepthwiseConv2dNative", kernel.Shape()
	if !strided || !dilated || !padded || !g.areFixed(kernel) || len(x.Shape()) != 4 || stride != ones && dilation != ones ||
		depthwise && (stride.h != stride.w || dilation != ones) || x.Shape()[3]%k[2] != 0 || !depthwise && k[3]%(x.Shape()[3]/k[2]) != 0 {
		return nil
	}
	return one(func(b *builder) value {
		input := b.shaped(b.value(x))
		if depthwise || k[2] == 1 && x.Shape()[3] > 1 { // With a group for each channel, the kernels have one layout.
			options := &tflite.DepthwiseConv2DOptions{
				Padding: padding, StrideH: stride.h, StrideW: stride.w, DilationHFactor: dilation.h, DilationWFactor: dilation.w,
				DepthMultiplier: int32(shape[3] / x.Shape()[3]),
			}
			l := b.newLayer(kernel, []int{0, 1, 2, 3}, []int{1, k[0], k[1], shape[3]}, true, &options.FusedActivationFunction)
			return b.apply(l, tflite.OpDepthwiseConv2D, options, shape, input, l.weights)
		}
		options := &tflite.Conv2DOptions{Padding: padding, StrideH: stride.h, StrideW: stride.w, DilationHFactor: dilation.h, DilationWFactor: dilation.w}
		l := b.newLayer(kernel, []int{3, 0, 1, 2}, []int{k[3], k[0], k[1], k[2]}, false, &options.FusedActivationFunction)
		return b.apply(l, tflite.OpConv2D, options, shape, input, l.weights)
	})
}

func lowerTransposedConvolution(g *graph, n *engine.Node) emitter {
	kernel, x, shape := n.Inputs[1], n.Inputs[2], n.Outputs[0].Shape()
	stride, strided := pairOf(n, "strides")
	dilation, _ := pairOf(n, "dilations")
	padding, padded := paddings[n.Str("padding")]
	k, in := kernel.Shape(), x.Shape()
	if !strided || dilation != ones || !padded || !g.areFixed(kernel) || !n.Inputs[0].IsConstant() || len(k) != 4 || len(in) != 4 {
		return nil
	}
	spread := func(axis, stride int) int {
		switch {
		case k[axis-1] < stride:
			return 0
		case padding == tflite.PaddingSame:
			return in[axis] * stride
		}
		return (in[axis]-1)*stride + k[axis-1]
	}
	// Shape inference takes the result's shape on trust.
	if in[3] != k[3] || !slices.Equal(shape, []int{in[0], spread(1, int(stride.h)), spread(2, int(stride.w)), k[2]}) {
		return nil
	}
	return one(func(b *builder) value {
		options := &tflite.TransposeConvOptions{Padding: padding, StrideH: stride.h, StrideW: stride.w}
		l := b.newLayer(kernel, []int{2, 0, 1, 3}, []int{k[2], k[0], k[1], k[3]}, false, &options.FusedActivationFunction)
		return b.apply(l, tflite.OpTransposeConv, options, shape, b.ints(shape...).tensor, l.weights, b.shaped(b.value(x)))
	})
}

func lowerPooling(_ *graph, n *engine.Node) emitter {
	stride, strided := pairOf(n, "strides")
	window, windowed := pairOf(n, "ksize")
	padding, padded := paddings[n.Str("padding")]
	if !strided || !windowed || !padded {
		return nil
	}
	code := map[string]tflite.Builtin{"MaxPool": tflite.OpMaxPool2D, "AvgPool": tflite.OpAveragePool2D}[n.Op]
	options := &tflite.Pool2DOptions{Padding: padding, StrideH: stride.h, StrideW: stride.w, FilterHeight: window.h, FilterWidth: window.w}
	return one(func(b *builder) value { return b.op(code, options, n.Outputs[0].Shape(), b.value(n.Inputs[0])) })
}

func lowerBatchNormalization(g *graph, n *engine.Node) emitter {
	channels := []int{n.Inputs[0].Shape().Dim(-1)}
	isStatistic := func(t *engine.Tensor) bool {
		return slices.ContainsFunc(n.Outputs[1:], func(o *engine.Tensor) bool { return o.ID() == t.ID() })
	}
	usesStatistic := func(user *engine.Node) bool { return slices.ContainsFunc(user.Inputs, isStatistic) }
	if n.Bool("is_training") || !g.areFixed(n.Inputs[1:]...) || !all(n.Inputs[1:], func(t *engine.Tensor) bool { return slices.Equal(t.Shape(), channels) }) ||
		slices.ContainsFunc(g.Nodes(), usesStatistic) || slices.ContainsFunc(g.Results(), isStatistic) {
		return nil
	}
	return one(func(b *builder) value {
		scale, shift, mean, variance := b.floatsOf(n.Inputs[1]), b.floatsOf(n.Inputs[2]), b.floatsOf(n.Inputs[3]), b.floatsOf(n.Inputs[4])
		for i := range scale {
			scale[i] /= float32(math.Sqrt(float64(variance[i] + n.Float("epsilon"))))
			shift[i] -= mean[i] * scale[i]
		}
		return b.shift(b.scale(b.value(n.Inputs[0]), channels, scale), channels, shift)
	})
}

func lowerBilinear(_ *graph, n *engine.Node) emitter {
	options := &tflite.ResizeBilinearOptions{AlignCorners: n.Bool("align_corners"), HalfPixelCenters: n.Bool("half_pixel_centers")}
	if !n.Inputs[1].IsConstant() || options.AlignCorners && options.HalfPixelCenters {
		return nil
	}
	shape := n.Outputs[0].Shape()
	return one(func(b *builder) value {
		return b.op(tflite.OpResizeBilinear, options, shape, b.value(n.Inputs[0]), b.ints(shape[1], shape[2]))
	})
}

// lowerNearest takes only factors at which no rounding decides which pixel is the nearest.
func lowerNearest(_ *graph, n *engine.Node) emitter {
	in, out := n.Inputs[0].Shape(), n.Outputs[0].Shape()
	isExact := func(axis int) bool {
		return out[axis]%in[axis] == 0 && (n.Bool("half_pixel_centers") || bits.OnesCount(uint(out[axis]/in[axis])) == 1)
	}
	if !n.Inputs[1].IsConstant() || n.Bool("align_corners") || !isExact(1) || !isExact(2) {
		return nil
	}
	return one(func(b *builder) value {
		return b.repeat(b.value(n.Inputs[0]).as([]int{in[0] * in[1], 1, in[2], 1, in[3]}), []int{1, out[1] / in[1], 1, out[2] / in[2], 1})
	})
}

func lowerDepthAndSpace(_ *graph, n *engine.Node) emitter {
	return one(func(b *builder) value {
		x, block, shape := b.value(n.Inputs[0]), int32(n.Int("block_size")), n.Outputs[0].Shape()
		if n.Op == "DepthToSpace" {
			return b.op(tflite.OpDepthToSpace, &tflite.DepthToSpaceOptions{BlockSize: block}, shape, x)
		}
		return b.op(tflite.OpSpaceToDepth, &tflite.SpaceToDepthOptions{BlockSize: block}, shape, x)
	})
}

func lowerSpaceAndBatch(_ *graph, n *engine.Node) emitter {
	block, _ := intsOf(n.Inputs[1])
	edges, ok := intsOf(n.Inputs[2])
	if !ok || len(block) == 0 || len(block) > 2 || len(block) != len(n.Inputs[0].Shape())-2 {
		return nil
	}
	code := map[string]tflite.Builtin{"SpaceToBatchND": tflite.OpSpaceToBatchND, "BatchToSpaceND": tflite.OpBatchToSpaceND}[n.Op]
	return one(func(b *builder) value {
		return b.op(code, nil, n.Outputs[0].Shape(), b.value(n.Inputs[0]), b.ints(block...), b.ints(edges...).as([]int{len(block), 2}))
	})
}
