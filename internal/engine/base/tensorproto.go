package base

import (
	"encoding/binary"
	"unsafe"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// maxRepeatedBytes bounds a tensor that a message gives by repeating its last
// value. It is the most that the message could have held in full.
const maxRepeatedBytes = 2 << 30

// AsBytes returns the memory of a slice of numbers.
func AsBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

// DecodeTensor returns the bytes or the strings in a message. As in TensorFlow, a list
// of values that is too short repeats its last one, and an empty one means zeros.
func DecodeTensor(message *tfpb.TensorProto) (spec Spec, data []byte, texts []string, err error) {
	dtype, content := DType(message.GetDtype()), message.GetTensorContent()
	spec = Spec{DType: dtype, Shape: ShapeFromProto(message.GetTensorShape())}
	count, err := libtf.ElementCount(spec.Shape)
	switch {
	case err != nil:
		err = Wrap(err)
	case spec.Shape == nil || !IsValid(dtype) || IsOpaque(dtype):
		err = Errorf(InvalidArgument, "cannot read a tensor of %v from a message", spec)
	case len(content) > 0 && dtype == String:
		texts, err = unpackStrings(count, content)
	case len(content) > 0:
		data = content
	case dtype == String:
		texts, err = repeatLast(xslices.Map(message.GetStringVal(), func(b []byte) string { return string(b) }), 1, count, 24)
	default:
		data, err = repeatLast(listedBytes(dtype, message), dtype.Size(), count, dtype.Size())
	}
	return spec, data, texts, err
}

// unpackStrings reads the lengths of count strings, as varints, and then their bytes.
func unpackStrings(count int, content []byte) ([]string, error) {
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
		return nil, Errorf(InvalidArgument, "the tensor_content does not hold %d strings", count)
	}
	rest := string(content)
	return xslices.Map(lengths, func(length int) (value string) {
		value, rest = rest[:length], rest[length:]
		return value
	}), nil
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
