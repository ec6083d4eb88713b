package data

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/tf"
)

// FromTensors slices tensors along their first axis, whose size they must share.
// Element i has row i of each. The tensors must stay open while it is in use.
func FromTensors(tensors ...*tf.Tensor) *Dataset {
	if err := checkTensors(tensors); err != nil {
		return failed(fmt.Errorf("FromTensors: %w", err))
	}
	tensors = slices.Clone(tensors)
	names, shapes := make([]string, len(tensors)), make([]tf.Shape, len(tensors))
	for i, t := range tensors {
		names[i], shapes[i] = fmt.Sprint("tensor ", i), t.Shape()
	}
	count, err := countRows(names, shapes)
	if err != nil {
		return failed(err)
	}
	d := fromViews(tensors, slices.Repeat([]rowplan.View{rowplan.Rows()}, len(tensors)), count)
	d.arrays = tensors
	return d
}

func countRows(names []string, shapes []tf.Shape) (int, error) {
	for i, shape := range shapes {
		if len(shape) == 0 {
			return 0, tf.Errorf(tf.InvalidArgument, "%s is a scalar, and has no rows to slice", names[i])
		}
		if shape[0] != shapes[0][0] {
			return 0, tf.Errorf(tf.InvalidArgument, "%s has %d rows, but %s has %d", names[0], shapes[0][0], names[i], shape[0])
		}
	}
	if len(shapes) == 0 {
		return 0, tf.Errorf(tf.InvalidArgument, "an element needs at least one tensor")
	}
	return shapes[0][0], nil
}

// fromRows returns a dataset whose items are the numbers below count.
func fromRows(count int, l *loader) *Dataset {
	return &Dataset{length: count, stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		for row := range count {
			if err := emit(element{loader: l, item: row}); err != nil {
				return err
			}
		}
		return nil
	}}
}

// FromIter returns the elements of a Go iterator, which each pass ranges over
// anew. The iterator may yield a tensor again, reuse its slice, and close a
// tensor once yield has returned. A pass cannot end while the iterator blocks.
func FromIter(elements iter.Seq2[[]*tf.Tensor, error]) *Dataset {
	if elements == nil {
		return invalid("FromIter needs an iterator, but got nil")
	}
	return &Dataset{length: tf.Unknown, stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		index := 0
		for tensors, err := range elements {
			if err == nil {
				err = checkTensors(tensors)
			}
			if err != nil {
				return fmt.Errorf("element %d of the iterator: %w", index, err)
			}
			if err := emit(element{tensors: share(tensors)}); err != nil {
				return err
			}
			index++
		}
		return nil
	}}
}
