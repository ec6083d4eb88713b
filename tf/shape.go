package tf

import (
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// Unknown is a dimension, rank or size that is not known until a traced function runs.
const Unknown = -1

// A Shape lists a tensor's dimensions, any of which may be [Unknown] in a trace.
// Shape{} is that of a scalar, and nil says that even the rank is unknown.
type Shape []int

// Rank returns the number of dimensions, or [Unknown].
func (s Shape) Rank() int { return base.Shape(s).Rank() }

// Known reports whether the rank and every dimension are known.
func (s Shape) Known() bool { return base.Shape(s).Known() }

// Size returns the number of elements, or [Unknown].
func (s Shape) Size() int { return base.Shape(s).Size() }

// Dim returns one dimension, counting from the end if axis is negative. It returns
// [Unknown] for an axis that the shape does not have.
func (s Shape) Dim(axis int) int { return base.Shape(s).Dim(axis) }

// Equal reports whether the shapes are the same, and unknown in the same places.
func (s Shape) Equal(other Shape) bool { return base.Shape(s).Equal(base.Shape(other)) }

// Compatible reports whether one tensor could have both shapes.
func (s Shape) Compatible(other Shape) bool { return base.Shape(s).Compatible(base.Shape(other)) }

// String returns text such as "[?, 28, 28]", or "[...]" for an unknown rank.
func (s Shape) String() string { return base.Shape(s).String() }

// A Spec describes a tensor without its values.
type Spec struct {
	Name  string // the key of an input or output, if it has one
	DType DType
	Shape Shape
}

// String returns text such as "float32[?, 3]".
func (s Spec) String() string { return s.DType.String() + s.Shape.String() }
