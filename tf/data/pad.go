package data

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// PadOptions are the settings of [Dataset.PaddedBatch]. Each list is empty, or
// has an entry for each tensor of an element.
type PadOptions struct {
	// Shapes are what to pad to, without the batch axis. A nil shape or an
	// unknown size means the largest in the batch, which is the default.
	Shapes []tf.Shape
	// Values are the scalars to pad with. Nil means zero or the empty string.
	Values []tf.Operand
}

// PaddedBatch is [Dataset.Batch] for tensors of differing sizes, which it pads
// at the end of each axis. A tensor larger than its shape is an error.
func (d *Dataset) PaddedBatch(size int, o PadOptions) *Dataset {
	if size < 1 {
		return invalid("PaddedBatch needs a size of at least 1, but got %d", size)
	}
	shapes, values := slices.Clone(o.Shapes), slices.Clone(o.Values)
	return d.batch(size, func(ctx context.Context, elements []element) (element, error) {
		return joinColumns(ctx, elements, func(index int, column []*tf.Tensor) (*tf.Tensor, error) {
			shape, err := entry("Shapes", shapes, index, len(elements[0].tensors))
			if err != nil {
				return nil, err
			}
			value, err := entry("Values", values, index, len(elements[0].tensors))
			if err != nil {
				return nil, err
			}
			target, misfit := paddedShape(shape, column)
			if misfit >= 0 {
				return nil, elements[misfit].origin.explain(tf.Errorf(tf.InvalidArgument,
					"tensor %d has the shape %v, which cannot be padded to %v", index, column[misfit].Shape(), target))
			}
			fill := fillValue(value, column[0].DType())
			defer fill.Close()
			return tf.Stack(0, xslices.Map(column, func(t *tf.Tensor) *tf.Tensor { return padTo(t, target, fill) })...), nil
		})
	})
}

func entry[T any](name string, list []T, index, width int) (value T, err error) {
	switch len(list) {
	case 0:
		return value, nil
	case width:
		return list[index], nil
	}
	return value, tf.Errorf(tf.InvalidArgument, "PadOptions has %d %s, but an element has %d tensors", len(list), name, width)
}

// paddedShape fills in the unknown sizes of want. Misfit is the index of a tensor that does not fit, or -1.
func paddedShape(want tf.Shape, column []*tf.Tensor) (target tf.Shape, misfit int) {
	if want == nil {
		want = slices.Repeat(tf.Shape{tf.Unknown}, column[0].Rank())
	}
	target = slices.Clone(want)
	for i, t := range column {
		if t.Rank() != len(want) {
			return want, i
		}
		for axis, size := range t.Shape() {
			if want[axis] != tf.Unknown && size > want[axis] {
				return want, i
			}
			target[axis] = max(target[axis], size)
		}
	}
	return target, -1
}

// fillValue returns a new tensor that holds value, or the zero of dtype if value is nil.
func fillValue(value tf.Operand, dtype tf.DType) *tf.Tensor {
	if value == nil {
		return tf.Zeros(dtype)
	}
	if t, ok := value.(*tf.Tensor); ok {
		return tf.Constant(t, dtype).Detach()
	}
	return tf.Constant(value, dtype)
}

func padTo(t *tf.Tensor, target tf.Shape, fill *tf.Tensor) *tf.Tensor {
	if t.Shape().Equal(target) {
		return t
	}
	amounts := make([]int64, 2*len(target))
	for axis, size := range t.Shape() {
		amounts[2*axis+1] = int64(target[axis] - size)
	}
	paddings := tf.FromSlice(amounts, len(target), 2)
	defer paddings.Close()
	return op.PadV2(t, paddings, fill)
}
