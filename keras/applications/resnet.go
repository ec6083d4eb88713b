package applications

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const resNetEpsilon = 1.001e-5

// resNet takes the number of blocks in each stage. A stage's first block halves the size.
func resNet(name string, depths ...int) design {
	return design{name: name, size: 224, preprocess: toCenteredBGR, network: func(b *builder, x *tf.Tensor) *tf.Tensor {
		x = b.resNetPool(b.normalizeAndRectify("conv1", b.resNetStem(x)))
		for stage, depth := range depths {
			for i := range depth {
				name, filters, first := fmt.Sprintf("conv%d_block%d", stage+2, i+1), 64<<stage, pointwise
				if i == 0 && stage > 0 {
					first.stride = 2
				}
				shortcut := x
				if i == 0 {
					shortcut = b.batchNorm(name+"_0_bn", b.conv(name+"_0_conv", 4*filters, first, x))
				}
				x = b.normalizeAndRectify(name+"_1", b.conv(name+"_1_conv", filters, first, x))
				x = b.normalizeAndRectify(name+"_2", b.conv(name+"_2_conv", filters, window{3, 1, layers.Same}, x))
				x = b.batchNorm(name+"_3_bn", b.conv(name+"_3_conv", 4*filters, pointwise, x))
				x = b.activate(name+"_out", activations.ReLU, b.add(name+"_add", shortcut, x))
			}
		}
		return b.top(x)
	}}
}

// resNetV2 normalizes before each convolution, and halves the size in a stage's last block.
func resNetV2(name string, depths ...int) design {
	return design{name: name, size: 224, preprocess: toUnitRange, network: func(b *builder, x *tf.Tensor) *tf.Tensor {
		x = b.resNetPool(b.resNetStem(x))
		for stage, depth := range depths {
			for i := range depth {
				name, filters, middle := fmt.Sprintf("conv%d_block%d", stage+2, i+1), 64<<stage, window{3, 1, layers.Valid}
				shortcut, y := x, b.normalizeAndRectify(name+"_preact", x)
				switch {
				case i == 0:
					shortcut = b.conv(name+"_0_conv", 4*filters, pointwise, y)
				case i == depth-1 && stage < len(depths)-1:
					middle.stride = 2
					shortcut = b.apply(name+"_0_pool", &layers.MaxPooling2D{Pool: layers.Size{1}, Strides: layers.Size{2}}, x)
				}
				y = b.normalizeAndRectify(name+"_1", b.unbiasedConv(name+"_1_conv", filters, pointwise, y))
				y = b.normalizeAndRectify(name+"_2", b.unbiasedConv(name+"_2_conv", filters, middle, b.pad(name+"_2_pad", 1, y)))
				x = b.add(name+"_out", shortcut, b.conv(name+"_3_conv", 4*filters, pointwise, y))
			}
		}
		return b.top(b.normalizeAndRectify("post", x))
	}}
}

func (b *builder) resNetStem(images *tf.Tensor) *tf.Tensor {
	b.epsilon = new(resNetEpsilon)
	return b.conv("conv1_conv", 64, window{7, 2, layers.Valid}, b.pad("conv1_pad", 3, images))
}

func (b *builder) resNetPool(x *tf.Tensor) *tf.Tensor {
	return b.apply("pool1_pool", &layers.MaxPooling2D{Pool: layers.Size{3}, Strides: layers.Size{2}}, b.pad("pool1_pad", 1, x))
}

func (b *builder) normalizeAndRectify(prefix string, x *tf.Tensor) *tf.Tensor {
	return b.activate(prefix+"_relu", activations.ReLU, b.batchNorm(prefix+"_bn", x))
}
