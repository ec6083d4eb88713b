package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// maxRepeatedBytes bounds a tensor that a message gives by repeating its last
// value. It is the most that the message could have held in full.
const maxRepeatedBytes = 2 << 30

// Proto returns t's values as a message.
func (t *Tensor) Proto() (*tfpb.TensorProto, error) {
	message := &tfpb.TensorProto{Dtype: tfpb.DataType(t.DType()), TensorShape: t.Shape().Proto()}
	if t.DType() == String {
		values, err := t.Strings()
		message.StringVal = xslices.Map(values, func(s string) []byte { return []byte(s) })
		return message, err
	}
	return message, t.View(func(data []byte) { message.TensorContent = bytes.Clone(data) })
}

// FromProto returns the tensor in a message. As in TensorFlow, a list of values
// that is too short repeats its last one, and an empty one means zeros.
func FromProto(message *tfpb.TensorProto) *Tensor {
	dtype, shape := DType(message.GetDtype()), ShapeFromProto(message.GetTensorShape())
	count, err := libtf.ElementCount(shape)
	switch {
	case err != nil:
		return Failed(Wrap(err))
	case shape == nil || !dtype.Valid() || dtype.opaque():
		return Failed(Errorf(InvalidArgument, "cannot read a tensor of %v from a message", Spec{DType: dtype, Shape: shape}))
	case len(message.GetTensorContent()) > 0 && dtype == String:
		return fromPackedStrings(shape, count, message.GetTensorContent())
	case len(message.GetTensorContent()) > 0:
		return FromBytes(dtype, shape, message.GetTensorContent())
	case dtype == String:
		values, err := repeatLast(xslices.Map(message.GetStringVal(), func(b []byte) string { return string(b) }), 1, count, 24)
		if err != nil {
			return Failed(err)
		}
		return FromStrings(shape, values)
	}
	data, err := repeatLast(listedBytes(dtype, message), dtype.Size(), count, dtype.Size())
	if err != nil {
		return Failed(err)
	}
	return FromBytes(dtype, shape, data)
}

// fromPackedStrings reads the lengths of count strings, as varints, and then their bytes.
func fromPackedStrings(shape Shape, count int, content []byte) *Tensor {
	var lengths []int
	var total uint64
	for len(lengths) < count {
		length, size := binary.Uvarint(content)
		if size <= 0 || length > uint64(len(content)) {
			break
		}
		lengths, total, content = append(lengths, int(length)), total+length, content[size:]
	}
	if len(lengths) != count || total != uint64(len(content)) {
		return Failed(Errorf(InvalidArgument, "the tensor_content does not hold %d strings", count))
	}
	rest := string(content)
	return FromStrings(shape, xslices.Map(lengths, func(length int) (value string) {
		value, rest = rest[:length], rest[length:]
		return value
	}))
}

// repeatLast extends items, in which an element is width long, to count elements.
func repeatLast[T any](items []T, width, count, elementBytes int) ([]T, error) {
	switch {
	case len(items) == count*width:
		return items, nil
	case len(items) > count*width || len(items)%width != 0:
		return nil, Errorf(InvalidArgument, "a tensor of %d elements is given %d values", count, (len(items)+width-1)/width)
	case count*elementBytes > maxRepeatedBytes:
		return nil, Errorf(ResourceExhausted, "a tensor of %d repeated values is above the limit of %d bytes", count, maxRepeatedBytes)
	}
	full := make([]T, count*width)
	if given := copy(full, items); given > 0 {
		for at := given; at < len(full); at += width {
			copy(full[at:], items[given-width:])
		}
	}
	return full, nil
}

func listedBytes(dtype DType, message *tfpb.TensorProto) []byte {
	switch dtype {
	case Float32:
		return AsBytes(message.GetFloatVal())
	case Float64:
		return AsBytes(message.GetDoubleVal())
	case Int64:
		return AsBytes(message.GetInt64Val())
	case Uint32:
		return AsBytes(message.GetUint32Val())
	case Uint64:
		return AsBytes(message.GetUint64Val())
	case Bool:
		return AsBytes(message.GetBoolVal())
	case Complex64:
		return AsBytes(message.GetScomplexVal())
	case Complex128:
		return AsBytes(message.GetDcomplexVal())
	case Float16, BFloat16:
		return AsBytes(xslices.Map(message.GetHalfVal(), func(v int32) uint16 { return uint16(v) }))
	case Int16, Uint16, QInt16, QUint16:
		return AsBytes(xslices.Map(message.GetIntVal(), func(v int32) uint16 { return uint16(v) }))
	case Int8, Uint8, QInt8, QUint8:
		return xslices.Map(message.GetIntVal(), func(v int32) byte { return byte(v) })
	}
	return AsBytes(message.GetIntVal())
}
