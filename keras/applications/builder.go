package applications

import (
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A builder applies layers by name. Files match weights by the order of the layers, which follows
// from the depth of each, so parallel branches must have exactly as many layers as in Keras.
type builder struct {
	Options
	named map[string]layers.Layer

	// An architecture sets these first, where Keras's defaults do not serve.
	momentum, epsilon *float64
	initializer       initializers.Initializer

	// rebuild, if set, reports whether the weights that were loaded call for another graph of the same layers.
	rebuild func() bool
}

func (b *builder) model(d design) (*keras.Model, error) {
	images := keras.Input(b.InputShape...)
	m, err := keras.Functional(images, d.network(b, images))
	if err != nil {
		for _, layer := range b.named {
			_ = layer.Close()
		}
		return nil, err
	}
	m.Name = d.name
	return m, nil
}

// apply uses the layer that already has the name, if there is one.
func (b *builder) apply(name string, layer layers.Layer, inputs ...*tf.Tensor) *tf.Tensor {
	if b.named[name] == nil {
		layers.BaseOf(layer).Name, b.named[name] = name, layer
	}
	return layers.Apply(b.named[name], inputs...)
}

func channels(x *tf.Tensor) int { return x.Shape().Dim(-1) }

// A window is the size, step and padding of a square convolution.
type window struct {
	size, stride int
	padding      layers.Padding
}

var pointwise = window{1, 1, layers.Valid}

func (b *builder) newConv(filters int, w window) *layers.Conv2D {
	return &layers.Conv2D{Filters: filters, Kernel: layers.Size{w.size}, Strides: layers.Size{w.stride}, Padding: w.padding, KernelInitializer: b.initializer}
}

func (b *builder) conv(name string, filters int, w window, x *tf.Tensor) *tf.Tensor {
	return b.apply(name, b.newConv(filters, w), x)
}

func (b *builder) unbiasedConv(name string, filters int, w window, x *tf.Tensor) *tf.Tensor {
	conv := b.newConv(filters, w)
	conv.NoBias = true
	return b.apply(name, conv, x)
}

func (b *builder) depthwise(name string, w window, x *tf.Tensor) *tf.Tensor {
	return b.apply(name, &layers.DepthwiseConv2D{
		Kernel: layers.Size{w.size}, Strides: layers.Size{w.stride}, Padding: w.padding, NoBias: true, DepthwiseInitializer: b.initializer,
	}, x)
}

func (b *builder) pad(name string, margin int, x *tf.Tensor) *tf.Tensor {
	return b.apply(name, &layers.ZeroPadding2D{Padding: layers.Margins{{margin, margin}, {margin, margin}}}, x)
}

// padForStride returns a window that gives a size divided by the stride, and its input. Where it halves
// the size, the padding is a layer of its own, which takes a side that is not known to be even.
func (b *builder) padForStride(name string, size, stride int, x *tf.Tensor) (window, *tf.Tensor) {
	if stride == 1 {
		return window{size, 1, layers.Same}, x
	}
	margins := layers.Margins{{size/2 - 1, size / 2}, {size/2 - 1, size / 2}}
	for i := range margins {
		if x.Shape().Dim(1+i)%2 == 1 {
			margins[i][0]++
		}
	}
	return window{size, stride, layers.Valid}, b.apply(name, &layers.ZeroPadding2D{Padding: margins}, x)
}

func (b *builder) batchNorm(name string, x *tf.Tensor) *tf.Tensor {
	return b.apply(name, &layers.BatchNormalization{Momentum: b.momentum, Epsilon: b.epsilon}, x)
}

func (b *builder) activate(name string, f activations.Activation, x *tf.Tensor) *tf.Tensor {
	return b.apply(name, &layers.Activation{Activation: f}, x)
}

func (b *builder) add(name string, x, y *tf.Tensor) *tf.Tensor {
	return b.apply(name, &layers.Add{}, x, y)
}

// pool ends a model with NoTop, and begins the top of any other.
func (b *builder) pool(x *tf.Tensor) *tf.Tensor {
	switch {
	case b.Pooling == Max:
		return b.apply("max_pool", &layers.GlobalMaxPooling2D{}, x)
	case b.Pooling == Average || !b.NoTop:
		return b.apply("avg_pool", &layers.GlobalAveragePooling2D{}, x)
	}
	return x
}

// top is the ending that most architectures have.
func (b *builder) top(x *tf.Tensor) *tf.Tensor {
	if x = b.pool(x); b.NoTop {
		return x
	}
	return b.apply("predictions", &layers.Dense{Units: b.Classes, Activation: b.ClassifierActivation}, x)
}

// nearestEight rounds a number of filters to a multiple of 8.
func nearestEight(filters float64) int { return max(8, int(filters+4)/8*8) }

// roundFilters is nearestEight, but never takes off more than a tenth.
func roundFilters(filters float64) int {
	rounded := nearestEight(filters)
	if float64(rounded) < 0.9*filters {
		rounded += 8
	}
	return rounded
}
