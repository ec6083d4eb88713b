package applications

import (
	"fmt"
	"math"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const mobileNetMomentum = 0.999

var mobileNetV2 = design{name: "mobilenetv2", size: 224, preprocess: toUnitRange, options: []string{alphaOption}, network: buildMobileNetV2}

func buildMobileNetV2(b *builder, x *tf.Tensor) *tf.Tensor {
	b.momentum = new(mobileNetMomentum)
	relu6 := func(name string, x *tf.Tensor) *tf.Tensor { return b.apply(name, &layers.ReLU{MaxValue: new(6.0)}, x) }
	x = relu6("Conv1_relu", b.batchNorm("bn_Conv1", b.unbiasedConv("Conv1", roundFilters(32*b.Alpha), window{3, 2, layers.Same}, x)))

	block := 0
	for _, stage := range []struct {
		filters        float64
		blocks, stride int
	}{{16, 1, 1}, {24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}} {
		for range stage.blocks {
			name, y := "expanded_conv_", x
			if block > 0 {
				name = fmt.Sprintf("block_%d_", block)
				y = relu6(name+"expand_relu", b.batchNorm(name+"expand_BN", b.unbiasedConv(name+"expand", 6*channels(x), pointwise, y)))
			}
			w, y := b.padForStride(name+"pad", 3, stage.stride, y)
			y = relu6(name+"depthwise_relu", b.batchNorm(name+"depthwise_BN", b.depthwise(name+"depthwise", w, y)))
			y = b.batchNorm(name+"project_BN", b.unbiasedConv(name+"project", roundFilters(math.Floor(stage.filters*b.Alpha)), pointwise, y))
			if stage.stride == 1 && channels(x) == channels(y) {
				y = b.add(name+"add", x, y)
			}
			x, block, stage.stride = y, block+1, 1
		}
	}
	return b.top(relu6("out_relu", b.batchNorm("Conv_1_bn", b.unbiasedConv("Conv_1", roundFilters(1280*max(b.Alpha, 1)), pointwise, x))))
}

// A mobileBlock is a block of MobileNetV3, as it is unless the model is minimalistic.
type mobileBlock struct {
	expansion, filters float64
	size, stride       int
	excite, hardSwish  bool
}

var smallMobileBlocks = []mobileBlock{
	{1, 16, 3, 2, true, false},
	{72.0 / 16, 24, 3, 2, false, false}, {88.0 / 24, 24, 3, 1, false, false},
	{4, 40, 5, 2, true, true}, {6, 40, 5, 1, true, true}, {6, 40, 5, 1, true, true},
	{3, 48, 5, 1, true, true}, {3, 48, 5, 1, true, true},
	{6, 96, 5, 2, true, true}, {6, 96, 5, 1, true, true}, {6, 96, 5, 1, true, true},
}

var largeMobileBlocks = []mobileBlock{
	{1, 16, 3, 1, false, false},
	{4, 24, 3, 2, false, false}, {3, 24, 3, 1, false, false},
	{3, 40, 5, 2, true, false}, {3, 40, 5, 1, true, false}, {3, 40, 5, 1, true, false},
	{6, 80, 3, 2, false, true}, {2.5, 80, 3, 1, false, true}, {2.3, 80, 3, 1, false, true}, {2.3, 80, 3, 1, false, true},
	{6, 112, 3, 1, true, true}, {6, 112, 3, 1, true, true},
	{6, 160, 5, 2, true, true}, {6, 160, 5, 1, true, true}, {6, 160, 5, 1, true, true},
}

func mobileNetV3(name string, blocks []mobileBlock, topFilters float64) design {
	options := []string{alphaOption, minimalisticOption, noPreprocessingOption}
	return design{name: name, size: 224, options: options, network: func(b *builder, x *tf.Tensor) *tf.Tensor {
		b.momentum = new(mobileNetMomentum)
		if !b.NoPreprocessing {
			x = b.apply("rescaling", &layers.Rescaling{Scale: 1 / 127.5, Offset: -1.0}, x)
		}
		x = b.mobileNorm("conv", true, b.unbiasedConv("conv", 16, window{3, 2, layers.Same}, x))
		for i, block := range blocks {
			x = b.mobileBlock(i, block, x)
		}
		x = b.mobileNorm("conv_1", true, b.unbiasedConv("conv_1", roundFilters(6*float64(channels(x))), pointwise, x))
		if b.NoTop {
			return b.pool(x)
		}
		x = b.apply("avg_pool", &layers.GlobalAveragePooling2D{KeepDims: true}, x)
		x = b.mobileActivation("conv_2", true, b.conv("conv_2", roundFilters(topFilters*max(b.Alpha, 1)), pointwise, x))
		x = b.conv("logits", b.Classes, pointwise, b.apply("dropout", &layers.Dropout{Rate: 0.2}, x))
		return b.activate("predictions", b.ClassifierActivation, b.apply("flatten", &layers.Flatten{}, x))
	}}
}

func (b *builder) mobileBlock(index int, block mobileBlock, x *tf.Tensor) *tf.Tensor {
	if b.Minimalistic {
		block.size, block.excite = 3, false
	}
	name, y := "expanded_conv_", x
	if index > 0 {
		name = fmt.Sprintf("expanded_conv_%d_", index)
		y = b.mobileNorm(name+"expand", block.hardSwish, b.unbiasedConv(name+"expand", roundFilters(float64(channels(x))*block.expansion), pointwise, y))
	}
	w, y := b.padForStride(name+"depthwise_pad", block.size, block.stride, y)
	y = b.mobileNorm(name+"depthwise", block.hardSwish, b.depthwise(name+"depthwise", w, y))
	if block.excite {
		name := name + "squeeze_excite_"
		gate := b.apply(name+"avg_pool", &layers.GlobalAveragePooling2D{KeepDims: true}, y)
		gate = b.activate(name+"relu", activations.ReLU, b.conv(name+"conv", roundFilters(float64(channels(y))/4), pointwise, gate))
		gate = b.activate(name+"gate", activations.HardSigmoid, b.conv(name+"conv_1", channels(y), pointwise, gate))
		y = b.apply(name+"mul", &layers.Multiply{}, y, gate)
	}
	y = b.batchNorm(name+"project_bn", b.unbiasedConv(name+"project", roundFilters(block.filters*b.Alpha), pointwise, y))
	if block.stride == 1 && channels(x) == channels(y) {
		return b.add(name+"add", x, y)
	}
	return y
}

func (b *builder) mobileNorm(prefix string, hardSwish bool, x *tf.Tensor) *tf.Tensor {
	return b.mobileActivation(prefix, hardSwish, b.batchNorm(prefix+"_bn", x))
}

func (b *builder) mobileActivation(prefix string, hardSwish bool, x *tf.Tensor) *tf.Tensor {
	if hardSwish && !b.Minimalistic {
		return b.activate(prefix+"_activation", activations.HardSiLU, x)
	}
	return b.activate(prefix+"_activation", activations.ReLU, x)
}
