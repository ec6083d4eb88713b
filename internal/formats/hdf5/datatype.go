package hdf5

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// DType names a type of element. Besides the constants it may be "bool",
// "int8" to "int64", "uint8" to "uint64", "float16", "float32" or "float64".
type DType string

const (
	// String is a string of any length, as h5py stores Python's str.
	String DType = "string"
	// FixedString is a string padded to a common length, like NumPy's "S".
	FixedString DType = "bytes"
	// Opaque16 is two bytes. Keras stores bfloat16 so, and gives the dataset
	// the attribute dtype="bfloat16".
	Opaque16 DType = "void16"
)

// Array is the value of a dataset or an attribute.
type Array struct {
	DType   DType
	Shape   []int    // Empty for a scalar.
	Data    []byte   // Little-endian elements in row-major order, unless they are strings.
	Strings []string // The elements of a String or FixedString array.
}

// Text returns a scalar String.
func Text(s string) Array { return Array{DType: String, Strings: []string{s}} }

const (
	classInteger = 0
	classFloat   = 1
	classString  = 3
	classOpaque  = 5
	classEnum    = 8
	classVarLen  = 9

	flagBigEndian = 1
	flagSigned    = 8

	padTerminated = 0
	padZeros      = 1
	padSpaces     = 2
)

var classNames = map[uint64]string{
	classInteger: "integers of unusual layout", classFloat: "floats other than IEEE's 16, 32 and 64 bits",
	2: "times", 4: "bit fields", classOpaque: "opaque elements other than two plain bytes",
	6: "compound elements, such as complex numbers", 7: "references", classEnum: "enumerations other than bool",
	classVarLen: "variable-length sequences", 10: "array elements", 11: "complex numbers",
}

// plainTypes holds the datatype message of each type that has only one. The
// writer emits them and the reader matches them.
var plainTypes = map[DType][]byte{
	"int8": integerType(1, flagSigned), "uint8": integerType(1, 0),
	"int16": integerType(2, flagSigned), "uint16": integerType(2, 0),
	"int32": integerType(4, flagSigned), "uint32": integerType(4, 0),
	"int64": integerType(8, flagSigned), "uint64": integerType(8, 0),
	"float16": floatType(2, 5), "float32": floatType(4, 8), "float64": floatType(8, 11),
	"bool": slices.Concat(typeHeader(classEnum, 2, 1), integerType(1, flagSigned),
		[]byte("FALSE\x00\x00\x00TRUE\x00\x00\x00\x00\x00\x01")),
	Opaque16: typeHeader(classOpaque, 0, 2),
}

func typeHeader(class, flags uint32, size int) []byte {
	const version = 1
	return le.AppendUint32(le.AppendUint32(nil, class|version<<4|flags<<8), uint32(size))
}

func integerType(size int, flags uint32) []byte {
	return append(typeHeader(classInteger, flags, size), 0, 0, byte(8*size), 0)
}

func floatType(size int, exponentBits byte) []byte {
	const impliedLeadingOne = 0x20
	bits := byte(8 * size)
	mantissaBits := bits - 1 - exponentBits
	b := typeHeader(classFloat, impliedLeadingOne|uint32(bits-1)<<8, size)
	b = append(b, 0, 0, bits, 0, mantissaBits, exponentBits, 0, mantissaBits)
	return le.AppendUint32(b, 1<<(exponentBits-1)-1)
}

// datatype is a parsed datatype message.
type datatype struct {
	name    DType
	size    int
	padding uint64 // Of a FixedString.
}

func parseDatatype(message []byte) (datatype, error) {
	c := cursor{rest: message}
	class, flags, size := c.uint(1)&0xf, c.uint(3), c.uint(4)
	if size == 0 || size > math.MaxInt32 {
		return datatype{}, damagedf("a datatype claims elements of %d bytes", size)
	}
	for name, known := range plainTypes {
		if bytes.HasPrefix(message, known) {
			return datatype{name: name, size: int(size)}, nil
		}
	}
	switch {
	case class == classString:
		return datatype{name: FixedString, size: int(size), padding: flags & 0xf}, nil
	case class == classVarLen && flags&0xf == 1 && size == stringRefSize:
		return datatype{name: String, size: stringRefSize}, nil
	case class <= classFloat && flags&flagBigEndian != 0:
		return datatype{}, unsupported("big-endian numbers")
	case classNames[class] != "":
		return datatype{}, unsupported(classNames[class])
	}
	return datatype{}, damagedf("unknown datatype class %d", class)
}

// encodeDatatype returns the datatype message for a, and the size of an element.
func encodeDatatype(a Array) ([]byte, int, error) {
	switch a.DType {
	case String:
		const utf8String = 0x101
		return append(typeHeader(classVarLen, utf8String, stringRefSize), integerType(1, 0)...), stringRefSize, nil
	case FixedString:
		size := 1
		for _, s := range a.Strings {
			size = max(size, len(s))
		}
		return typeHeader(classString, padZeros, size), size, nil
	}
	message, ok := plainTypes[a.DType]
	if !ok {
		return nil, 0, unsupportedf("elements of type %q", a.DType)
	}
	return message, int(le.Uint32(message[4:])), nil
}

func parseDataspace(message []byte) ([]int, error) {
	c := cursor{rest: message}
	version, rank, _, kind := c.uint(1), c.uint(1), c.uint(1), c.uint(1)
	const null = 2
	switch {
	case version == 1:
		c.take(4)
	case version != 2:
		return nil, unsupportedf("dataspace version %d", version)
	case kind == null:
		return []int{0}, nil
	}
	if rank > maxRank {
		return nil, damagedf("%d dimensions, and the limit is %d", rank, maxRank)
	}
	var shape []int
	for range rank {
		shape = append(shape, int(c.uint(8)))
	}
	return shape, c.check("a dataspace")
}

func encodeDataspace(shape []int) ([]byte, error) {
	if len(shape) > maxRank {
		return nil, fmt.Errorf("%d dimensions, and the limit is %d", len(shape), maxRank)
	}
	b := []byte{1, byte(len(shape)), 0, 0, 0, 0, 0, 0}
	for _, dim := range shape {
		b = le.AppendUint64(b, uint64(dim))
	}
	return b, nil
}
