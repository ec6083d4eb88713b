package data

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// fromViews returns the first count elements that the views make of whole arrays. Skip, Window
// and Zip turn one such dataset into another, so an element is only a number until it is loaded.
func fromViews(arrays []*tf.Tensor, views []rowplan.View, count int) *Dataset {
	d := fromRows(count, newLoader(func(ctx context.Context, numbers []int, batch bool) ([]*tf.Tensor, error) {
		indices := xslices.Map(views, func(v rowplan.View) *tf.Tensor { return v.Indices(numbers, batch) })
		defer tensorlist.CloseAll(indices)
		return compute(ctx, arrays, func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			for i := range in {
				in[i] = in[i].Gather(indices[i], 0)
			}
			return in, nil
		})
	}))
	rowplan.Of(d).Plan = &rowplan.Plan{Arrays: arrays, Views: views, Sequential: true, Order: numbersOf(d.each)}
	return d
}

func numbersOf(s stream) func(ctx context.Context, epoch uint64, visit func(int) error) error {
	return func(ctx context.Context, epoch uint64, visit func(int) error) error {
		return s(ctx, epoch, func(e element) error { return visit(e.item.(int)) })
	}
}

// unbatchedPlan returns d's plan, if it has one in which an element of d is one number.
func (d *Dataset) unbatchedPlan() *rowplan.Plan {
	if d.Err() != nil || rowplan.Of(d).Plan == nil || rowplan.Of(d).Plan.BatchSize > 0 {
		return nil
	}
	return rowplan.Of(d).Plan
}

// reviewed returns the first count elements of other views of d's arrays, or nil
// if there are none, or d is not the elements of whole arrays in their order.
func (d *Dataset) reviewed(count int, change func(rowplan.View) rowplan.View) *Dataset {
	plan := d.unbatchedPlan()
	if plan == nil || !plan.Sequential || count == 0 {
		return nil
	}
	return fromViews(plan.Arrays, xslices.Map(plan.Views, change), count)
}

// zipViews is Zip of datasets that are each the elements of whole arrays in their order, and nil for others.
func zipViews(datasets []*Dataset, count int) *Dataset {
	var all rowplan.Plan
	for _, d := range datasets {
		plan := d.unbatchedPlan()
		if plan == nil || !plan.Sequential {
			return nil
		}
		all.Arrays, all.Views = slices.Concat(all.Arrays, plan.Arrays), slices.Concat(all.Views, plan.Views)
	}
	return fromViews(all.Arrays, all.Views, count)
}

// A picker makes a pass that drops, repeats or reorders the elements of d, without looking at them.
type picker func(ctx context.Context, d *Dataset, epoch uint64, emit func(element) error) error

func (p picker) from(d *Dataset) stream {
	return func(ctx context.Context, epoch uint64, emit func(element) error) error { return p(ctx, d, epoch, emit) }
}

// pick is derive for a picker, which does the same to the numbers of d's plan.
func (d *Dataset) pick(length int, p picker) *Dataset {
	picked := d.derive(length, p.from(d)).like(d)
	if plan := d.unbatchedPlan(); plan != nil {
		numbers := &Dataset{length: d.length, stream: func(ctx context.Context, epoch uint64, emit func(element) error) error {
			return plan.Order(ctx, epoch, func(number int) error { return emit(element{item: number}) })
		}}
		rowplan.Of(picked).Plan = &rowplan.Plan{Arrays: plan.Arrays, Views: plan.Views, Order: numbersOf(p.from(numbers))}
	}
	return picked
}
