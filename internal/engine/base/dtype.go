package base

import (
	"fmt"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

// A DType is the type of a tensor's elements. Its values are those of TensorFlow's
// DataType enum, and zero means that none is set.
type DType int32

// The data types.
const (
	Float32 DType = iota + 1
	Float64
	Int32
	Uint8
	Int16
	Int8
	String
	Complex64
	Int64
	Bool
	QInt8
	QUint8
	QInt32
	BFloat16
	QInt16
	QUint16
	Uint16
	Complex128
	Float16
	Resource
	Variant
	Uint32
	Uint64
)

// RefOffset turns a data type into that of a TensorFlow 1 reference to it.
const RefOffset = 100

// DTypeNames holds Python's name of each data type.
var DTypeNames = [...]string{
	Float32: "float32", Float64: "float64", Int32: "int32", Uint8: "uint8", Int16: "int16", Int8: "int8",
	String: "string", Complex64: "complex64", Int64: "int64", Bool: "bool", QInt8: "qint8", QUint8: "quint8",
	QInt32: "qint32", BFloat16: "bfloat16", QInt16: "qint16", QUint16: "quint16", Uint16: "uint16",
	Complex128: "complex128", Float16: "float16", Resource: "resource", Variant: "variant", Uint32: "uint32", Uint64: "uint64",
}

// IsValid reports whether d is one of the data types above.
func IsValid(d DType) bool { return d > 0 && int(d) < len(DTypeNames) }

// String returns Python's name for d.
func (d DType) String() string {
	if !IsValid(d) {
		return fmt.Sprintf("DType(%d)", int(d))
	}
	return DTypeNames[d]
}

// Size returns the bytes in an element, or 0 for strings, resources and variants.
func (d DType) Size() int { return libtf.DataType(d).Size() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return d == Float32 || d == Float64 || d == Float16 || d == BFloat16 }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

// IsInteger reports whether d is an integer type that is not quantized.
func (d DType) IsInteger() bool {
	switch d {
	case Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64:
		return true
	}
	return false
}

// IsDifferentiable reports whether a gradient can flow through a tensor of type d.
func IsDifferentiable(d DType) bool { return d.IsFloat() || d.IsComplex() || IsOpaque(d) }

// IsOpaque reports whether elements are native objects, which no constant can hold.
func IsOpaque(d DType) bool { return d == Resource || d == Variant }
