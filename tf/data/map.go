package data

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// MapFunc makes an element from another. It runs eagerly on the CPU, and may be
// any Go code. The element, and what ops make from it or under s, are freed when
// it returns, so it must not keep them. Other tensors are never closed.
type MapFunc func(s *tf.Scope, element []*tf.Tensor) ([]*tf.Tensor, error)

// Map replaces each element with what f makes of it.
func (d *Dataset) Map(f MapFunc) *Dataset {
	if f == nil {
		return invalid("Map needs a function, but got nil")
	}
	return d.derive(d.lengthAfter(sameLength), func(ctx context.Context, epoch uint64, emit func(element) error) error {
		return d.each(ctx, epoch, func(e element) error {
			mapped, err := apply(ctx, f, e)
			if err != nil {
				return err
			}
			return emit(mapped)
		})
	})
}

// apply consumes e.
func apply(ctx context.Context, f MapFunc, e element) (element, error) {
	if err := e.load(ctx); err != nil {
		return element{}, err
	}
	defer e.close()
	tensors, err := compute(ctx, e.tensors, f)
	return element{tensors: tensors, origin: e.origin}, e.origin.explain(err)
}

// Filter keeps the elements for which keep returns true. Like a [MapFunc], keep
// must not hold on to the element.
func (d *Dataset) Filter(keep func(s *tf.Scope, element []*tf.Tensor) (bool, error)) *Dataset {
	if keep == nil {
		return invalid("Filter needs a function, but got nil")
	}
	return d.derive(tf.Unknown, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		return d.each(ctx, epoch, func(e element) error {
			var kept bool
			same, err := apply(ctx, func(s *tf.Scope, in []*tf.Tensor) (_ []*tf.Tensor, err error) {
				kept, err = keep(s, slices.Clone(in))
				return in, err
			}, e)
			if err != nil || !kept {
				same.close()
				return err
			}
			return emit(same)
		})
	}).like(d)
}
