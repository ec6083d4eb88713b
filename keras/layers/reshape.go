package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// Reshape gives each sample another shape.
type Reshape struct {
	Base
	// TargetShape leaves out the batch axis. One size may be -1, which takes what remains.
	TargetShape []int `keras:"target_shape,min=-1"`
}

// Build implements [Layer].
func (l *Reshape) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 1)
	return nil
}

// Call implements [Layer].
func (l *Reshape) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(reshapeSamples(inputs[0], l.TargetShape))
}

// reshapeSamples keeps the batch axis, and as much of the static shape as is known.
func reshapeSamples(x *tf.Tensor, target []int) *tf.Tensor {
	sample, shape := x.Shape()[1:], tf.Shape(append([]int{}, target...))
	if free := slices.Index(shape, tf.Unknown); free >= 0 && sample.Known() {
		shape[free] = 1
		if rest := shape.Size(); rest > 0 {
			shape[free] = sample.Size() / rest
		}
	}
	if sample.Known() && (!shape.Known() || shape.Size() != sample.Size()) {
		return tf.Failed(invalid("samples of shape %v cannot take the shape %v", sample, target))
	}
	if shape.Known() && shape.Size() > 0 {
		return x.Reshape(append([]int{x.Shape()[0]}, shape...)...)
	}
	return x.ReshapeTo(shapeAfter(x, 1, operands(shape)...)).EnsureShape(append(tf.Shape{x.Shape()[0]}, shape...))
}
