package tf

import (
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/x448/float16"
)

// A DType is the type of a tensor's elements. Its values are those of TensorFlow's
// DataType enum, and zero means that none is set.
type DType int32

// The data types. Resource is a handle to state such as a variable, and Variant a
// native object such as a tensor list.
const (
	Float16    = DType(engine.Float16)
	BFloat16   = DType(engine.BFloat16)
	Float32    = DType(engine.Float32)
	Float64    = DType(engine.Float64)
	Int8       = DType(engine.Int8)
	Int16      = DType(engine.Int16)
	Int32      = DType(engine.Int32)
	Int64      = DType(engine.Int64)
	Uint8      = DType(engine.Uint8)
	Uint16     = DType(engine.Uint16)
	Uint32     = DType(engine.Uint32)
	Uint64     = DType(engine.Uint64)
	Bool       = DType(engine.Bool)
	String     = DType(engine.String)
	Complex64  = DType(engine.Complex64)
	Complex128 = DType(engine.Complex128)
	QInt8      = DType(engine.QInt8)
	QInt16     = DType(engine.QInt16)
	QInt32     = DType(engine.QInt32)
	QUint8     = DType(engine.QUint8)
	QUint16    = DType(engine.QUint16)
	Resource   = DType(engine.Resource)
	Variant    = DType(engine.Variant)
)

// ParseDType returns the data type that Python gives that name, in any letter case.
func ParseDType(name string) (DType, error) {
	if found := slices.Index(engine.DTypeNames[:], strings.ToLower(name)); found > 0 {
		return DType(found), nil
	}
	return 0, Errorf(InvalidArgument, "there is no data type %q: the types are %s", name, strings.Join(engine.DTypeNames[1:], ", "))
}

// String returns Python's name for the type, such as "float32".
func (d DType) String() string { return engine.DType(d).String() }

// Size returns the bytes in an element, or 0 for String, Resource and Variant.
func (d DType) Size() int { return engine.DType(d).Size() }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return engine.DType(d).IsFloat() }

// IsInteger reports whether d is a signed or unsigned integer type, not a quantized one.
func (d DType) IsInteger() bool { return engine.DType(d).IsInteger() }

// IsComplex reports whether d is a complex type.
func (d DType) IsComplex() bool { return engine.DType(d).IsComplex() }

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
