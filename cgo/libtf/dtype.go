//go:build cgo

package libtf

import "math"

// A DataType is a value of TensorFlow's DataType enum.
type DataType int32

const typeString DataType = 7

var elementSizes = [...]int{
	1: 4, 2: 8, 3: 4, 4: 1, 5: 2, 6: 1, 8: 8, 9: 8, 10: 1, 11: 1, 12: 1, 13: 4,
	14: 2, 15: 2, 16: 2, 17: 2, 18: 16, 19: 2, 22: 4, 23: 8,
}

// Size returns the bytes in one element, or 0 if elements are not plain bytes.
func (d DataType) Size() int {
	if d < 0 || int(d) >= len(elementSizes) {
		return 0
	}
	return elementSizes[d]
}

const (
	maxRank = 254
	// maxElements leaves room to multiply by an element's size.
	maxElements = math.MaxInt64 / 32
)

// ElementCount returns the product of dims, or an error if no tensor can have them.
func ElementCount(dims []int) (int, error) {
	if len(dims) > maxRank {
		return 0, invalidf("rank %d is above the limit of %d", len(dims), maxRank)
	}
	count, bound := 1, 1
	for _, dim := range dims {
		if dim < 0 {
			return 0, invalidf("shape %v has a negative dimension", append([]int(nil), dims...))
		}
		// TensorFlow aborts on overflow even where a later zero would undo it.
		if dim > 0 && bound > maxElements/dim {
			return 0, invalidf("shape %v has too many elements", append([]int(nil), dims...))
		}
		count, bound = count*dim, bound*max(dim, 1)
	}
	return count, nil
}
