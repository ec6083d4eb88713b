package filecheck

import (
	"fmt"
	"math"
)

// ByteSize returns the bytes in an array of a shape that a file claims. It
// refuses negative dimensions and overflow, even beside a dimension of zero.
func ByteSize(shape []int, itemSize int) (int, error) {
	size, empty := max(itemSize, 1), itemSize == 0
	for _, dim := range shape {
		switch {
		case dim < 0:
			return 0, fmt.Errorf("the shape %v has a negative dimension", shape)
		case dim == 0:
			empty = true
		case size > math.MaxInt/dim:
			return 0, fmt.Errorf("the shape %v is too large", shape)
		default:
			size *= dim
		}
	}
	if empty {
		return 0, nil
	}
	return size, nil
}
