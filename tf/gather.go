package tf

// Gather takes the slices at the given positions along an axis. In the result,
// the shape of indices takes that axis's place.
func (t *Tensor) Gather(indices Operand, axis int) *Tensor {
	return rawGatherV2(t, asIndex(indices), asIndex(axis))
}

// GatherND takes one element or slice for each row of coordinates along the
// last axis of indices.
func (t *Tensor) GatherND(indices *Tensor) *Tensor { return rawGatherNd(t, indices) }

// TakeAlongAxis looks up positions along one axis, separately for each place
// on the other axes, where indices must have t's sizes. It takes what ArgSort
// and TopK return.
func (t *Tensor) TakeAlongAxis(indices *Tensor, axis int) *Tensor {
	axis, err := t.resolveAxis("TakeAlongAxis", axis)
	if err != nil {
		return Failed(err)
	}
	if indices.Rank() != t.Rank() {
		return indices.refuse("TakeAlongAxis: indices %v must have the rank of the values %v", indices.Shape(), t.Shape())
	}
	last := t.Rank() - 1
	taken := rawGatherV2(t.MoveAxis(axis, last), indices.MoveAxis(axis, last), asIndex(last), withAttr("batch_dims", last))
	return taken.MoveAxis(last, axis)
}

// BooleanMask keeps the slices where mask is true. The mask has the shape of
// t's leading axes, which become one axis in the result.
func (t *Tensor) BooleanMask(mask *Tensor) *Tensor {
	if mask.DType() != Bool || mask.Rank() < 1 {
		return mask.refuse("BooleanMask needs a bool mask of known rank above 0, got %v%v", mask.DType(), mask.Shape())
	}
	if shape := t.Shape(); shape != nil && !mask.Shape().Compatible(shape[:min(mask.Rank(), len(shape))]) {
		return t.refuse("BooleanMask: the mask %v does not match the leading axes of %v", mask.Shape(), shape)
	}
	if mask.Rank() == 1 { // in a branch of an export, Python could not differentiate GatherND of rows
		return t.Gather(mask.ArgWhere().Squeeze(1), 0)
	}
	return t.GatherND(mask.ArgWhere())
}

// ScatterND undoes GatherND: it adds updates to zeros of the given shape, at
// the coordinates along the last axis of indices.
func ScatterND(indices, updates *Tensor, shape Operand) *Tensor {
	return rawScatterNd(indices, updates, asIndex(shape).Cast(indices.DType()))
}

// ScatterNDUpdate returns a copy of t in which updates replace the elements or
// slices at the coordinates along the last axis of indices.
func (t *Tensor) ScatterNDUpdate(indices *Tensor, updates Operand) *Tensor {
	return rawTensorScatterUpdate(t, indices, t.like(updates))
}

// ScatterNDAdd is like ScatterNDUpdate, but adds. Coordinates may repeat.
func (t *Tensor) ScatterNDAdd(indices *Tensor, updates Operand) *Tensor {
	return rawTensorScatterAdd(t, indices, t.like(updates))
}

// SegmentSum adds up the rows that share an id, into n rows. The ids need not
// be sorted, and a row with a negative id is dropped.
func (t *Tensor) SegmentSum(ids, n Operand) *Tensor {
	return rawUnsortedSegmentSum(t, asIndex(ids), asIndex(n))
}

// SegmentMean is like SegmentSum for the average. An empty segment gives 0.
func (t *Tensor) SegmentMean(ids, n Operand) *Tensor {
	return t.SegmentSum(ids, n).Div(t.OnesLike().SegmentSum(ids, n).Maximum(1))
}

// SegmentProd is like SegmentSum for the product. An empty segment gives 1.
func (t *Tensor) SegmentProd(ids, n Operand) *Tensor {
	return rawUnsortedSegmentProd(t, asIndex(ids), asIndex(n))
}

// SegmentMax is like SegmentSum for the largest element. An empty segment
// gives the dtype's lowest value.
func (t *Tensor) SegmentMax(ids, n Operand) *Tensor {
	return rawUnsortedSegmentMax(t, asIndex(ids), asIndex(n))
}

// SegmentMin is like SegmentSum for the smallest element. An empty segment
// gives the dtype's highest value.
func (t *Tensor) SegmentMin(ids, n Operand) *Tensor {
	return rawUnsortedSegmentMin(t, asIndex(ids), asIndex(n))
}

// Bincount counts, in int32, how often each of 0 to n-1 occurs in t. Negative
// elements are left out, and larger ones are an error.
func (t *Tensor) Bincount(n Operand) *Tensor { return t.OnesLike().Cast(Int32).SegmentSum(t, n) }
