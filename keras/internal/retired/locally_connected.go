package retired

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// LocallyConnected1D is like a convolution, with other weights at each place.
type LocallyConnected1D struct{ locallyConnected }

// LocallyConnected2D is like [LocallyConnected1D].
type LocallyConnected2D struct{ locallyConnected }

// The implementations differ in how they keep the kernel.
const (
	byPlace = 1 // a matrix for each place of the output
	dense   = 2 // a weight from every input to every output, most of which are unused
	sparse  = 3 // a vector of those that are used, by output and then by input
)

// maxLocalSize bounds the sizes of the input, and the settings.
const maxLocalSize = 1 << 20

type locallyConnected struct {
	layers.Base
	Filters           int                      `keras:"filters,required,min=1,max=1048576"`
	KernelSize        []int                    `keras:"kernel_size,required,min=1,max=1048576"`
	Strides           []int                    `keras:"strides,default=1,min=1,max=1048576"`
	Padding           string                   `keras:"padding,default=valid,oneof=valid|same"`
	DataFormat        string                   `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`
	Implementation    int                      `keras:"implementation,default=1,min=1,max=3"`
	Activation        activations.Activation   `keras:"activation,default=linear"`
	NoBias            bool                     `keras:"use_bias,not"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`

	rank         int
	axes         []localAxis
	channels     int
	kernel, bias *tf.Variable
	holders      map[*tf.Variable]layers.Layer
}

// A localAxis is a spatial one. The window at place p of the output starts at p*stride-margin.
type localAxis struct{ input, output, window, stride, margin int }

// places returns the place in the input of each element of each window, which may lie outside it.
func (a localAxis) places() *tf.Tensor {
	return tf.Range(0, a.output, 1).Mul(a.stride).ExpandDims(1).Add(tf.Range(-a.margin, a.window-a.margin, 1))
}

// connections counts the places that lie inside.
func (a localAxis) connections() (count int) {
	for p := range a.output {
		start := p*a.stride - a.margin
		count += min(start+a.window, a.input) - max(start, 0)
	}
	return count
}

func (l *locallyConnected) channelsFirst() bool { return l.DataFormat == "channels_first" }

// withChannels returns spatial sizes with a number of channels where the layer's format has them.
func withChannels[T any](l *locallyConnected, spatial []T, channels T) []T {
	if l.channelsFirst() {
		return append([]T{channels}, spatial...)
	}
	return append(slices.Clone(spatial), channels)
}

func (l *locallyConnected) sizes(of func(localAxis) int) tf.Shape { return xslices.Map(l.axes, of) }

func (l *locallyConnected) inputSizes() tf.Shape {
	return l.sizes(func(a localAxis) int { return a.input })
}

func (l *locallyConnected) outputSizes() tf.Shape {
	return l.sizes(func(a localAxis) int { return a.output })
}

// windowSize counts the inputs of one output.
func (l *locallyConnected) windowSize() int {
	return l.sizes(func(a localAxis) int { return a.window }).Size() * l.channels
}

// Build implements layers.Layer.
func (l *locallyConnected) Build(b *layers.Builder) error {
	b.Input()
	b.Rank(0, l.rank+2)
	first, channelAxis := 1, -1
	if l.channelsFirst() {
		first, channelAxis = 2, 1
	}
	if len(l.KernelSize) != 1 && len(l.KernelSize) != l.rank || len(l.Strides) != 1 && len(l.Strides) != l.rank {
		return invalid("want %d sizes for the kernel and the strides, got %v and %v", l.rank, l.KernelSize, l.Strides)
	}
	if l.Padding == "same" && l.Implementation == byPlace {
		return invalid("the padding same needs implementation 2 or 3")
	}
	l.channels, l.axes = b.Dim(0, channelAxis), nil
	for i := range l.rank {
		a := localAxis{input: b.Dim(0, first+i), window: l.KernelSize[i%len(l.KernelSize)], stride: l.Strides[i%len(l.Strides)]}
		if a.output = (a.input - a.window + a.stride) / a.stride; l.Padding == "same" {
			a.output, a.margin = (a.input+a.stride-1)/a.stride, a.window/2
		}
		if b.Err() == nil && (a.output < 1 || a.margin > a.input || max(a.input, l.channels) > maxLocalSize || l.channels < 1) {
			return invalid("want an input that fits the kernel %v, with sizes up to the limit of %d, got shape %v", l.KernelSize, maxLocalSize, b.Input().Shape)
		}
		l.axes = append(l.axes, a)
	}
	if b.Err() != nil {
		return b.Err()
	}
	shape := tf.Shape{l.outputSizes().Size(), l.windowSize(), l.Filters}
	switch l.Implementation {
	case dense:
		shape = slices.Concat(withChannels(l, l.inputSizes(), l.channels), withChannels(l, l.outputSizes(), l.Filters))
	case sparse:
		count := 1.0 // which cannot overflow
		for _, factor := range append(l.sizes(localAxis.connections), l.channels, l.Filters) {
			count *= float64(factor)
		}
		shape = tf.Shape{int(min(count, 1<<53))}
	}
	l.holders = map[*tf.Variable]layers.Layer{}
	l.kernel = l.weight(b, "kernel", shape, layers.WeightOptions{Initializer: l.KernelInitializer, Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint})
	if !l.NoBias {
		l.bias = l.weight(b, "bias", append(l.outputSizes(), l.Filters),
			layers.WeightOptions{Initializer: l.BiasInitializer, Regularizer: l.BiasRegularizer, Constraint: l.BiasConstraint})
	}
	return nil
}

// weight also makes the layer that holds it in a file: an EinsumDense that multiplies it by one.
func (l *locallyConnected) weight(b *layers.Builder, name string, shape tf.Shape, options layers.WeightOptions) *tf.Variable {
	v, labels := b.Weight(name, shape, options), "bcdefg"[:len(shape)]
	l.holders[v] = &layers.EinsumDense{
		Equation: "a," + labels + "->a" + labels, OutputShape: shape,
		KernelInitializer: options.Initializer, KernelRegularizer: options.Regularizer, KernelConstraint: options.Constraint,
	}
	return v
}

// Call implements layers.Layer.
func (l *locallyConnected) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	y := l.Activation.Apply(l.sums(inputs[0].Cast(c.DType()), c.Read))
	return []*tf.Tensor{y}, y.Err()
}

// Expand implements operations.Composite.
func (l *locallyConnected) Expand(use symbolic.Applied) ([]*tf.Tensor, error) {
	x := use.Inputs[0].Cast(operations.ComputeDType(l.Policy))
	one := x.Sum().OnesLike().Reshape(1)
	y := l.sums(x, func(v *tf.Variable) *tf.Tensor {
		return wire(holding(l.holders[v], v, &l.Base), one, tf.Spec{DType: x.DType(), Shape: append(tf.Shape{1}, v.Shape()...)}).Squeeze(0)
	})
	return layers.ApplyWith(&layers.Activation{Base: layers.Base{Policy: l.Policy, ActivityRegularizer: l.ActivityRegularizer}, Activation: l.Activation}, nil, y)
}

// sums returns the output before the activation.
func (l *locallyConnected) sums(x *tf.Tensor, read func(*tf.Variable) *tf.Tensor) *tf.Tensor {
	var y *tf.Tensor
	if kernel := read(l.kernel); l.Implementation == dense {
		inputs := l.inputSizes().Size() * l.channels
		y = x.Reshape(-1, inputs).MatMul(l.onlyUsed(kernel).Reshape(inputs, -1))
	} else {
		equation := "bpk,pkf->bpf"
		if l.Implementation == sparse {
			equation, kernel = "bpk,pfk->bpf", l.unpacked(kernel)
		}
		if y = tf.Einsum(equation, l.windows(x), kernel); l.channelsFirst() {
			y = y.SwapAxes(1, 2)
		}
	}
	shape := withChannels(l, l.outputSizes(), l.Filters)
	if y = y.Reshape(append([]int{-1}, shape...)...); l.bias == nil {
		return y
	}
	return y.Add(read(l.bias).Reshape(shape...)) // Keras 2 does not transpose it for channels_first either
}

// windows returns [batch, places, inputs], with the inputs of each place in the order that they have in x.
func (l *locallyConnected) windows(x *tf.Tensor) *tf.Tensor {
	first, channelAxis := 1, 2*l.rank+1
	if l.channelsFirst() {
		first, channelAxis = 2, 1
	}
	var places, within []int
	for i, a := range l.axes {
		x = x.Gather(a.places().Clip(0, a.input-1), first+2*i)
		places, within = append(places, first+2*i), append(within, first+2*i+1)
	}
	return x.Transpose(slices.Concat([]int{0}, places, withChannels(l, within, channelAxis))...).Reshape(-1, l.outputSizes().Size(), l.windowSize())
}

// across reshapes a matrix of one spatial axis, so that it broadcasts against two groups of axes that each have channels.
func (l *locallyConnected) across(matrix *tf.Tensor, axis int) *tf.Tensor {
	var shape []int
	for _, size := range matrix.Shape() {
		spatial := slices.Repeat([]int{1}, l.rank)
		spatial[axis] = size
		shape = append(shape, withChannels(l, spatial, 1)...)
	}
	return matrix.Reshape(shape...)
}

// onlyUsed sets the weights of a dense kernel that lie outside the windows to zero.
func (l *locallyConnected) onlyUsed(kernel *tf.Tensor) *tf.Tensor {
	for i, a := range l.axes {
		offsets := tf.Range(0, a.input, 1).ExpandDims(1).Sub(tf.Range(0, a.output, 1).Mul(a.stride)).Add(a.margin)
		kernel = kernel.Mul(l.across(offsets.GreaterEqual(0).And(offsets.Less(a.window)), i).Cast(kernel.DType()))
	}
	return kernel
}

// unpacked returns a sparse kernel as [places, filters, inputs], with zeros for the inputs in the padding.
func (l *locallyConnected) unpacked(kernel *tf.Tensor) *tf.Tensor {
	if l.Padding == "same" {
		windows := l.sizes(func(a localAxis) int { return a.window })
		used := tf.Ones(tf.Int32, slices.Concat(withChannels(l, l.outputSizes(), l.Filters), withChannels(l, windows, l.channels))...)
		for i, a := range l.axes {
			used = used.Mul(l.across(a.places().GreaterEqual(0).And(a.places().Less(a.input)), i).Cast(tf.Int32))
		}
		used = used.Reshape(-1)
		kernel = kernel.Pad([][2]int{{1, 0}}, tf.PadOptions{}).Gather(used.CumSum(0).Mul(used), 0)
	}
	if l.channelsFirst() {
		return kernel.Reshape(l.Filters, -1, l.windowSize()).SwapAxes(0, 1)
	}
	return kernel.Reshape(-1, l.Filters, l.windowSize())
}
