package initializers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// blockSize is how many elements are worked on at a time, so that a large
// weight needs little more memory than its own.
const blockSize = 1 << 18

// fillRows overwrites x with what compute gives for one block of rows after another.
// Nothing else may hold x's memory.
func fillRows(x *tf.Tensor, compute func(s *tf.Scope, from, to int) *tf.Tensor) *tf.Tensor {
	rows := x.Shape().Dim(0)
	height := max(blockSize/max(x.Shape().Size()/max(rows, 1), 1), 1)
	for from := 0; from < rows && x.Err() == nil; from += height {
		to, before := min(from+height, rows), x
		x = tidy(func(s *tf.Scope) *tf.Tensor {
			return op.InplaceUpdate(before.In(s), tf.Range(from, to, 1).Cast(tf.Int32), compute(s, from, to))
		})
		before.Close()
	}
	return x
}

// scaleAndShift returns x*scale + shift, in the memory of x if it is large. It closes x.
func scaleAndShift(x *tf.Tensor, scale, shift float64) *tf.Tensor {
	defer x.Close()
	apply := func(x *tf.Tensor) *tf.Tensor { return x.Mul(scale).Add(shift) }
	size := x.Shape().Size()
	if size <= blockSize {
		return tidy(func(s *tf.Scope) *tf.Tensor { return apply(x.In(s)) })
	}
	width := blockSize
	for size%width != 0 {
		width--
	}
	matrix := x.Reshape(-1, width)
	defer matrix.Close()
	filled := fillRows(x.Reshape(-1, width), func(s *tf.Scope, from, to int) *tf.Tensor { return apply(matrix.In(s).Slice(tf.Span(from, to))) })
	defer filled.Close()
	return filled.Reshape(x.Shape()...)
}

// tidy frees all that compute makes in its scope, but for the result.
func tidy(compute func(s *tf.Scope) *tf.Tensor) *tf.Tensor {
	results, _ := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) { return []*tf.Tensor{compute(s)}, nil })
	defer results[0].Close()
	return results[0].Detach()
}
