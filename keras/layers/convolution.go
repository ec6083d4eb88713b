package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// convolution is what every convolution layer keeps from Build, and gives it its Call.
type convolution struct {
	slide      func(x, kernel *tf.Tensor, options nn.ConvOptions) *tf.Tensor
	options    nn.ConvOptions
	format     DataFormat
	activation activations.Activation

	kernel, pointwise, bias *tf.Variable // the last two may be nil
}

// convSettings are the settings that all convolution layers have, under the same names.
type convSettings struct {
	Kernel, Strides, Dilation Size
	Padding                   Padding
	DataFormat                DataFormat
	Activation                activations.Activation
	NoBias                    bool
	BiasInitializer           initializers.Initializer
	BiasRegularizer           regularizers.Regularizer
	BiasConstraint            constraints.Constraint
}

// setUp checks a layer's settings for n spatial axes. It returns the kernel's
// sizes along them, and the input's channels.
func (l *convolution) setUp(b *Builder, layer Layer, n int) (window tf.Shape, channels int) {
	s := settingsAs[convSettings](layer)
	b.spatialInput(n)
	*l = convolution{format: s.DataFormat, activation: s.Activation, options: nn.ConvOptions{
		Strides: b.spread("Strides", s.Strides, n), Dilations: b.spread("Dilation", s.Dilation, n), Padding: s.Padding.mode(),
	}}
	if s.Padding == Causal && n > 1 {
		b.fail(invalid("causal padding needs one spatial axis, got %d", n))
	}
	return slices.Clip(b.spread("Kernel", s.Kernel, n)), b.Dim(0, s.DataFormat.channelAxis())
}

// addBias adds the layer's bias, if its settings ask for one.
func (l *convolution) addBias(b *Builder, layer Layer, size int) {
	if s := settingsAs[convSettings](layer); !s.NoBias {
		l.bias = b.Weight("bias", tf.Shape{size}, WeightOptions{
			Initializer: s.BiasInitializer, Regularizer: s.BiasRegularizer, Constraint: s.BiasConstraint,
		})
	}
}

// refuseStridedDilation keeps us from saving a layer that Keras would not load.
func (l *convolution) refuseStridedDilation(b *Builder) {
	if slices.Max(l.options.Strides) > 1 && slices.Max(l.options.Dilations) > 1 {
		b.fail(invalid("want Strides or Dilation to be 1, got %v and %v", l.options.Strides, l.options.Dilations))
	}
}

// Call implements [Layer].
func (l *convolution) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	y := l.slide(l.format.toLast(inputs[0].Cast(c.DType())), c.Read(l.kernel), l.options)
	if l.pointwise != nil {
		y = nn.Conv(y, c.Read(l.pointwise), nn.ConvOptions{})
	}
	if l.bias != nil {
		y = nn.BiasAdd(y, c.Read(l.bias))
	}
	return one(l.activation.Apply(l.format.fromLast(y)))
}
