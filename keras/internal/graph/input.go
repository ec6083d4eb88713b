package graph

import (
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// NewInput returns a symbolic tensor that stands for an input of a model. The name may be empty.
func NewInput(name string, spec tf.Spec) *tf.Tensor {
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
