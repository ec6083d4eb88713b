// Package maths holds the tensor arithmetic that several Keras families share.
package maths

import (
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
)

// Epsilon is Keras's guard against division by zero.
const Epsilon = 1e-7

// Invalid returns a tensor that carries an InvalidArgument error.
func Invalid(format string, args ...any) *tf.Tensor {
	return tf.Failed(tf.Errorf(tf.InvalidArgument, format, args...))
}

// From returns c - x.
func From(c float64, x *tf.Tensor) *tf.Tensor {
	if x.Err() != nil {
		return x
	}
	return tf.Constant(c, x.DType()).Sub(x)
}

// Normalize scales x to unit length along an axis.
func Normalize(x *tf.Tensor, axis int) *tf.Tensor {
	return x.Mul(x.Square().Sum(axis, tf.KeepDims).Maximum(Epsilon * Epsilon).Rsqrt())
}

// Size returns the number of elements of x.
func Size(x *tf.Tensor, dtype tf.DType) *tf.Tensor { return x.DynamicSize().Cast(dtype) }

// MoveLast makes an axis the last, and keeps the order of the others.
func MoveLast(x *tf.Tensor, axis int) *tf.Tensor {
	if axis == -1 {
		return x
	}
	return x.MoveAxis(axis, -1)
}

// SameRank reconciles ranks that differ by a last axis of size 1: a vector
// gains that axis, and otherwise it is dropped.
func SameRank(a, b *tf.Tensor) (*tf.Tensor, *tf.Tensor) {
	switch {
	case b.Rank() == a.Rank()+1:
		b, a = SameRank(b, a)
	case a.Rank() != b.Rank()+1 || a.Shape().Dim(-1) != 1:
	case b.Rank() == 1:
		b = b.ExpandDims(-1)
	default:
		a = a.Squeeze(-1)
	}
	return a, b
}

// ToFloat casts predictions to the dtype that losses work in, which is float32
// unless they are float64. They keep their logits.
func ToFloat(x *tf.Tensor) *tf.Tensor {
	if x.Err() != nil || x.DType() == tf.Float32 || x.DType() == tf.Float64 {
		return x
	}
	if logits := notes.Logits(x); logits != nil {
		return notes.SetLogits(x.Cast(tf.Float32), logits.Cast(tf.Float32))
	}
	return x.Cast(tf.Float32)
}

// Masked folds a mask into weights. Either may be nil.
func Masked(weights, mask *tf.Tensor, dtype tf.DType) *tf.Tensor {
	switch {
	case mask == nil && weights == nil:
		return nil
	case mask == nil:
		return weights.Cast(dtype)
	case weights == nil:
		return mask.Cast(dtype)
	}
	mask, weights = SameRank(mask.Cast(dtype), weights.Cast(dtype))
	return Leading(weights, mask.Rank()).Mul(Leading(mask, weights.Rank()))
}

// Leading gives weights more axes at the end, up to a rank, so that they line
// up with the batch and not with the last axis.
func Leading(weights *tf.Tensor, rank int) *tf.Tensor {
	for weights.Rank() > 0 && weights.Rank() < rank {
		weights = weights.ExpandDims(-1)
	}
	return weights
}

// OffDiagonal returns an n by n matrix that is false on the diagonal alone.
func OffDiagonal(n *tf.Tensor) *tf.Tensor {
	indices := tf.Range(0, n, 1)
	return indices.ExpandDims(1).NotEqual(indices)
}

// With calls f with checked settings that have their defaults filled in.
func With[T any](settings T, f func(T) *tf.Tensor) *tf.Tensor {
	resolved, err := config.Resolve(settings)
	if err != nil {
		return Invalid("%v", err)
	}
	return f(resolved)
}

// Targets is a way to encode classes.
type Targets int

// The encodings: 0 or 1, class numbers, and one-hot rows.
const (
	Binary Targets = iota
	Sparse
	Categorical
)

// KindOfTargets tells the encoding from the shapes of targets and predictions.
func KindOfTargets(yTrue, yPred tf.Shape) Targets {
	switch {
	case yPred.Dim(-1) == 1 || yPred.Rank() == 1:
		return Binary
	case yTrue.Rank() < yPred.Rank() || yTrue.Dim(-1) == 1:
		return Sparse
	}
	return Categorical
}
