package tf

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
)

// like converts a Go value to t's dtype. A tensor stays as it is, so that the
// op that takes both reports a mismatch under its own name.
func (t *Tensor) like(v Operand) *Tensor { return asDType(v, t.DType()) }

func asDType(v Operand, dtype DType) *Tensor {
	if t, ok := v.(*Tensor); ok {
		return t
	}
	return Constant(v, dtype)
}

// asIndex converts sizes, axes and indices: int32 unless they say otherwise.
func asIndex(v Operand) *Tensor {
	switch v := v.(type) {
	case Shape:
		if !v.Known() {
			return invalid("the shape %v has unknown parts; use DynamicShape", v)
		}
		return Constant([]int(v), Int32)
	case int64, []int64:
		return Constant(v, Int64)
	}
	return asDType(v, Int32)
}

// commonDType is the dtype of the first tensor among the operands. Among Go
// values alone, a float wins over an integer.
func commonDType(operands ...Operand) DType {
	for _, v := range operands {
		if t, ok := v.(*Tensor); ok {
			return t.DType()
		}
	}
	var common DType
	for _, v := range operands {
		if dtype := Constant(v, 0).DType(); common == 0 || common.IsInteger() && dtype.IsFloat() {
			common = dtype
		}
	}
	return common
}

// zeroOf is the scalar that Zeros fills with.
func zeroOf(dtype DType) *Tensor {
	switch dtype {
	case Bool:
		return Scalar(false)
	case String:
		return Scalar("")
	}
	return Constant(0, dtype)
}

func oneOf(dtype DType) *Tensor {
	if dtype == Bool {
		return Scalar(true)
	}
	return Constant(1, dtype)
}

func withAttr(name string, value any) engine.Attr { return engine.Attr{Name: name, Value: value} }

func invalid(format string, args ...any) *Tensor {
	return Failed(Errorf(InvalidArgument, format, args...))
}

// refuse fails with the given message, unless t has an earlier error to pass on.
func (t *Tensor) refuse(format string, args ...any) *Tensor {
	if err := t.Err(); err != nil {
		return Failed(err)
	}
	return invalid(format, args...)
}

// resolveAxis turns an axis that may be negative into a position in t's shape.
func (t *Tensor) resolveAxis(caller string, axis int) (int, error) {
	if err := t.Err(); err != nil {
		return 0, err
	}
	rank := t.Rank()
	if rank < 0 {
		return 0, Errorf(InvalidArgument, "%s needs a tensor of known rank; use EnsureShape", caller)
	}
	if axis < -rank || axis >= rank {
		return 0, Errorf(InvalidArgument, "%s: axis %d is out of range for shape %v", caller, axis, t.Shape())
	}
	return (axis + rank) % rank, nil
}

// repeated stands in for the n results of a call that failed.
func repeated(failed *Tensor, n int) []*Tensor { return slices.Repeat([]*Tensor{failed}, n) }
