package tf

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// DynamicShape returns t's shape as an int32 vector. In a trace it holds the
// sizes that are only known when the function runs.
func (t *Tensor) DynamicShape() *Tensor {
	if shape := t.Shape(); t.Err() == nil && shape.Known() {
		return asIndex(shape)
	}
	return rawShape(t)
}

// DynamicDim returns the size of one axis as an int32 scalar.
func (t *Tensor) DynamicDim(axis int) *Tensor {
	if t.Rank() >= 0 {
		if _, err := t.resolveAxis("DynamicDim", axis); err != nil {
			return Failed(err)
		}
		if size := t.Shape().Dim(axis); size != Unknown {
			return asIndex(size)
		}
	}
	return rawShape(t).Slice(At(axis))
}

// DynamicSize returns the number of elements as an int32 scalar.
func (t *Tensor) DynamicSize() *Tensor {
	if shape := t.Shape(); t.Err() == nil && shape.Known() {
		return asIndex(shape.Size())
	}
	return rawSize(t)
}

// ShapeOf packs Go integers and integer scalars into an int32 vector:
//
//	x.ReshapeTo(tf.ShapeOf(x.DynamicDim(0), 7, 7, 64))
func ShapeOf(dims ...Operand) *Tensor {
	if plain, ok := plainInts(dims); ok {
		return asIndex(plain)
	}
	scalars := make([]*Tensor, len(dims))
	for i, dim := range dims {
		scalar := asIndex(dim)
		if scalar.Rank() > 0 || !scalar.DType().IsInteger() {
			return scalar.refuse("expected an integer scalar, got %v%v", scalar.DType(), scalar.Shape())
		}
		scalars[i] = scalar.Cast(Int32)
	}
	return rawPack(scalars)
}

func plainInts(values []Operand) ([]int, bool) {
	plain := make([]int, len(values))
	for i, v := range values {
		var ok bool
		if plain[i], ok = v.(int); !ok {
			return nil, false
		}
	}
	return plain, true
}

// Reshape returns the same elements in another shape. One size may be -1, for
// whatever is left.
func (t *Tensor) Reshape(dims ...int) *Tensor { return rawReshape(t, asIndex(dims)) }

// ReshapeTo is Reshape for a shape that is a [Shape], a []int or an integer
// vector, such as one from [ShapeOf].
func (t *Tensor) ReshapeTo(shape Operand) *Tensor {
	if dims, ok := shape.(Shape); ok && dims != nil {
		return t.Reshape(dims...)
	}
	return rawReshape(t, asIndex(shape))
}

// ExpandDims inserts an axis of size 1, which becomes the given axis.
func (t *Tensor) ExpandDims(axis int) *Tensor { return rawExpandDims(t, asIndex(axis)) }

// Squeeze removes the given axes, which must have size 1, or all axes of
// size 1 if none is given.
func (t *Tensor) Squeeze(axes ...int) *Tensor {
	if len(axes) == 0 {
		return rawSqueeze(t)
	}
	return rawSqueeze(t, withAttr("squeeze_dims", axes))
}

// BroadcastTo repeats t along its missing axes and its axes of size 1 until it
// has the given shape.
func (t *Tensor) BroadcastTo(shape Operand) *Tensor { return rawBroadcastTo(t, asIndex(shape)) }

// Transpose reorders the axes: axis i of the result is axis perm[i] of t.
// With no arguments it reverses them.
func (t *Tensor) Transpose(perm ...int) *Tensor {
	if len(perm) == 0 {
		if t.Rank() < 0 {
			return rawTranspose(t, Range(rawRank(t).Sub(1), -1, -1))
		}
		perm = xslices.Range(0, t.Rank())
		slices.Reverse(perm)
	}
	resolved := slices.Clone(perm)
	for i, axis := range perm {
		if axis < 0 {
			resolved[i] += len(perm)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(resolved)), xslices.Range(0, len(perm))) {
		return t.refuse("Transpose: %v does not name each axis once", perm)
	}
	return rawTranspose(t, asIndex(resolved))
}

// SwapAxes exchanges two axes. SwapAxes(-1, -2) transposes a batch of matrices.
func (t *Tensor) SwapAxes(a, b int) *Tensor {
	return t.permute("SwapAxes", a, b, func(perm []int, a, b int) []int {
		perm[a], perm[b] = b, a
		return perm
	})
}

// MoveAxis moves one axis to another position and keeps the rest in order.
func (t *Tensor) MoveAxis(from, to int) *Tensor {
	return t.permute("MoveAxis", from, to, func(perm []int, from, to int) []int {
		return slices.Insert(slices.Delete(perm, from, from+1), to, from)
	})
}

// permute transposes by an edit of the axes in order, unless a and b are one axis.
func (t *Tensor) permute(caller string, a, b int, edit func(perm []int, a, b int) []int) *Tensor {
	if a == b && t.Err() == nil && t.Rank() < 0 {
		return t.In(nil)
	}
	a, err := t.resolveAxis(caller, a)
	if err != nil {
		return Failed(err)
	}
	b, err = t.resolveAxis(caller, b)
	if err != nil {
		return Failed(err)
	}
	if a == b {
		return t.In(nil)
	}
	return t.Transpose(edit(xslices.Range(0, t.Rank()), a, b)...)
}
