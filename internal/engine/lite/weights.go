package lite

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// compute returns a fixed value.
func (b *builder) compute(t *engine.Tensor) *engine.Tensor {
	if capture := b.captures[t.ID()]; capture != nil {
		return capture.Borrow(nil)
	}
	n, _ := t.Producer()
	if n == nil {
		return t.Borrow(nil)
	}
	if b.computed[t.ID()] == nil {
		results, err := n.Rerun(b.scope, xslices.Map(n.Inputs, b.compute))
		if err != nil {
			return engine.Failed(err)
		}
		for i, result := range results {
			b.computed[n.Outputs[i].ID()] = result
		}
	}
	return b.computed[t.ID()]
}

// bytesOf copies a computed value, which must be as large as was inferred. After a failure it returns zeros.
func (b *builder) bytesOf(computed, inferred *engine.Tensor) (data []byte) {
	b.fail(computed.View(func(view []byte) { data = bytes.Clone(view) }))
	if size := inferred.Shape().Size() * inferred.DType().Size(); len(data) != size {
		b.fail(fmt.Errorf("a weight is %v, expected %v", computed.Spec(), inferred.Spec()))
		return make([]byte, size)
	}
	return data
}

func (b *builder) floatsOf(t *engine.Tensor) []float32 { return asFloats(b.bytesOf(b.compute(t), t)) }

func asFloats(data []byte) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)
}

// A layer is an operator with weights and a bias, into which later arithmetic can move.
type layer struct {
	operator, weights, bias int
	channels                int
	channelsLast            bool // in the weights. Otherwise they are the first axis.
	shared                  bool // whether another layer has the same weights
	activation              *tflite.Activation
}

type weightsKey struct {
	id    engine.ID
	order string
}

// newLayer takes a kernel with its axes in another order, and seen in a shape.
func (b *builder) newLayer(kernel *engine.Tensor, order, shape []int, channelsLast bool, activation *tflite.Activation) *layer {
	l := &layer{channels: shape[0], channelsLast: channelsLast, shared: b.uses[kernel.ID()] > 1, activation: activation}
	if channelsLast {
		l.channels = shape[len(shape)-1]
	}
	key := weightsKey{kernel.ID(), fmt.Sprint(order, shape)}
	data := b.shared[key]
	if data == nil {
		moved := engine.Apply(b.scope, "Transpose", []*engine.Tensor{b.compute(kernel), engine.Int32s(order...)})
		data = b.bytesOf(moved, kernel)
		if moved.Close(); l.shared {
			b.shared[key] = data
		}
	}
	l.weights = b.constant(tflite.Float32, shape, data).tensor
	l.bias = b.floats([]int{l.channels}, make([]float32, l.channels)...).tensor
	b.layers = append(b.layers, l)
	return l
}

// apply adds the layer's operator, which takes the bias after these inputs.
func (b *builder) apply(l *layer, code tflite.Builtin, options any, shape []int, inputs ...int) value {
	result := b.tensor(tflite.Float32, shape)
	l.operator, result.layer = len(b.model.Operators), l
	b.model.AddOperator(code, options, append(inputs, l.bias), result.tensor)
	return result
}

// isOpen reports whether x is a layer's own result, and an operand of this shape is the same for each position of its channels.
func (x value) isOpen(operand []int) bool {
	if x.layer == nil || *x.layer.activation != tflite.ActivationNone || len(operand) > len(x.shape) {
		return false
	}
	for len(operand) > 0 && operand[0] == 1 {
		operand = operand[1:]
	}
	return slices.Equal(operand, x.shape[len(x.shape)-len(operand):]) && x.layer.channels%sizeOf(operand) == 0
}

// scale multiplies by numbers of some shape.
func (b *builder) scale(x value, shape []int, factors []float32) value {
	if all(factors, func(factor float32) bool { return factor == 1 }) && sizeOf(broadcast(x.shape, shape)) == sizeOf(x.shape) {
		return x // TensorFlow's swish has such a factor.
	}
	if !x.isOpen(shape) || x.layer.shared {
		return b.mul(x, b.floats(shape, factors...))
	}
	l := x.layer
	weights, bias := asFloats(b.model.Tensors[l.weights].Data), asFloats(b.model.Tensors[l.bias].Data)
	for channel := range bias {
		factor := factors[channel%len(factors)]
		bias[channel] *= factor
		first, step, end := channel, l.channels, len(weights)
		if !l.channelsLast {
			row := len(weights) / l.channels
			first, step, end = channel*row, 1, (channel+1)*row
		}
		for i := first; i < end; i += step {
			weights[i] *= factor
		}
	}
	return x
}

// shift adds numbers of some shape.
func (b *builder) shift(x value, shape []int, terms []float32) value {
	if !x.isOpen(shape) {
		return b.add(x, b.floats(shape, terms...))
	}
	bias := asFloats(b.model.Tensors[x.layer.bias].Data)
	for channel := range bias {
		bias[channel] += terms[channel%len(terms)]
	}
	return x
}

// minQuantizedWeights is the size below which a layer gains nothing from int8.
const minQuantizedWeights = 1024

// quantize stores the weights of products and plain convolutions as int8, with a scale for each output
// channel. LiteRT then quantizes their inputs during each call, by the range that they have.
func (b *builder) quantize() {
	done := map[*byte]tflite.Tensor{}
	for _, l := range b.layers {
		op, t := &b.model.Operators[l.operator], &b.model.Tensors[l.weights]
		input := b.model.Tensors[op.Inputs[0]].Shape
		if len(t.Data) < 4*minQuantizedWeights || input[len(input)-1] != t.Shape[len(t.Shape)-1] {
			continue
		}
		switch options := op.Options.(type) {
		case *tflite.FullyConnectedOptions:
			op.Version, options.AsymmetricQuantizeInputs = 12, true
		case *tflite.Conv2DOptions:
			op.Version = 5
		default:
			continue
		}
		if _, seen := done[&t.Data[0]]; !seen {
			done[&t.Data[0]] = quantized(*t)
		}
		*t = done[&t.Data[0]]
	}
}

func quantized(t tflite.Tensor) tflite.Tensor {
	weights, channels := asFloats(t.Data), t.Shape[0]
	t.Type, t.Data = tflite.Int8, make([]byte, 0, len(weights))
	t.Quantization = &tflite.Quantization{ZeroPoint: make([]int64, channels)}
	for row := range slices.Chunk(weights, len(weights)/channels) {
		scale := max(slices.Max(row), -slices.Min(row), 1e-30) / math.MaxInt8
		t.Quantization.Scale = append(t.Quantization.Scale, scale)
		for _, w := range row {
			t.Data = append(t.Data, byte(int8(math.RoundToEven(float64(w/scale)))))
		}
	}
	return t
}
