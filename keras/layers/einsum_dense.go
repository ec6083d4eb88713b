package layers

import (
	"reflect"
	"strings"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// EinsumDense is a Dense whose product is given by an equation, such as
// "abc,cde->abde" for the input, the kernel and the output. The input and the
// output may both begin, or both end, with "...".
type EinsumDense struct {
	Base
	Equation string `keras:"equation,required"`
	// OutputShape leaves out the batch axis and those of "...". tf.Unknown takes the input's size.
	OutputShape       []int                    `keras:"output_shape,required,shape,min=-1"`
	BiasAxes          string                   `keras:"bias_axes,null"` // the output's labels that the bias varies along; none, no bias
	Activation        activations.Activation   `keras:"activation,default=linear"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`
	LoRARank          int                      `keras:"lora_rank,omitzero,null,min=0"` // above 0, the layer starts with LoRA; see [EnableLoRA]
	LoRAAlpha         float64                  `keras:"lora_alpha,omitzero,null"`      // default: LoRARank

	_ struct{} `keras:"quantization_config,only=null,omitzero"`

	kernel, bias *tf.Variable
	labels       einsumLabels
}

// Build implements [Layer].
func (l *EinsumDense) Build(b *Builder) (err error) {
	shape := b.Input().Shape
	if b.Rank(0, len(shape)); b.Err() != nil {
		return b.Err()
	}
	if l.labels, err = parseEinsum(l.Equation, len(shape)); err != nil {
		return err
	}
	sizes, err := l.labels.sizes(shape, l.OutputShape)
	if err != nil {
		return err
	}
	var kernelShape tf.Shape
	var inputAxes, outputAxes []int
	for axis, label := range l.labels.kernel {
		if at := strings.IndexRune(l.labels.input, label); at >= 0 {
			sizes[label] = b.Dim(0, at)
		}
		if kernelShape = append(kernelShape, sizes[label]); strings.ContainsRune(l.labels.output, label) {
			outputAxes = append(outputAxes, axis)
		} else {
			inputAxes = append(inputAxes, axis)
		}
	}
	l.kernel = b.Weight("kernel", kernelShape, WeightOptions{
		Initializer: withFanAxes(l.KernelInitializer, inputAxes, outputAxes), Regularizer: l.KernelRegularizer, Constraint: l.KernelConstraint,
	})
	if l.BiasAxes == "" {
		b.lora(l)
		return nil
	}
	if strings.Trim(l.BiasAxes, l.labels.output) != "" {
		return invalid("want BiasAxes among the output's labels in %q, got %q", l.Equation, l.BiasAxes)
	}
	var biasShape tf.Shape
	for _, label := range l.labels.output[strings.IndexAny(l.labels.output, l.BiasAxes):] {
		size := 1
		if strings.ContainsRune(l.BiasAxes, label) {
			size = sizes[label]
		}
		biasShape = append(biasShape, size)
	}
	l.bias = b.Weight("bias", biasShape, WeightOptions{
		Initializer: l.BiasInitializer, Regularizer: l.BiasRegularizer, Constraint: l.BiasConstraint,
	})
	b.lora(l)
	return nil
}

// withFanAxes tells an initializer that scales by the fans which axes of the kernel they are.
func withFanAxes(initializer initializers.Initializer, inputAxes, outputAxes []int) initializers.Initializer {
	if reflect.TypeOf(initializer).Kind() != reflect.Struct {
		return initializer
	}
	copied := reflect.New(reflect.TypeOf(initializer)).Elem()
	copied.Set(reflect.ValueOf(initializer))
	in, out := copied.FieldByName("InputAxes"), copied.FieldByName("OutputAxes")
	for _, axes := range []reflect.Value{in, out} {
		if !axes.IsValid() || axes.Type() != reflect.TypeFor[[]int]() {
			return initializer
		}
	}
	if in.IsNil() || out.IsNil() {
		in.Set(reflect.ValueOf(append([]int{}, inputAxes...)))
		out.Set(reflect.ValueOf(append([]int{}, outputAxes...)))
	}
	return copied.Interface().(initializers.Initializer)
}

func (l *EinsumDense) loraSettings() (*int, *float64) { return &l.LoRARank, &l.LoRAAlpha }

// Call implements [Layer].
func (l *EinsumDense) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x, bias := inputs[0].Cast(c.DType()), l.bias
	var y *tf.Tensor
	if summed, ok := l.labels.asMatrixProduct(); ok && l.kernel.Shape().Size() > 0 {
		// Unlike Einsum, MatMul is fused with its bias, and its gradients transpose nothing.
		from, to := l.kernel.Shape()[:summed], l.kernel.Shape()[summed:]
		y = c.timesKernel(x.Reshape(-1, from.Size()), l.kernel, from.Size())
		if bias != nil && bias.Shape().Equal(to) {
			y, bias = nn.BiasAdd(y, c.Read(bias).Reshape(-1)), nil
		}
		y = reshapeLeading(y, x, x.Rank()-summed, to...)
	} else {
		y = tf.Einsum(l.labels.input+","+l.labels.kernel+"->"+l.labels.output, x, c.readMerged(l.kernel))
	}
	if bias != nil {
		y = y.Add(c.Read(bias))
	}
	return one(l.Activation.Apply(y))
}
