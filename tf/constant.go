package tf

import (
	"encoding/binary"
	"math"
	"reflect"
)

// An Operand is a *Tensor, or a Go number, bool or string, or a flat slice of
// those. Go values take the data type of the tensor beside them, so x.Mul(0.5)
// works for any float. A tensor is never cast silently.
type Operand = any

// Constant returns v as a tensor of dtype. It is an error if a value does not fit,
// as with 0.5 or 300 in a Uint8, or if v is a tensor of another type.
//
// A dtype of 0 means v's own, except that float64 gives Float32 and int gives
// Int32, since those are what Go makes of plain numbers.
func Constant(v Operand, dtype DType) *Tensor {
	if t, ok := v.(*Tensor); ok {
		if t.Err() == nil && dtype != 0 && t.DType() != dtype {
			return Failed(Errorf(InvalidArgument, "expected a %v tensor, got %v: there are no silent casts, so use Cast", dtype, t.Spec()))
		}
		return t
	}
	if _, ok := v.(*Variable); ok {
		return Failed(Errorf(InvalidArgument, "a variable is not an operand: use its Read method"))
	}
	if v == nil {
		return Failed(Errorf(InvalidArgument, "the operand is nil"))
	}
	source := reflect.ValueOf(v)
	kind, count, at := source.Type(), 1, func(int) reflect.Value { return source }
	var dims []int
	if source.Kind() == reflect.Slice {
		kind, count, at, dims = kind.Elem(), source.Len(), source.Index, []int{source.Len()}
	}
	own := plainDType(kind)
	if own == 0 {
		return Failed(Errorf(InvalidArgument, "a %T cannot be an operand: use a tensor, a number, a bool, a string or a flat slice", v))
	}
	if dtype == 0 {
		dtype = own
	}
	if dtype == String && own == String {
		texts := make([]string, count)
		for i := range texts {
			texts[i] = at(i).String()
		}
		return fromElements(texts, dims)
	}
	data := make([]byte, 0, max(16, count*dtype.Size()))
	for i := range count {
		var ok bool
		if data, ok = appendElement(data, at(i), dtype); !ok {
			return Failed(Errorf(InvalidArgument, "the value %#v does not fit the data type %v", at(i), dtype))
		}
	}
	return FromBytes(dtype, data, dims...)
}

// plainDType returns the data type that Go values of a type have by default, or 0.
func plainDType(t reflect.Type) DType {
	switch t.Kind() {
	case reflect.Float64:
		return Float32
	case reflect.Int:
		return Int32
	case reflect.Uint:
		return Uint32
	case reflect.String:
		return String
	case reflect.Interface:
		return 0
	}
	return dtypeOfValue(reflect.Zero(t).Interface())
}

func appendElement(data []byte, v reflect.Value, dtype DType) (extended []byte, ok bool) {
	switch {
	case dtype == Bool:
		if v.Kind() == reflect.Bool && v.Bool() {
			return append(data, 1), true
		}
		return append(data, 0), v.Kind() == reflect.Bool
	case dtype.IsInteger():
		bits, ok := integerBits(v, dtype)
		return binary.LittleEndian.AppendUint64(data, bits)[:len(data)+dtype.Size()], ok
	case dtype.IsFloat():
		x, ok := realValue(v)
		return appendFloat(data, x, dtype), ok
	case dtype.IsComplex():
		x, ok := realValue(v)
		z, part := complex(x, 0), Float32
		if v.CanComplex() {
			z, ok = v.Complex(), true
		}
		if dtype == Complex128 {
			part = Float64
		}
		return appendFloat(appendFloat(data, real(z), part), imag(z), part), ok
	}
	return data, false
}

func realValue(v reflect.Value) (x float64, ok bool) {
	switch {
	case v.CanFloat():
		return v.Float(), true
	case v.CanInt():
		return float64(v.Int()), true
	case v.Type() == reflect.TypeFor[F16]():
		return float64(F16(v.Uint()).Float32()), true
	case v.Type() == reflect.TypeFor[BF16]():
		return float64(BF16(v.Uint()).Float32()), true
	case v.CanUint():
		return float64(v.Uint()), true
	}
	return 0, false
}

// integerBits returns v in two's complement, if dtype holds it exactly.
func integerBits(v reflect.Value, dtype DType) (bits uint64, ok bool) {
	x, ok := realValue(v)
	switch {
	case v.CanInt():
		bits = uint64(v.Int())
	case v.CanUint() && float64(v.Uint()) == x:
		bits = v.Uint()
	case x != math.Trunc(x) || math.Abs(x) >= 1<<63:
		return 0, false
	default:
		bits = uint64(int64(x))
	}
	width := 8 * dtype.Size()
	if dtype == Uint8 || dtype == Uint16 || dtype == Uint32 || dtype == Uint64 {
		return bits, ok && x >= 0 && bits>>width == 0
	}
	if x < 0 {
		return bits, ok && ^bits>>(width-1) == 0
	}
	return bits, ok && bits>>(width-1) == 0
}

func appendFloat(data []byte, x float64, dtype DType) []byte {
	switch dtype {
	case Float16:
		return binary.LittleEndian.AppendUint16(data, uint16(NewF16(float32(x))))
	case BFloat16:
		return binary.LittleEndian.AppendUint16(data, uint16(NewBF16(float32(x))))
	case Float32:
		return binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x)))
	}
	return binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
}
