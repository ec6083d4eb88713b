package engine

import (
	"fmt"
	"slices"
)

func init() {
	protect(updatesCoverIndices(0, 1), "ScatterNd")
	protect(updatesCoverIndices(1, 2), "TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax")
	protect(atLeast(1, 1), "IRFFT", "IRFFT2D", "IRFFT3D", "RFFT", "RFFT2D", "RFFT3D")
}

// updatesCoverIndices wants an axis of updates for each axis of the indices but
// the last, which holds coordinates.
func updatesCoverIndices(indices, updates int) guard {
	return func(n *Node) error {
		places, values := n.Inputs[indices].Shape(), n.Inputs[updates].Shape()
		if values != nil && len(values) < len(places)-1 {
			return fmt.Errorf("indices of shape %v need updates whose shape starts with %v, got %v", places, places[:len(places)-1], values)
		}
		return nil
	}
}

// atLeast wants no element of an integer input to be below a bound.
func atLeast(bound, input int) guard {
	return func(n *Node) error {
		if values, _ := n.Inputs[input].Ints(); len(values) > 0 && slices.Min(values) < bound {
			return fmt.Errorf("%s must be at least %d, got %v", n.inputName(input), bound, values)
		}
		return nil
	}
}
