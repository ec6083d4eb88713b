package guards

import (
	"fmt"
	"slices"
	"strings"
)

func init() {
	protect(updatesCoverIndices(0, 1), "ScatterNd")
	protect(updatesCoverIndices(1, 2), "TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax")
	protect(atLeast(1, 1), "IRFFT", "IRFFT2D", "IRFFT3D", "RFFT", "RFFT2D", "RFFT3D")
	protect(notEmpty(0), "EncodePng")
	protect(labelsHaveOneSize, "Einsum")
	protect(roomForAnAxis, "ExpandDims", "Pack", "OneHot", "MatrixDiagV3")
	protect(possibleRank(0), "Fill")
	protect(possibleRank(1), "Reshape", "BroadcastTo")
}

// updatesCoverIndices wants an axis of updates for each axis of the indices but
// the last, which holds coordinates.
func updatesCoverIndices(indices, updates int) guard {
	return func(n Call) error {
		places, values := n.Inputs[indices].Shape(), n.Inputs[updates].Shape()
		if values != nil && len(values) < len(places)-1 {
			return fmt.Errorf("indices of shape %v need updates whose shape starts with %v, got %v", places, places[:len(places)-1], values)
		}
		return nil
	}
}

// atLeast wants no element of an integer input to be below a bound.
func atLeast(bound, input int) guard {
	return func(n Call) error {
		if values, _ := n.Inputs[input].Ints(); len(values) > 0 && slices.Min(values) < bound {
			return fmt.Errorf("%s must be at least %d, got %v", n.inputName(input), bound, values)
		}
		return nil
	}
}

func notEmpty(input int) guard {
	return func(n Call) error {
		if n.Inputs[input].Shape().Size() == 0 {
			return fmt.Errorf("%s has no elements", n.inputName(input))
		}
		return nil
	}
}

// maxRank is the most axes that TensorFlow's shapes hold.
const maxRank = 254

func roomForAnAxis(n Call) error {
	if len(n.Inputs) > 0 && n.Inputs[0].Shape().Rank() >= maxRank {
		return fmt.Errorf("a tensor cannot have more than %d axes", maxRank)
	}
	return nil
}

// possibleRank wants an input that is a shape to be no longer than shapes can be.
func possibleRank(input int) guard {
	return func(n Call) error {
		if rank := n.Inputs[input].Shape().Size(); rank > maxRank {
			return fmt.Errorf("a tensor cannot have more than %d axes, got %d", maxRank, rank)
		}
		return nil
	}
}

// labelsHaveOneSize does the kernel's own check, which takes a size of 0 for one that it has not met.
func labelsHaveOneSize(n Call) error {
	if !slices.ContainsFunc(n.Inputs, func(x Operand) bool { return slices.Contains(x.Shape(), 0) }) {
		return nil
	}
	inputs, _, _ := strings.Cut(n.Str("equation"), "->")
	terms, sizes := strings.Split(inputs, ","), map[byte]int{}
	for i, term := range terms[:min(len(terms), len(n.Inputs))] {
		front, back, _ := strings.Cut(term, "...")
		labels, shape := front+back, n.Inputs[i].Shape()
		if len(labels) > len(shape) {
			continue // The rank is unknown, or the kernel refuses it.
		}
		for axis, size := range slices.Concat(shape[:len(front)], shape[len(shape)-len(back):]) {
			if earlier, met := sizes[labels[axis]]; size >= 0 && met && size != earlier {
				return fmt.Errorf("the label %c has the sizes %d and %d", labels[axis], earlier, size)
			} else if size >= 0 {
				sizes[labels[axis]] = size
			}
		}
	}
	return nil
}
