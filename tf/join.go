package tf

import "slices"

// maxParts bounds the tensors that one Split or Unstack makes.
const maxParts = 1 << 20

// Concat joins tensors along an axis that they have.
func Concat(axis int, ts ...*Tensor) *Tensor {
	switch len(ts) {
	case 0:
		return invalid("Concat needs at least one tensor")
	case 1:
		return rawIdentity(ts[0])
	}
	return rawConcatV2(ts, asIndex(axis))
}

// Stack joins tensors of one shape along a new axis.
func Stack(axis int, ts ...*Tensor) *Tensor {
	if len(ts) == 0 {
		return invalid("Stack needs at least one tensor")
	}
	return rawPack(ts, withAttr("axis", axis))
}

// Split cuts t into n equal parts along an axis. On failure each part carries
// the error, and there is at least one.
func (t *Tensor) Split(n, axis int) []*Tensor {
	if n < 1 || n > maxParts {
		return repeated(t.refuse("Split makes 1 to %d parts, not %d", maxParts, n), 1)
	}
	return exactly(n, rawSplit(asIndex(axis), t, n))
}

// SplitSizes cuts t along an axis into parts of the given sizes. One size may
// be -1, for whatever is left.
func (t *Tensor) SplitSizes(sizes []int, axis int) []*Tensor {
	if len(sizes) == 0 {
		return repeated(t.refuse("SplitSizes needs at least one size"), 1)
	}
	return exactly(len(sizes), rawSplitV(t, asIndex(sizes), asIndex(axis), len(sizes)))
}

// Unstack undoes Stack: it returns each slice along an axis, whose size must
// be known. On failure there is at least one result, which carries the error.
func (t *Tensor) Unstack(axis int) []*Tensor {
	if _, err := t.resolveAxis("Unstack", axis); err != nil {
		return repeated(Failed(err), 1)
	}
	n := t.Shape().Dim(axis)
	switch {
	case n == 0:
		return nil
	case n == Unknown || n > maxParts:
		return repeated(invalid("Unstack needs axis %d of %v to have a known size of at most %d", axis, t.Shape(), maxParts), 1)
	}
	return exactly(n, rawUnpack(t, n, withAttr("axis", axis)))
}

// exactly makes the results of a failed op as many as the caller will index.
func exactly(n int, parts []*Tensor) []*Tensor {
	if len(parts) != n {
		return repeated(parts[0], n)
	}
	return parts
}

// Tile repeats the whole of t, multiples[i] times along axis i.
func (t *Tensor) Tile(multiples ...int) *Tensor { return rawTile(t, asIndex(multiples)) }

// Repeat repeats each slice along an axis n times in a row.
func (t *Tensor) Repeat(n, axis int) *Tensor {
	axis, err := t.resolveAxis("Repeat", axis)
	if err != nil {
		return Failed(err)
	}
	multiples := slices.Repeat([]int{1}, t.Rank()+1)
	dims := make([]Operand, t.Rank())
	for i := range dims {
		dims[i] = t.DynamicDim(i)
	}
	multiples[axis+1] = n
	dims[axis] = t.DynamicDim(axis).Mul(n)
	return t.ExpandDims(axis + 1).Tile(multiples...).ReshapeTo(ShapeOf(dims...))
}

// Reverse reverses the order along the axes, or along all if none is given.
func (t *Tensor) Reverse(axes ...int) *Tensor {
	if len(axes) == 0 {
		all, _ := t.reduction(nil)
		return rawReverseV2(t, all)
	}
	return rawReverseV2(t, asIndex(axes))
}

// Roll moves elements by shift places along an axis. Those that leave at one
// end come back at the other.
func (t *Tensor) Roll(shift Operand, axis int) *Tensor {
	return rawRoll(t, asIndex(shift), asIndex(axis))
}
