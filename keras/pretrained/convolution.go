package pretrained

import (
	"math"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A convolution is PyTorch's Conv2d as residual networks have it: square, with no bias, and padded by half its size.
type convolution struct{ filters, size, stride, groups int }

func (c convolution) apply(b *builder, module string, x *tf.Tensor) *tf.Tensor {
	layer := &layers.Conv2D{Filters: c.filters, Kernel: layers.Size{c.size}, Strides: layers.Size{c.stride}, Groups: c.groups, NoBias: true}
	if c.stride == 1 {
		layer.Padding = layers.Same
	} else if margin := c.size / 2; margin > 0 { // With a stride, "same" would pad the first row and column less.
		x = layers.Apply(&layers.ZeroPadding2D{Padding: layers.Margins{{margin, margin}, {margin, margin}}}, x)
	}
	return b.apply(module, layer, x)
}

// batchNorm has PyTorch's defaults, whose momentum of 0.1 is the share of the new value.
func (b *builder) batchNorm(module string, x *tf.Tensor) *tf.Tensor {
	if err := b.keepSpare([]string{module + ".num_batches_tracked"}); err != nil {
		return tf.Failed(err)
	}
	return b.apply(module, &layers.BatchNormalization{Momentum: new(0.9), Epsilon: new(1e-5)}, x)
}

// stemPool halves the size by the largest of 3 by 3. What follows a ReLU can be padded with zeros.
func stemPool(x *tf.Tensor, rectified bool) *tf.Tensor {
	if rectified {
		x = layers.Apply(&layers.ZeroPadding2D{}, x)
	} else {
		x = x.Pad([][2]int{{0, 0}, {1, 1}, {1, 1}, {0, 0}}, tf.PadOptions{Value: -math.MaxFloat32})
	}
	return layers.Apply(&layers.MaxPooling2D{Pool: layers.Size{3}, Strides: layers.Size{2}}, x)
}

func averagePool(features *tf.Tensor, _ []*tf.Tensor) *tf.Tensor {
	return layers.Apply(&layers.GlobalAveragePooling2D{Base: layers.Base{Name: poolName}}, features)
}

func channelsOf(x *tf.Tensor) int { return x.Shape().Dim(-1) }
