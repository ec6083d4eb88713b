package tf

// TopK returns the k largest elements along the last axis, largest first, and
// their int32 positions. Of equal elements the earlier comes first.
func (t *Tensor) TopK(k Operand) (values, indices *Tensor) { return rawTopKV2(t, asIndex(k)) }

// Sort sorts along an axis, smallest first. Reverse gives the other order.
func (t *Tensor) Sort(axis int) *Tensor {
	mirrored, _ := t.mirroredTop(axis)
	return mirrored.mirror().SwapAxes(axis, -1)
}

// ArgSort returns the int32 positions that sort t along an axis, smallest
// first. Equal elements keep their order.
func (t *Tensor) ArgSort(axis int) *Tensor {
	_, indices := t.mirroredTop(axis)
	return indices.SwapAxes(axis, -1)
}

func (t *Tensor) mirroredTop(axis int) (values, indices *Tensor) {
	return t.SwapAxes(axis, -1).mirror().TopK(t.DynamicDim(axis))
}

// mirror reverses the order of numbers, and undoes itself. Negating would
// not do for unsigned integers, nor for the lowest signed one.
func (t *Tensor) mirror() *Tensor {
	if t.DType().IsInteger() {
		return rawInvert(t)
	}
	return t.Neg()
}

// Unique returns the distinct elements of a vector in the order in which they
// first occur, and for each element of t its int32 position among them.
func (t *Tensor) Unique() (values, indices *Tensor) { return rawUnique(t) }

// SearchSorted returns, for each of the values, how many elements of the
// sorted vector t are smaller: the int32 position at which it would be inserted.
func (t *Tensor) SearchSorted(values Operand) *Tensor {
	if t.Rank() != 1 {
		return t.refuse("SearchSorted needs a vector to search in, got shape %v", t.Shape())
	}
	wanted := t.like(values)
	return rawLowerBound(t.ExpandDims(0), wanted.Reshape(1, -1)).ReshapeTo(wanted.DynamicShape())
}
