package data

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// FromNamed is [FromTensors] of tensors with names, by which Fit, Evaluate and
// PredictDataset tell inputs and targets apart. An element has them sorted by name.
func FromNamed(tensors tf.Named) *Dataset {
	names := slices.Sorted(maps.Keys(tensors))
	ordered := xslices.Map(names, func(name string) *tf.Tensor { return tensors[name] })
	for i, t := range ordered {
		if err := t.Err(); err != nil {
			return failed(fmt.Errorf("FromNamed: %q: %w", names[i], err))
		}
	}
	if _, err := countRows(names, xslices.Map(ordered, (*tf.Tensor).Shape)); err != nil {
		return failed(fmt.Errorf("FromNamed: %w", err))
	}
	return FromTensors(ordered...).Named(names...)
}

// Named gives a name to each tensor of an element. The names last through every
// step but Map and ParallelMap, whose results you may name again.
func (d *Dataset) Named(names ...string) *Dataset {
	if err := d.Err(); err != nil {
		return failed(err)
	}
	if unique := slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 || len(unique) < len(names) || unique[0] == "" {
		return invalid("Named needs a different name for each tensor, but got %q", names)
	}
	if plan := rowplan.Of(d).Plan; plan != nil && len(plan.Arrays) != len(names) {
		return failed(wrongCount(len(plan.Arrays), names))
	}
	named := d.derive(d.length, d.stream)
	named.arrays, named.names, *rowplan.Of(named) = d.arrays, slices.Clone(names), *rowplan.Of(d)
	return named
}

func wrongCount(tensors int, names []string) error {
	return tf.Errorf(tf.InvalidArgument, "an element has %d tensors, but the dataset has the %d names %q", tensors, len(names), names)
}

// Names returns the names of an element's tensors, or nil if they have none.
func (d *Dataset) Names() []string {
	if d == nil {
		return nil
	}
	return slices.Clone(d.names)
}

// Select keeps the tensors with these names, in this order.
func (d *Dataset) Select(names ...string) *Dataset {
	if err := d.Err(); err != nil {
		return failed(err)
	}
	places := xslices.Map(names, func(name string) int { return slices.Index(d.names, name) })
	if len(names) == 0 || slices.Contains(places, -1) {
		return invalid("Select needs some of the dataset's names, %q, but got %q", d.names, names)
	}
	selected := d.derive(d.length, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		var whole, part *loader // the last one seen, and its stand-in
		return d.each(ctx, epoch, func(e element) (err error) {
			if e.loader == nil {
				if e.tensors, err = d.keep(places, e.tensors, nil); err != nil {
					return e.origin.explain(err)
				}
				return emit(e)
			}
			if e.loader != whole {
				whole, part = e.loader, d.keepingLoader(e.loader, places)
			}
			e.loader = part
			return emit(e)
		})
	}).like(d)
	if d.arrays != nil {
		selected.arrays = xslices.Pick(d.arrays, places)
	}
	if plan := rowplan.Of(d).Plan; plan != nil {
		part := *plan
		part.Arrays, part.Views = xslices.Pick(plan.Arrays, places), xslices.Pick(plan.Views, places)
		rowplan.Of(selected).Plan = &part
	}
	return selected.Named(names...)
}

// keep passes on err, or consumes the tensors of one of d's elements and returns those at some places.
func (d *Dataset) keep(places []int, tensors []*tf.Tensor, err error) ([]*tf.Tensor, error) {
	if err != nil {
		return nil, err
	}
	defer tensorlist.CloseAll(tensors)
	if len(tensors) != len(d.names) {
		return nil, wrongCount(len(tensors), d.names)
	}
	return share(xslices.Pick(tensors, places)), nil
}

func (d *Dataset) keepingLoader(l *loader, places []int) *loader {
	part := &loader{one: func(ctx context.Context, item any) ([]*tf.Tensor, error) {
		tensors, err := l.one(ctx, item)
		return d.keep(places, tensors, err)
	}}
	if l.many != nil {
		part.many = func(ctx context.Context, items []any) ([]*tf.Tensor, error) {
			tensors, err := l.many(ctx, items)
			return d.keep(places, tensors, err)
		}
	}
	return part
}

// namedAs gives a new dataset the names of another, whose elements it stacks or splits.
func (d *Dataset) namedAs(source *Dataset) *Dataset {
	if d.err == nil {
		d.names = source.names
	}
	return d
}

// like says that a new dataset's elements are some of another's.
func (d *Dataset) like(source *Dataset) *Dataset {
	if d.err == nil {
		rowplan.Of(d).Samples = rowplan.Of(source).Samples
	}
	return d.namedAs(source)
}
