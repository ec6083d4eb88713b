package npy

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// decode turns elements as the file holds them into an Array. It reuses raw.
func (h *header) decode(raw []byte, shape []int) (Array, error) {
	if h.fortran {
		raw = toRowMajor(raw, shape, h.itemSize)
	}
	if h.swapSize > 0 {
		for word := range slices.Chunk(raw, h.swapSize) {
			slices.Reverse(word)
		}
	}
	a := Array{DType: h.dtype, Shape: shape}
	switch h.dtype {
	case Bytes, Unicode:
		a.Strings = make([]string, 0, len(raw)/h.itemSize)
		for item := range slices.Chunk(raw, h.itemSize) {
			if h.dtype == Unicode {
				var err error
				if item, err = toUTF8(item); err != nil {
					return Array{}, err
				}
			}
			a.Strings = append(a.Strings, strings.TrimRight(string(item), "\x00"))
		}
		return a, nil
	case "bool": // NumPy takes any other byte as true; TensorFlow's kernels do not.
		for i, b := range raw {
			raw[i] = min(b, 1)
		}
	}
	a.Data = raw
	return a, nil
}

// toUTF8 converts UTF-32 in place.
func toUTF8(item []byte) ([]byte, error) {
	text := item[:0]
	for word := range slices.Chunk(item, 4) {
		r := rune(le.Uint32(word))
		if !utf8.ValidRune(r) {
			return nil, fmt.Errorf("a string holds %#x, which is not a Unicode character", uint32(r))
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

func toRowMajor(raw []byte, shape []int, itemSize int) []byte {
	strides, index := make([]int, len(shape)), make([]int, len(shape))
	stride := itemSize
	for axis, dim := range shape {
		strides[axis], stride = stride, stride*dim
	}
	out, from := make([]byte, len(raw)), 0
	for item := range slices.Chunk(out, itemSize) {
		copy(item, raw[from:])
		for axis := len(shape) - 1; axis >= 0; axis-- {
			from += strides[axis]
			if index[axis]++; index[axis] < shape[axis] {
				break
			}
			from, index[axis] = from-strides[axis]*shape[axis], 0
		}
	}
	return out
}
