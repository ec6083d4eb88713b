// Package host holds tensors' values in Go memory, for code that parses, prints,
// joins and splits them without running ops.
package host

import (
	"cmp"
	"encoding/binary"
	"io"
	"math"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
)

// Tensor is a tensor's value, in row-major order.
type Tensor struct {
	DType   tf.DType
	Shape   tf.Shape
	Data    []byte   // for every dtype but strings, little-endian
	Strings []string // for strings
}

// Read copies the value of t.
func Read(t *tf.Tensor) (h Tensor, err error) {
	h = Tensor{DType: t.DType(), Shape: t.Shape()}
	if h.DType == tf.String {
		h.Strings, err = tf.Values[string](t)
	} else {
		h.Data, err = t.Bytes()
	}
	return h, err
}

// Write writes the bytes of a numeric tensor, straight from its own memory.
func Write(w io.Writer, t *tf.Tensor) error {
	var writeErr error
	err := (*engine.Tensor)(t).View(func(data []byte) { _, writeErr = w.Write(data) })
	return cmp.Or(err, writeErr)
}

// Native makes a tensor with this value.
func (h Tensor) Native() *tf.Tensor {
	switch {
	case h.DType != tf.String:
		return tf.FromBytes(h.DType, h.Data, h.Shape...)
	case len(h.Shape) == 0 && len(h.Strings) == 1:
		return tf.Scalar(h.Strings[0])
	}
	return tf.FromSlice(h.Strings, h.Shape...)
}

// Rows returns a view of n rows, starting at from. The first axis must not be empty.
func (h Tensor) Rows(from, n int) Tensor {
	bytes, strings := len(h.Data)/h.Shape[0], len(h.Strings)/h.Shape[0]
	return Tensor{
		DType:   h.DType,
		Shape:   append(tf.Shape{n}, h.Shape[1:]...),
		Data:    h.Data[from*bytes : (from+n)*bytes],
		Strings: h.Strings[from*strings : (from+n)*strings],
	}
}

// Bits returns the bits of element i, of a dtype of at most 8 bytes.
func (h Tensor) Bits(i int) uint64 {
	var word [8]byte
	size := h.DType.Size()
	copy(word[:], h.Data[i*size:(i+1)*size])
	return binary.LittleEndian.Uint64(word[:])
}

// Int returns element i of a tensor of signed integers.
func (h Tensor) Int(i int) int64 {
	unused := 64 - 8*h.DType.Size()
	return int64(h.Bits(i)) << unused >> unused
}

// Float returns element i of a tensor of floats.
func (h Tensor) Float(i int) float64 {
	switch bits := h.Bits(i); h.DType {
	case tf.Float16:
		return float64(tf.F16(bits).Float32())
	case tf.BFloat16:
		return float64(tf.BF16(bits).Float32())
	case tf.Float32:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return math.Float64frombits(bits)
	}
}

// Close closes every tensor of a map.
func Close(tensors tf.Named) {
	for _, t := range tensors {
		_ = t.Close()
	}
}
