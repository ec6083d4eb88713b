// Package npy reads and writes NumPy's .npy and .npz files as plain bytes with
// the name of a type and a shape.
//
// # Supported
//
// Header versions 1 to 3; bool, integers of 8 to 64 bits, float16, float32,
// float64, complex64, complex128, and byte and Unicode strings. Big-endian and
// Fortran-order files are converted as they are read. Pickled objects,
// structured arrays, dates, raw bytes and long doubles are refused by name, with
// an error that matches [errors.ErrUnsupported].
//
// # Limits
//
// A header has at most 64 KiB and 64 dimensions, and an element less than
// 2 GiB. The size that a header claims must be exactly that of the file, or of
// the archive's entry, before memory is taken. An entry may claim no more than
// Deflate can give, which is 1,032 times its compressed size.
//
// The header is parsed here because the npyio module panics on a damaged one,
// allocates whatever length it claims, and lacks version 3.
package npy

const (
	maxHeader       = 64 << 10
	maxRank         = 64
	maxDeflateRatio = 1032
)

// DType is the name of a type of element: one of the constants, or NumPy's name
// for a number, such as "bool", "uint8", "float16" or "complex64".
type DType string

const (
	// Bytes is NumPy's "S", whose strings cannot end in a zero byte.
	Bytes DType = "bytes"
	// Unicode is NumPy's "U". Its strings are UTF-8 in Go.
	Unicode DType = "str"
)

// Array is an array, or some rows of one.
type Array struct {
	DType   DType
	Shape   []int    // Empty for a scalar.
	Data    []byte   // Little-endian elements in row-major order, unless they are strings.
	Strings []string // The elements of a Bytes or Unicode array.
}
