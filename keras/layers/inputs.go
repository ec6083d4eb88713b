package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// An inputCheck is something that Build relied on, and that every call must therefore meet.
type inputCheck func(inputs []tf.Spec) error

// Inputs describes the inputs. One that is left out has the zero Spec.
func (b *Builder) Inputs() []tf.Spec { return slices.Clone(b.made.Inputs) }

// Input describes the input of a layer that takes exactly one.
func (b *Builder) Input() tf.Spec {
	if n := len(b.made.Inputs); n != 1 {
		b.fail(invalid("want 1 input, got %d", n))
		return tf.Spec{}
	}
	b.RankAtLeast(0, 0)
	return b.made.Inputs[0]
}

// Args describes the tensors in a named argument of the first call, if it has any.
func (b *Builder) Args(name string) []tf.Spec { return tensorlist.Specs(tensorList(b.args[name])) }

// Rank requires an input to have so many axes, the batch axis included, in this
// call and all later ones.
func (b *Builder) Rank(input, rank int) {
	b.require(input, func(shape tf.Shape) error {
		if len(shape) != rank {
			return invalid("want rank %d for input %d, got shape %v", rank, input, shape)
		}
		return nil
	})
}

// RankAtLeast is like Rank for a layer that accepts more axes.
func (b *Builder) RankAtLeast(input, rank int) {
	b.require(input, func(shape tf.Shape) error {
		if len(shape) < rank {
			return invalid("want rank %d or more for input %d, got shape %v", rank, input, shape)
		}
		return nil
	})
}

// Dim returns the size of an input along an axis, which may be negative. The
// size must be known, and the same in all later calls. After an error it is 1.
func (b *Builder) Dim(input, axis int) int {
	b.RankAtLeast(input, max(axis+1, -axis))
	if b.err != nil {
		return 1
	}
	size := b.made.Inputs[input].Shape.Dim(axis)
	if size == tf.Unknown {
		b.fail(invalid("axis %d of input %d must have a known size, got shape %v", axis, input, b.made.Inputs[input].Shape))
		return 1
	}
	b.require(input, func(shape tf.Shape) error {
		if got := shape.Dim(axis); got != size && got != tf.Unknown {
			return invalid("it was built for size %d along axis %d of input %d, got shape %v", size, axis, input, shape)
		}
		return nil
	})
	return size
}

func (b *Builder) require(input int, check func(tf.Shape) error) {
	d := func(inputs []tf.Spec) error {
		switch {
		case input < 0 || input >= len(inputs) || inputs[input].DType == 0:
			return invalid("input %d is missing", input)
		case inputs[input].Shape == nil:
			return invalid("input %d has an unknown rank: give it one with EnsureShape", input)
		}
		return check(inputs[input].Shape)
	}
	b.made.inputChecks = append(b.made.inputChecks, d)
	b.fail(d(b.made.Inputs))
}

// accepts checks the inputs of a call against those of the build.
func (m *built) accepts(inputs []tf.Spec) error {
	if len(inputs) != len(m.Inputs) {
		return invalid("it was built for %d inputs, got %d", len(m.Inputs), len(inputs))
	}
	for _, d := range m.inputChecks {
		if err := d(inputs); err != nil {
			return err
		}
	}
	return nil
}

// tensorList returns the tensors of an argument that is one tensor or several.
func tensorList(arg any) []*tf.Tensor {
	if t, ok := arg.(*tf.Tensor); ok && t != nil {
		return []*tf.Tensor{t}
	}
	list, _ := arg.([]*tf.Tensor)
	return list
}
