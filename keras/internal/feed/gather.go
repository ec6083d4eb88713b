package feed

import (
	"context"
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/tracecache"
	"github.com/tfgopher/tfgopher/tf"
)

// errStopped ends a pass whose reader wants no more.
var errStopped = errors.New("stopped")

// plannedRows is about how much of a plan's order is read at a time, since it may have no end.
const plannedRows = 1 << 16

// planned makes the stream's batches from its plan, with no tensor for any element.
func (f *Adapter) planned(ctx context.Context, number int, emit func(Batch) bool) error {
	whole, limit := Batch{Tensors: f.plan.Arrays, Views: f.plan.Views}, max(plannedRows/f.batchSize, 1)*f.batchSize
	var rows []int64
	err := f.plan.Order(ctx, uint64(number), func(row int) error {
		if rows = append(rows, int64(row)); len(rows) < limit {
			return nil
		}
		defer func() { rows = rows[:0] }()
		return f.gathered(whole, rows, emit)
	})
	if err != nil {
		return err
	}
	return f.gathered(whole, rows, emit)
}

// gathered leaves it to the steps to gather the full batches from whole arrays, and gathers the short last one itself.
func (f *Adapter) gathered(b Batch, rows []int64, emit func(Batch) bool) error {
	b.Order, b.Size = tf.FromSlice(rows), f.batchSize
	defer b.Order.Close()
	for ; len(rows)-b.Start >= b.Size; b.Start += b.Size {
		if !emit(b) {
			return errStopped
		}
	}
	if b.Size = len(rows) - b.Start; b.Size == 0 {
		return nil
	}
	if f.Replicas == nil { // which would gather their own rows
		last := tf.FromSlice(rows[b.Start:])
		defer last.Close()
		tensors, err := tracecache.Eagerly(nil, func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return GatherRows(in[1:], b.Views, in[0]), nil
		}, append([]*tf.Tensor{last}, b.Tensors...))
		if err != nil {
			return err
		}
		defer tensorlist.CloseAll(tensors)
		b = Batch{Tensors: tensors}
	}
	emit(b)
	return nil
}

// GatherRows returns a batch of each array: the same rows, or with views the elements of the same numbers.
func GatherRows(arrays []*tf.Tensor, views []rowplan.View, numbers *tf.Tensor) []*tf.Tensor {
	batch := make([]*tf.Tensor, len(arrays))
	for i, array := range arrays {
		view := rowplan.Rows()
		if views != nil {
			view = views[i]
		}
		batch[i] = view.Gather(array, numbers)
	}
	return batch
}

// Specs describes the tensors that a step gets, but for the size of their first axis.
func (b Batch) Specs() []tf.Spec {
	specs := tensorlist.Specs(b.Tensors)
	for i, view := range b.Views {
		specs[i].Shape = slices.Insert(specs[i].Shape, 1, view.Shape...)
	}
	return specs
}
