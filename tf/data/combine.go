package data

import (
	"context"
	"iter"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Concat reads the datasets one after another. If they all have names, those
// of the first are taken from each.
func Concat(datasets ...*Dataset) *Dataset {
	datasets = slices.Clone(datasets)
	named := len(datasets) > 0 && !slices.ContainsFunc(datasets, unnamed)
	for i, d := range datasets {
		if named && i > 0 {
			datasets[i] = d.Select(datasets[0].names...)
		}
	}
	sum := func(a, b int) int { return max(a+b, tf.Unknown) }
	all := combine("Concat", datasets, sum, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		for _, d := range datasets {
			if err := d.each(ctx, epoch, emit); err != nil {
				return err
			}
		}
		return nil
	})
	if named && all.err == nil {
		all.names = datasets[0].names
	}
	return all
}

func unnamed(d *Dataset) bool { return d.Names() == nil }

// Zip reads the datasets side by side, until the shortest ends. An element has
// the tensors of the first, then those of the second, and so on. They keep
// their names if all have one, and no two the same.
func Zip(datasets ...*Dataset) *Dataset {
	datasets = slices.Clone(datasets)
	shorter := func(a, b int) int { return min(a, b) }
	zipped := combine("Zip", datasets, shorter, func(ctx context.Context, epoch uint64, emit func(element) error) error {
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
	if zipped.err != nil {
		return zipped
	}
	if views := zipViews(datasets, zipped.length); views != nil {
		zipped = views.like(zipped)
	}
	if named := zipped.Named(slices.Concat(xslices.Map(datasets, (*Dataset).Names)...)...); named.err == nil && !slices.ContainsFunc(datasets, unnamed) {
		return named
	}
	return zipped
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
	combined := &Dataset{stream: s, length: length}
	rowplan.Of(combined).Samples = !slices.ContainsFunc(datasets, func(d *Dataset) bool { return !rowplan.Of(d).Samples })
	return combined
}
