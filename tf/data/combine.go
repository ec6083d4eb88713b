package data

import (
	"context"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// Concat reads the datasets one after another.
func Concat(datasets ...*Dataset) *Dataset {
	datasets = slices.Clone(datasets)
	sum := func(a, b int) int { return max(a+b, tf.Unknown) }
	return combine("Concat", datasets, sum, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		for _, d := range datasets {
			if err := d.each(ctx, epoch, emit); err != nil {
				return err
			}
		}
		return nil
	})
}

// Zip reads the datasets side by side, until the shortest ends. An element has
// the tensors of the first, then those of the second, and so on.
func Zip(datasets ...*Dataset) *Dataset {
	datasets = slices.Clone(datasets)
	shorter := func(a, b int) int { return min(a, b) }
	return combine("Zip", datasets, shorter, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		var others []func() (element, error, bool)
		for _, d := range datasets[1:] {
			next, stop := iter.Pull2(d.loaded(ctx, epoch))
			defer stop()
			others = append(others, next)
		}
		for e, err := range datasets[0].loaded(ctx, epoch) {
			if err != nil {
				return err
			}
			for _, next := range others {
				part, err, ok := next()
				if !ok || err != nil {
					e.close()
					return err
				}
				e.tensors = append(e.tensors, part.tensors...)
			}
			e.origin = origin{} // It has several.
			if err := emit(e); err != nil {
				return err
			}
		}
		return nil
	})
}

func combine(name string, datasets []*Dataset, joinLengths func(a, b int) int, s stream) *Dataset {
	if len(datasets) == 0 {
		return invalid("%s needs at least one dataset", name)
	}
	for _, d := range datasets {
		if err := d.Err(); err != nil {
			return failed(err)
		}
	}
	length := datasets[0].length
	for _, d := range datasets[1:] {
		if length != tf.Unknown {
			length = d.lengthAfter(func(n int) int { return joinLengths(length, n) })
		}
	}
	return &Dataset{stream: s, length: length}
}
