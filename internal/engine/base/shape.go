package base

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Shape lists dimensions. -1 is an unknown one, and nil an unknown rank.
type Shape []int

// A Spec describes a tensor without its values.
type Spec struct {
	Name  string // the key of an input or output, if it has one
	DType DType
	Shape Shape
}

// String returns text such as "float32[?, 3]".
func (s Spec) String() string { return s.DType.String() + s.Shape.String() }

// Rank returns the number of dimensions, or -1 if that is unknown.
func (s Shape) Rank() int {
	if s == nil {
		return -1
	}
	return len(s)
}

// Known reports whether the rank and every dimension are known.
func (s Shape) Known() bool { return s.Size() >= 0 }

// Size returns the number of elements, or -1 if the shape is not known.
func (s Shape) Size() int {
	if s == nil {
		return -1
	}
	size := 1
	for _, dim := range s {
		if dim < 0 {
			return -1
		}
		size *= dim
	}
	return size
}

// Dim returns a dimension, counting from the end if axis is negative, or -1.
func (s Shape) Dim(axis int) int {
	if axis < 0 {
		axis += len(s)
	}
	if axis < 0 || axis >= len(s) {
		return -1
	}
	return s[axis]
}

// Equal reports whether two shapes say the same.
func (s Shape) Equal(other Shape) bool { return (s == nil) == (other == nil) && slices.Equal(s, other) }

// Compatible reports whether one tensor could have both shapes.
func (s Shape) Compatible(other Shape) bool {
	return s == nil || other == nil || slices.EqualFunc(s, other, func(a, b int) bool { return a == b || a < 0 || b < 0 })
}

// Covers reports whether every tensor of the other shape also has shape s.
func Covers(s, other Shape) bool { return s.Equal(Widen(s, other)) }

// Widen returns the most specific shape that covers both.
func Widen(s, other Shape) Shape {
	if s == nil || s.Rank() != other.Rank() {
		return nil
	}
	wide := slices.Clone(s)
	for i := range wide {
		if wide[i] != other[i] {
			wide[i] = -1
		}
	}
	return wide
}

// String returns text such as "[?, 3]", or "[...]" for an unknown rank.
func (s Shape) String() string {
	if s == nil {
		return "[...]"
	}
	dims := make([]string, len(s))
	for i, dim := range s {
		if dims[i] = strconv.Itoa(dim); dim == -1 {
			dims[i] = "?"
		}
	}
	return "[" + strings.Join(dims, ", ") + "]"
}

// ShapeProto returns the shape as a message.
func ShapeProto(s Shape) *tfpb.TensorShapeProto {
	shape := &tfpb.TensorShapeProto{UnknownRank: s == nil}
	for _, dim := range s {
		shape.Dim = append(shape.Dim, &tfpb.TensorShapeProto_Dim{Size: int64(dim)})
	}
	return shape
}

// ShapeFromProto is the inverse of [ShapeProto].
func ShapeFromProto(shape *tfpb.TensorShapeProto) Shape {
	if shape.GetUnknownRank() {
		return nil
	}
	dims := make(Shape, len(shape.GetDim()))
	for i, dim := range shape.GetDim() {
		dims[i] = int(dim.GetSize())
	}
	return dims
}

// CopyDims returns dims as a shape of known rank.
func CopyDims(dims []int) Shape { return append(Shape{}, dims...) }

// CheckPartial refuses a shape, perhaps not fully known, that no tensor can have.
func CheckPartial(s Shape) error {
	_, err := libtf.ElementCount(xslices.Map(s, func(dim int) int {
		if dim == -1 {
			return 1
		}
		return dim
	}))
	return err
}

// LeastSize returns the elements in a shape whose unknown dimensions are 1.
func LeastSize(shape Shape) int {
	size := 1
	for _, dim := range shape {
		size *= max(dim, 1)
	}
	return size
}
