package applications

import (
	"fmt"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// An efficientStage is some like blocks, before their number and filters are scaled.
type efficientStage struct {
	blocks, filters         float64
	size, stride, expansion int
	fused                   bool // one full convolution in place of the expansion and the depthwise one, and no excitation
}

// efficientStages are the stem's filters, and the stages after it.
type efficientStages struct {
	stem float64
	list []efficientStage
}

var (
	stagesV1 = efficientStages{32, []efficientStage{
		{1, 16, 3, 1, 1, false}, {2, 24, 3, 2, 6, false}, {2, 40, 5, 2, 6, false}, {3, 80, 3, 2, 6, false},
		{3, 112, 5, 1, 6, false}, {4, 192, 5, 2, 6, false}, {1, 320, 3, 1, 6, false},
	}}
	stagesV2B = efficientStages{32, []efficientStage{
		{1, 16, 3, 1, 1, true}, {2, 32, 3, 2, 4, true}, {2, 48, 3, 2, 4, true},
		{3, 96, 3, 2, 4, false}, {5, 112, 3, 1, 6, false}, {8, 192, 3, 2, 6, false},
	}}
	stagesV2S = efficientStages{24, []efficientStage{
		{2, 24, 3, 1, 1, true}, {4, 48, 3, 2, 4, true}, {4, 64, 3, 2, 4, true},
		{6, 128, 3, 2, 4, false}, {9, 160, 3, 1, 6, false}, {15, 256, 3, 2, 6, false},
	}}
	stagesV2M = efficientStages{24, []efficientStage{
		{3, 24, 3, 1, 1, true}, {5, 48, 3, 2, 4, true}, {5, 80, 3, 2, 4, true},
		{7, 160, 3, 2, 4, false}, {14, 176, 3, 1, 6, false}, {18, 304, 3, 2, 6, false}, {5, 512, 3, 1, 6, false},
	}}
	stagesV2L = efficientStages{32, []efficientStage{
		{4, 32, 3, 1, 1, true}, {7, 64, 3, 2, 4, true}, {7, 96, 3, 2, 4, true},
		{10, 192, 3, 2, 4, false}, {19, 224, 3, 1, 6, false}, {25, 384, 3, 2, 6, false}, {7, 640, 3, 1, 6, false},
	}}
)

// deepestDropRate is approached by the rate at which a block's branch is dropped, from 0 in the first.
const deepestDropRate = 0.2

type efficientNet struct {
	stages                efficientStages
	width, depth, dropout float64
	v2                    bool
	scalePixels           func(b *builder, images *tf.Tensor) *tf.Tensor // in version 2
}

func efficientNetV2(stages efficientStages, width, depth float64, scalePixels func(*builder, *tf.Tensor) *tf.Tensor) efficientNet {
	return efficientNet{stages, width, depth, 0.2, true, scalePixels}
}

func (e efficientNet) design(name string, size int) design {
	d := design{name: name, size: size, network: e.network}
	if e.v2 {
		d.options = []string{noPreprocessingOption}
	}
	return d
}

func (e efficientNet) filters(unscaled float64) int {
	if e.v2 {
		return nearestEight(unscaled * e.width)
	}
	return roundFilters(unscaled * e.width)
}

func (e efficientNet) padForStride(b *builder, name string, size, stride int, x *tf.Tensor) (window, *tf.Tensor) {
	if e.v2 {
		return window{size, stride, layers.Same}, x
	}
	return b.padForStride(name, size, stride, x)
}

func (e efficientNet) network(b *builder, x *tf.Tensor) *tf.Tensor {
	b.initializer = initializers.VarianceScaling{Scale: 2, Mode: initializers.FanOut}
	if !e.v2 {
		x = normalizePixels(b, x)
	} else if b.momentum = new(0.9); !b.NoPreprocessing {
		x = e.scalePixels(b, x)
	}
	w, x := e.padForStride(b, "stem_conv_pad", 3, 2, x)
	x = b.normalizeAndSwish("stem_", b.unbiasedConv("stem_conv", e.filters(e.stages.stem), w, x))

	var done, total float64
	for _, stage := range e.stages.list {
		if e.v2 { // Keras counts the blocks before scaling here.
			total += stage.blocks
		} else {
			total += math.Ceil(stage.blocks * e.depth)
		}
	}
	for i, stage := range e.stages.list {
		for j := range rune(math.Ceil(stage.blocks * e.depth)) {
			x = e.block(b, fmt.Sprintf("block%d%c_", i+1, 'a'+j), stage, deepestDropRate*done/total, x)
			done, stage.stride = done+1, 1
		}
	}

	x = b.pool(b.normalizeAndSwish("top_", b.unbiasedConv("top_conv", e.filters(1280), pointwise, x)))
	if b.NoTop {
		return x
	}
	return b.apply("predictions", &layers.Dense{
		Units: b.Classes, Activation: b.ClassifierActivation,
		KernelInitializer: initializers.VarianceScaling{Scale: 1.0 / 3, Mode: initializers.FanOut, Distribution: initializers.Uniform},
	}, b.apply("top_dropout", &layers.Dropout{Rate: e.dropout}, x))
}

func (e efficientNet) block(b *builder, name string, stage efficientStage, dropRate float64, x *tf.Tensor) *tf.Tensor {
	y, first, last := x, pointwise, pointwise
	switch full := (window{stage.size, stage.stride, layers.Same}); {
	case stage.fused && stage.expansion > 1:
		first = full
	case stage.fused:
		last = full
	}
	if stage.expansion > 1 {
		y = b.normalizeAndSwish(name+"expand_", b.unbiasedConv(name+"expand_conv", stage.expansion*channels(x), first, y))
	}
	if !stage.fused {
		depthwise := name + "dwconv"
		w, padded := e.padForStride(b, depthwise+"_pad", stage.size, stage.stride, y)
		if e.v2 {
			depthwise += "2"
		}
		y = b.excite(name+"se_", max(1, channels(x)/4), b.normalizeAndSwish(name, b.depthwise(depthwise, w, padded)))
	}
	y = b.batchNorm(name+"project_bn", b.unbiasedConv(name+"project_conv", e.filters(stage.filters), last, y))
	if stage.fused && stage.expansion == 1 {
		y = b.activate(name+"project_activation", activations.SiLU, y)
	}
	if stage.stride > 1 || channels(x) != channels(y) {
		return y
	}
	if dropRate > 0 {
		y = b.apply(name+"drop", &layers.Dropout{Rate: dropRate, NoiseShape: []int{tf.Unknown, 1, 1, 1}}, y)
	}
	return b.add(name+"add", y, x)
}

// excite weighs each channel by a function of the means of all.
func (b *builder) excite(name string, filters int, x *tf.Tensor) *tf.Tensor {
	reduce, expand := b.newConv(filters, pointwise), b.newConv(channels(x), pointwise)
	reduce.Activation, expand.Activation = activations.SiLU, activations.Sigmoid
	means := b.apply(name+"squeeze", &layers.GlobalAveragePooling2D{KeepDims: true}, x)
	return b.apply(name+"excite", &layers.Multiply{}, x, b.apply(name+"expand", expand, b.apply(name+"reduce", reduce, means)))
}

func (b *builder) normalizeAndSwish(prefix string, x *tf.Tensor) *tf.Tensor {
	return b.activate(prefix+"activation", activations.SiLU, b.batchNorm(prefix+"bn", x))
}

// normalizePixels begins version 1, whose statistics are weights. The published files have ImageNet's
// deviations in place of its variances, so Keras divides by their roots once more when it downloads one.
func normalizePixels(b *builder, x *tf.Tensor) *tf.Tensor {
	const name = "normalization"
	b.rebuild = func() bool {
		variance := layers.BaseOf(b.named[name]).Variables()[1].Read(nil)
		defer variance.Close()
		values, _ := tf.Values[float32](variance) // None are no match.
		return slices.EqualFunc(values, imageNetDeviation, func(got float32, want float64) bool { return math.Abs(float64(got)-want) < 1e-6 })
	}
	x = b.apply(name, &layers.Normalization{}, b.apply("rescaling", &layers.Rescaling{Scale: 1.0 / 255}, x))
	if x.Err() != nil || !b.rebuild() {
		return x
	}
	return b.apply("rescaling_1", &layers.Rescaling{Scale: xslices.Map(imageNetDeviation, func(d float64) float64 { return 1 / math.Sqrt(d) })}, x)
}

func standardizePixels(b *builder, x *tf.Tensor) *tf.Tensor {
	if channels(x) != len(imageNetMean) {
		return centerPixels(b, x)
	}
	return b.apply("normalization", imageNetNormalization(1), b.apply("rescaling", &layers.Rescaling{Scale: 1.0 / 255}, x))
}

func centerPixels(b *builder, x *tf.Tensor) *tf.Tensor {
	return b.apply("rescaling", &layers.Rescaling{Scale: 1.0 / 128, Offset: -1.0}, x)
}

// imageNetNormalization is for values from 0 to brightest.
func imageNetNormalization(brightest float64) *layers.Normalization {
	return &layers.Normalization{
		Mean:     xslices.Map(imageNetMean, func(mean float64) float64 { return mean * brightest }),
		Variance: xslices.Map(imageNetDeviation, func(d float64) float64 { return (d * brightest) * (d * brightest) }),
	}
}
