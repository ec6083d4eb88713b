package structmap

import (
	"encoding/binary"
	"math"
	"reflect"
	"strings"

	"github.com/x448/float16"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A class is a family of Go types or of dtypes.
type class int

const (
	unsupported class = iota
	boolean
	signed
	unsigned
	floating
	complexNumber
	text
)

func (c class) isInteger() bool { return c == signed || c == unsigned }

type dtype struct {
	class class
	size  int
	kind  reflect.Kind // of the Go type with the same bytes, if there is one
}

var dtypes = map[tfpb.DataType]dtype{
	tfpb.DataType_DT_BOOL:       {boolean, 1, reflect.Bool},
	tfpb.DataType_DT_INT8:       {signed, 1, reflect.Int8},
	tfpb.DataType_DT_INT16:      {signed, 2, reflect.Int16},
	tfpb.DataType_DT_INT32:      {signed, 4, reflect.Int32},
	tfpb.DataType_DT_INT64:      {signed, 8, reflect.Int64},
	tfpb.DataType_DT_UINT8:      {unsigned, 1, reflect.Uint8},
	tfpb.DataType_DT_UINT16:     {unsigned, 2, reflect.Uint16},
	tfpb.DataType_DT_UINT32:     {unsigned, 4, reflect.Uint32},
	tfpb.DataType_DT_UINT64:     {unsigned, 8, reflect.Uint64},
	tfpb.DataType_DT_HALF:       {floating, 2, reflect.Invalid},
	tfpb.DataType_DT_BFLOAT16:   {floating, 2, reflect.Invalid},
	tfpb.DataType_DT_FLOAT:      {floating, 4, reflect.Float32},
	tfpb.DataType_DT_DOUBLE:     {floating, 8, reflect.Float64},
	tfpb.DataType_DT_COMPLEX64:  {complexNumber, 8, reflect.Complex64},
	tfpb.DataType_DT_COMPLEX128: {complexNumber, 16, reflect.Complex128},
	tfpb.DataType_DT_STRING:     {text, 0, reflect.String},
}

func (d dtype) name(id tfpb.DataType) string {
	switch {
	case id == tfpb.DataType_DT_HALF:
		return "float16"
	case d.kind != reflect.Invalid:
		return d.kind.String()
	}
	return strings.ToLower(strings.TrimPrefix(id.String(), "DT_"))
}

// ownDType returns the dtype that holds a Go type's values as they are, or DT_INVALID.
func ownDType(t reflect.Type) tfpb.DataType {
	if strings.HasSuffix(t.PkgPath(), "tfgopher/tf") { // which needs the native library, so it cannot be imported
		switch t.Name() {
		case "F16":
			return tfpb.DataType_DT_HALF
		case "BF16":
			return tfpb.DataType_DT_BFLOAT16
		}
	}
	kind := t.Kind()
	switch kind {
	case reflect.Int:
		kind = reflect.Int64
	case reflect.Uint:
		kind = reflect.Uint64
	}
	for id, d := range dtypes {
		if d.kind == kind {
			return id
		}
	}
	return tfpb.DataType_DT_INVALID
}

// sameBytes reports whether a Go type's memory is that of a dtype's element.
func sameBytes(t reflect.Type, id tfpb.DataType) bool {
	return ownDType(t) == id && int(t.Size()) == dtypes[id].size
}

func appendBits(data []byte, size int, bits uint64) []byte {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	return append(data, word[:size]...)
}

func readBits(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func floatBits(id tfpb.DataType, x float64) uint64 {
	switch bits := math.Float32bits(float32(x)); id {
	case tfpb.DataType_DT_HALF:
		return uint64(float16.Fromfloat32(float32(x)))
	case tfpb.DataType_DT_BFLOAT16:
		if math.IsNaN(x) {
			return uint64(bits>>16 | 0x40)
		}
		return uint64((bits + 0x7fff + bits>>16&1) >> 16) // ties go to even
	case tfpb.DataType_DT_FLOAT:
		return uint64(bits)
	}
	return math.Float64bits(x)
}

func floatFromBits(id tfpb.DataType, bits uint64) float64 {
	switch id {
	case tfpb.DataType_DT_HALF:
		return float64(float16.Float16(bits).Float32())
	case tfpb.DataType_DT_BFLOAT16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case tfpb.DataType_DT_FLOAT:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// partDType returns the dtype of a complex dtype's real and imaginary parts.
func partDType(id tfpb.DataType) tfpb.DataType {
	if id == tfpb.DataType_DT_COMPLEX64 {
		return tfpb.DataType_DT_FLOAT
	}
	return tfpb.DataType_DT_DOUBLE
}
