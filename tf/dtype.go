package tf

import (
	"math"
	"slices"
	"strings"

	"github.com/x448/float16"

	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// A DType is the type of a tensor's elements. Its values are those of TensorFlow's
// DataType enum, and zero means that none is set.
type DType int32

// The data types. Resource is a handle to state such as a variable, and Variant a
// native object such as a tensor list.
const (
	Float16    = DType(base.Float16)
	BFloat16   = DType(base.BFloat16)
	Float32    = DType(base.Float32)
	Float64    = DType(base.Float64)
	Int8       = DType(base.Int8)
	Int16      = DType(base.Int16)
	Int32      = DType(base.Int32)
	Int64      = DType(base.Int64)
	Uint8      = DType(base.Uint8)
	Uint16     = DType(base.Uint16)
	Uint32     = DType(base.Uint32)
	Uint64     = DType(base.Uint64)
	Bool       = DType(base.Bool)
	String     = DType(base.String)
	Complex64  = DType(base.Complex64)
	Complex128 = DType(base.Complex128)
	QInt8      = DType(base.QInt8)
	QInt16     = DType(base.QInt16)
	QInt32     = DType(base.QInt32)
	QUint8     = DType(base.QUint8)
	QUint16    = DType(base.QUint16)
	Resource   = DType(base.Resource)
	Variant    = DType(base.Variant)
)

// ParseDType returns the data type that Python gives that name, in any letter case.
func ParseDType(name string) (DType, error) {
	if found := slices.Index(base.DTypeNames[:], strings.ToLower(name)); found > 0 {
		return DType(found), nil
	}
	return 0, Errorf(InvalidArgument, "there is no data type %q: the types are %s", name, strings.Join(base.DTypeNames[1:], ", "))
}

// String returns Python's name for the type, such as "float32".
func (d DType) String() string { return base.DType(d).String() }

// Size returns the bytes in an element, or 0 for String, Resource and Variant.
func (d DType) Size() int { return base.DType(d).Size() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return base.DType(d).IsFloat() }

// IsInteger reports whether d is a signed or unsigned integer type, not a quantized one.
func (d DType) IsInteger() bool { return base.DType(d).IsInteger() }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return base.DType(d).IsComplex() }

// An F16 holds the bits of a [Float16] element.
type F16 uint16

// NewF16 returns the F16 nearest to x.
func NewF16(x float32) F16 { return F16(float16.Fromfloat32(x)) }

// Float32 returns the exact value of h.
func (h F16) Float32() float32 { return float16.Float16(h).Float32() }

// A BF16 holds the bits of a [BFloat16] element: the upper half of a float32.
type BF16 uint16

// NewBF16 returns the BF16 nearest to x.
func NewBF16(x float32) BF16 {
	bits := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		return BF16(bits>>16 | 0x40) // rounding could turn it into an infinity
	}
	return BF16((bits + 0x7fff + bits>>16&1) >> 16) // ties go to even
}

// Float32 returns the exact value of b.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }

// Element is the set of Go types that a tensor's elements can have. An int
// makes an [Int32], and can be read from any integer type; either way it must fit.
type Element interface {
	F16 | BF16 | float32 | float64 | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		bool | string | complex64 | complex128
}

func dtypeOf[T Element]() DType { return dtypeOfValue(*new(T)) }

// dtypeOfValue returns the data type that has v as an element, or 0.
func dtypeOfValue(v any) DType {
	switch v.(type) {
	case F16:
		return Float16
	case BF16:
		return BFloat16
	case float32:
		return Float32
	case float64:
		return Float64
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	case bool:
		return Bool
	case string:
		return String
	case complex64:
		return Complex64
	case complex128:
		return Complex128
	}
	return 0
}
