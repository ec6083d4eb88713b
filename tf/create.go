package tf

import (
	"cmp"
	"slices"
)

// Zeros returns a tensor of zeros, of false or of empty strings.
func Zeros(dtype DType, dims ...int) *Tensor { return rawFill(asIndex(dims), zeroOf(dtype)) }

// Ones returns a tensor of ones, or of true.
func Ones(dtype DType, dims ...int) *Tensor { return rawFill(asIndex(dims), oneOf(dtype)) }

// Fill returns a tensor that holds the scalar value everywhere. The shape is a
// [Shape], a []int or an integer vector. The dtype is read as by [Constant].
func Fill(shape, value Operand, dtype DType) *Tensor {
	return rawFill(asIndex(shape), Constant(value, dtype))
}

// ZerosLike returns zeros of t's shape and dtype.
func (t *Tensor) ZerosLike() *Tensor { return rawZerosLike(t) }

// OnesLike returns ones of t's shape and dtype.
func (t *Tensor) OnesLike() *Tensor { return rawOnesLike(t) }

// Range returns start, start+delta and so on, up to but without limit. It has
// the dtype of a tensor among the three. Go integers alone give Int32, and a
// float among them gives Float32.
func Range(start, limit, delta Operand) *Tensor {
	dtype := commonDType(start, limit, delta)
	return rawRange(asDType(start, dtype), asDType(limit, dtype), asDType(delta, dtype))
}

// Linspace returns n evenly spaced numbers, from the scalar start to the
// scalar stop. They are Float32 unless one of the two is a tensor.
func Linspace(start, stop Operand, n int) *Tensor {
	if n < 0 {
		return invalid("Linspace cannot make %d numbers", n)
	}
	dtype := commonDType(start, stop, 0.0)
	first, last := asDType(start, dtype), asDType(stop, dtype)
	if err := cmp.Or(first.Err(), last.Err()); err != nil {
		return Failed(err)
	}
	share := Range(0, n, 1).Cast(dtype).Div(max(n-1, 1))
	// This form, unlike start + share*(stop-start), gives both ends exactly.
	return share.Neg().Add(1).Mul(first).Add(share.Mul(last))
}

// Eye returns the identity matrix with n rows.
func Eye(dtype DType, n int) *Tensor { return Ones(dtype, n).Diag() }

// OneHot turns each integer of t into a vector of depth elements along a new
// last axis, with a one at that position. An index out of range gives zeros.
func (t *Tensor) OneHot(depth Operand, dtype DType) *Tensor {
	return rawOneHot(t, asIndex(depth), oneOf(dtype), zeroOf(dtype))
}

// SequenceMask turns each length in t into a bool vector of size elements
// along a new last axis, of which the first length are true.
func (t *Tensor) SequenceMask(size Operand) *Tensor {
	return t.ExpandDims(-1).Greater(Range(0, asIndex(size), 1).Cast(t.DType()))
}

// Meshgrid turns n vectors into n grids. Grid i repeats vector i, which runs
// along axis i: NumPy calls this indexing "ij".
func Meshgrid(vectors ...*Tensor) []*Tensor {
	sizes := make([]Operand, len(vectors))
	for i, vector := range vectors {
		sizes[i] = vector.DynamicSize()
	}
	shape := ShapeOf(sizes...)
	grids := make([]*Tensor, len(vectors))
	for i, vector := range vectors {
		dims := slices.Repeat([]int{1}, len(vectors))
		dims[i] = -1
		grids[i] = vector.Reshape(dims...).BroadcastTo(shape)
	}
	return grids
}
