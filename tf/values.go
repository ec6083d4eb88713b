package tf

import (
	"bytes"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// FromSlice copies values, which are in row-major order, into a tensor of the
// given dimensions. One of them may be -1, to be worked out; with none, it makes
// a vector.
func FromSlice[T Element](values []T, dims ...int) *Tensor {
	if len(dims) == 0 {
		return fromElements(values, []int{len(values)})
	}
	shape := Shape(slices.Clone(dims))
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = 1
		shape[free] = len(values) / max(shape.Size(), 1)
	}
	if shape.Size() != len(values) {
		return Failed(Errorf(InvalidArgument, "%d values do not fill the shape %v", len(values), slices.Clone(dims)))
	}
	return fromElements(values, shape)
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](value T) *Tensor { return fromElements([]T{value}, nil) }

func fromElements[T Element](values []T, dims []int) *Tensor {
	switch values := any(values).(type) {
	case []string:
		return (*Tensor)(engine.FromStrings(dims, values))
	case []int:
		narrow, err := convertIntegers[int32](values, nil)
		if err != nil {
			return Failed(err)
		}
		return fromElements(narrow, dims)
	}
	return FromBytes(dtypeOf[T](), base.AsBytes(values), dims...)
}

// FromBytes copies little-endian elements into a tensor of exactly the given
// dimensions; with none, it makes a scalar. It cannot make strings.
func FromBytes(dtype DType, data []byte, dims ...int) *Tensor {
	return (*Tensor)(engine.FromBytes(engine.DType(dtype), dims, data))
}

// Values copies t's elements out, in row-major order. T must match t's data
// type, except that int reads every integer type.
func Values[T Element](t *Tensor) ([]T, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if _, ok := any(*new(T)).(int); ok {
		values, err := intValues(t)
		return any(values).([]T), err
	}
	want := dtypeOf[T]()
	if t.DType() != want {
		return nil, Errorf(InvalidArgument, "cannot read %v values from a %v tensor: ask for its own type, or use Cast", want, t.Spec())
	}
	if want == String {
		texts, err := t.core().Strings()
		return any(texts).([]T), err
	}
	var values []T
	err := t.core().View(func(data []byte) {
		values = make([]T, len(data)/want.Size())
		copy(base.AsBytes(values), data)
	})
	return values, err
}

func intValues(t *Tensor) ([]int, error) {
	switch t.DType() {
	case Int8:
		return convertIntegers[int](Values[int8](t))
	case Int16:
		return convertIntegers[int](Values[int16](t))
	case Int32:
		return convertIntegers[int](Values[int32](t))
	case Int64:
		return convertIntegers[int](Values[int64](t))
	case Uint8:
		return convertIntegers[int](Values[uint8](t))
	case Uint16:
		return convertIntegers[int](Values[uint16](t))
	case Uint32:
		return convertIntegers[int](Values[uint32](t))
	case Uint64:
		return convertIntegers[int](Values[uint64](t))
	}
	return nil, Errorf(InvalidArgument, "cannot read int values from a %v tensor: ask for its own type, or use Cast", t.Spec())
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// convertIntegers passes on err, or converts values that all fit.
func convertIntegers[To, From integer](values []From, err error) ([]To, error) {
	if err != nil {
		return nil, err
	}
	converted := make([]To, len(values))
	for i, v := range values {
		if converted[i] = To(v); From(converted[i]) != v || (v < 0) != (converted[i] < 0) {
			return nil, Errorf(InvalidArgument, "%d does not fit in an %T: use int64 or uint64 elements", v, converted[i])
		}
	}
	return converted, nil
}

// Value returns the element of a tensor that has exactly one.
func Value[T Element](t *Tensor) (value T, err error) {
	if size := t.core().Shape().Size(); t.Err() == nil && size != 1 && !t.IsSymbolic() {
		return value, Errorf(InvalidArgument, "a %v tensor has %d values, not one: use Values", t.Spec(), size)
	}
	values, err := Values[T](t)
	if err != nil {
		return value, err
	}
	return values[0], nil
}

// Bytes copies t's elements out as little-endian bytes. It cannot read strings.
func (t *Tensor) Bytes() (copied []byte, err error) {
	err = t.core().View(func(data []byte) { copied = bytes.Clone(data) })
	return copied, err
}
