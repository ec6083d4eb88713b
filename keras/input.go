package keras

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/tf"
)

// InputOptions are the settings of an input besides its shape.
type InputOptions struct {
	_ compat.Growable

	Name      string   // its key in an export
	DType     tf.DType // default: float32
	BatchSize int      // default: any. Stateful layers need one
}

// Input returns a symbolic tensor that stands for a batch of float32 samples of
// the given shape, in which tf.Unknown is a size that varies. It has no values:
// layers and plain ops applied to it describe a model.
func Input(dims ...int) *tf.Tensor { return InputWith(InputOptions{}, dims...) }

// InputWith is like Input, with a name, another dtype or a fixed batch size.
func InputWith(options InputOptions, dims ...int) *tf.Tensor {
	shape := append(tf.Shape{cmp.Or(options.BatchSize, tf.Unknown)}, dims...)
	if slices.Min(shape) < tf.Unknown {
		return tf.Failed(invalid("the sizes of an input must be 0 or more, or tf.Unknown, got %v", []int(shape)))
	}
	return graph.NewInput(options.Name, tf.Spec{DType: cmp.Or(options.DType, tf.Float32), Shape: shape})
}
