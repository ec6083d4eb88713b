package keras

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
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
	return newInput(options.Name, tf.Spec{DType: cmp.Or(options.DType, tf.Float32), Shape: shape})
}

func newInput(name string, spec tf.Spec) *tf.Tensor {
	return symbolic.New(symbolic.Input{Name: name}, nil, []tf.Spec{spec})[0]
}

// conform fits a tensor to an input as Keras does: it casts numbers, and adds or drops a last axis of size 1.
func conform(x *tf.Tensor, want tf.Spec) *tf.Tensor {
	if x == nil {
		return tf.Failed(invalid("input %q is nil", want.Name))
	}
	if x.Err() != nil {
		return x
	}
	y := x
	switch extra := x.Rank() - want.Shape.Rank(); {
	case x.Shape() == nil:
		y = x.EnsureShape(want.Shape)
	case extra == 1 && x.Shape().Dim(-1) == 1:
		y = x.Squeeze(-1)
	case extra == -1 && want.Shape.Dim(-1) == 1 && x.Rank() > 0:
		y = x.ExpandDims(-1)
	}
	// Python records the size of the first batch that a Sequential saw, and takes others too.
	anyBatch := append(tf.Shape{tf.Unknown}, want.Shape[min(1, len(want.Shape)):]...)
	if !y.Shape().Compatible(want.Shape) && !y.Shape().Compatible(anyBatch) || (x.DType() == tf.String) != (want.DType == tf.String) {
		cure := ""
		if x.Shape().Compatible(anyBatch[1:]) {
			cure = "; that is one sample, so set BatchSize for a dataset, or use ExpandDims(0)"
		}
		return tf.Failed(invalid("want %v %v for input %q, whose first axis is the batch, got %v %v%s", want.DType, want.Shape, want.Name, x.DType(), x.Shape(), cure))
	}
	// In a trace for sizes that vary, the layers still need those that the input fixes.
	for axis, size := range y.Shape() {
		if size == tf.Unknown && want.Shape[axis] != tf.Unknown {
			y = y.EnsureShape(want.Shape)
			break
		}
	}
	if y == x && x.DType() == want.DType {
		return x
	}
	return keepingMask(y.Cast(want.DType), x)
}

// keepingMask returns y with the mask of x, if x has one.
func keepingMask(y, x *tf.Tensor) *tf.Tensor {
	if mask := layers.MaskOf(x); mask != nil {
		return layers.WithMask(y, mask)
	}
	return y
}
