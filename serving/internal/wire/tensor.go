package wire

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/formats/tensorproto"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// TooLarge is the error for inputs over their limit.
func (c Call) TooLarge() error {
	return Errorf(tf.InvalidArgument, "the request's tensors exceed the limit of %d bytes", c.TensorBytes)
}

func (c Call) decode(messages map[string]*tfpb.TensorProto) (tf.Named, error) {
	var total float64
	for _, message := range messages {
		if total += tensorproto.DecodedSize(message); total > float64(c.TensorBytes) {
			return nil, c.TooLarge()
		}
	}
	inputs := make(tf.Named, len(messages))
	for name, message := range messages {
		t := (*tf.Tensor)(engine.FromProto(message))
		if inputs[name] = t; t.Err() != nil {
			defer host.Close(inputs)
			return nil, WithCode(tf.InvalidArgument, fmt.Errorf("input %.100q: %w", name, t.Err()))
		}
	}
	return inputs, nil
}

// encode copies a value into the field of the tensor's dtype, which many clients read directly.
func (c Call) encode(value host.Tensor) *tfpb.TensorProto {
	message := &tfpb.TensorProto{Dtype: tfpb.DataType(value.DType), TensorShape: &tfpb.TensorShapeProto{}}
	for _, dim := range value.Shape {
		message.TensorShape.Dim = append(message.TensorShape.Dim, &tfpb.TensorShapeProto_Dim{Size: int64(dim)})
	}
	n := value.Shape.Size()
	if c.TensorContent && value.DType != tf.String {
		message.TensorContent = bytes.Clone(value.Data)
		return message
	}
	switch value.DType {
	case tf.String:
		message.StringVal = collect(n, func(i int) []byte { // The strings are a copy already, which nothing else keeps.
			return unsafe.Slice(unsafe.StringData(value.Strings[i]), len(value.Strings[i]))
		})
	case tf.Float16, tf.BFloat16:
		message.HalfVal = collect(n, func(i int) int32 { return int32(value.Bits(i)) })
	case tf.Uint8, tf.Uint16:
		message.IntVal = collect(n, func(i int) int32 { return int32(value.Bits(i)) })
	case tf.Int8, tf.Int16, tf.Int32:
		message.IntVal = collect(n, func(i int) int32 { return int32(value.Int(i)) })
	case tf.Float32:
		message.FloatVal = reinterpret[float32](value, n)
	case tf.Float64:
		message.DoubleVal = reinterpret[float64](value, n)
	case tf.Complex64:
		message.ScomplexVal = reinterpret[float32](value, 2*n)
	case tf.Complex128:
		message.DcomplexVal = reinterpret[float64](value, 2*n)
	case tf.Int64:
		message.Int64Val = reinterpret[int64](value, n)
	case tf.Uint32:
		message.Uint32Val = reinterpret[uint32](value, n)
	case tf.Uint64:
		message.Uint64Val = reinterpret[uint64](value, n)
	case tf.Bool:
		message.BoolVal = reinterpret[bool](value, n)
	default:
		message.TensorContent = bytes.Clone(value.Data)
	}
	return message
}

func collect[T any](n int, element func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = element(i)
	}
	return values
}

func reinterpret[T any](value host.Tensor, n int) []T {
	values := make([]T, n)
	copy(base.AsBytes(values), value.Data)
	return values
}
