package data

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// Batch stacks every size elements along a new first axis. The last batch may
// be short; to drop it, use [Dataset.Window] with a Shift of size.
func (d *Dataset) Batch(size int) *Dataset {
	if size < 1 {
		return invalid("Batch needs a size of at least 1, but got %d", size)
	}
	batches := d.batch(size, stack)
	if plan := d.unbatchedPlan(); plan != nil {
		rowplan.Of(batches).Plan = &rowplan.Plan{Arrays: plan.Arrays, Views: plan.Views, Order: plan.Order, BatchSize: size}
	}
	return batches
}

func (d *Dataset) batch(size int, join func(context.Context, []element) (element, error)) *Dataset {
	length := d.lengthAfter(func(n int) int { return divideUp(n, size) })
	return d.derive(length, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		var held []element
		defer func() { closeElements(held) }()
		flush := func() error {
			batch, err := join(ctx, held)
			closeElements(held)
			held = held[:0]
			if err != nil {
				return err
			}
			return emit(batch)
		}
		err := d.each(ctx, epoch, func(e element) error {
			if held = append(held, e); len(held) < size {
				return nil
			}
			return flush()
		})
		if err == nil && len(held) > 0 {
			return flush()
		}
		return err
	}).namedAs(d)
}

// WindowOptions are the settings of [Dataset.Window].
type WindowOptions struct {
	_ compat.Growable

	Shift  int // From the start of one window to that of the next. The default is 1.
	Stride int // From one element of a window to the next. The default is 1.
}

// Window slides over the elements, and stacks each window of size of them along
// a new first axis. Only full windows are kept. Windows of whole arrays are not
// copied until they are used: a shuffle holds their numbers, and Fit gathers each batch.
func (d *Dataset) Window(size int, o WindowOptions) *Dataset {
	shift, stride := max(o.Shift, 1), max(o.Stride, 1)
	if size < 1 || o.Shift < 0 || o.Stride < 0 || size-1 > (Whole-1)/stride {
		return invalid("Window needs a positive size, shift and stride, but got %d, %d and %d", size, o.Shift, o.Stride)
	}
	span := (size-1)*stride + 1
	length := d.lengthAfter(func(n int) int { return divideUp(n-span+1, shift) })
	if windows := d.reviewed(length, func(v rowplan.View) rowplan.View { return v.Window(size, shift, stride) }); windows != nil {
		return windows.namedAs(d)
	}
	return d.derive(length, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		var held []element
		defer func() { closeElements(held) }()
		gap := 0
		return d.each(ctx, epoch, func(e element) error {
			if gap > 0 {
				gap--
				e.close()
				return nil
			}
			if shift < span && e.loader != nil && e.loader.many == nil {
				// Several windows will need it, and it is costly to load.
				if err := e.load(ctx); err != nil {
					return err
				}
			}
			if held = append(held, e); len(held) < span {
				return nil
			}
			members := make([]element, size)
			for i := range members {
				members[i] = held[i*stride].share()
			}
			window, err := stack(ctx, members)
			closeElements(members)
			passed := min(shift, span)
			closeElements(held[:passed])
			held, gap = held[passed:], shift-passed
			if err != nil {
				return err
			}
			return emit(window)
		})
	}).namedAs(d)
}

// stack joins elements, which the caller still has to close.
func stack(ctx context.Context, elements []element) (element, error) {
	if tensors, ok := loadTogether(ctx, elements); ok {
		return newBatch(tensors, elements), nil
	}
	return joinColumns(ctx, elements, func(index int, column []*tf.Tensor) (*tf.Tensor, error) {
		for i, t := range column {
			if !t.Shape().Equal(column[0].Shape()) {
				return nil, elements[i].origin.explain(tf.Errorf(tf.InvalidArgument,
					"tensor %d has the shape %v, but %v in the first element of its batch; give them one shape, or use PaddedBatch",
					index, t.Shape(), column[0].Shape()))
			}
		}
		return tf.Stack(0, column...), nil
	})
}

// loadTogether loads elements as one batch, if their source can. After a
// failure, loading them singly finds the one to blame.
func loadTogether(ctx context.Context, elements []element) (batch []*tf.Tensor, ok bool) {
	l := elements[0].loader
	if l == nil || l.many == nil || slices.ContainsFunc(elements, func(e element) bool { return e.loader != l }) {
		return nil, false
	}
	batch, err := l.many(ctx, xslices.Map(elements, func(e element) any { return e.item }))
	return batch, err == nil
}

func newBatch(tensors []*tf.Tensor, members []element) element {
	from := members[0].origin
	from.batch = true
	return element{tensors: tensors, origin: from}
}

// joinColumns loads the elements, and calls join with the first tensor of each,
// then with the second of each, and so on.
func joinColumns(ctx context.Context, elements []element, join func(index int, column []*tf.Tensor) (*tf.Tensor, error)) (element, error) {
	for i := range elements {
		e := &elements[i]
		if err := e.load(ctx); err != nil {
			return element{}, err
		}
		if first := elements[0].tensors; !slices.EqualFunc(e.tensors, first, sameDType) {
			return element{}, e.origin.explain(tf.Errorf(tf.InvalidArgument,
				"an element has the dtypes %v, but the first of its batch has %v",
				xslices.Map(e.tensors, (*tf.Tensor).DType), xslices.Map(first, (*tf.Tensor).DType)))
		}
	}
	tensors, err := compute(ctx, nil, func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		joined := make([]*tf.Tensor, len(elements[0].tensors))
		for i := range joined {
			var err error
			if joined[i], err = join(i, xslices.Map(elements, func(e element) *tf.Tensor { return e.tensors[i].In(s) })); err != nil {
				return nil, err
			}
		}
		return joined, nil
	})
	return newBatch(tensors, elements), err
}

func sameDType(a, b *tf.Tensor) bool { return a.DType() == b.DType() }

// Unbatch splits each element along its first axis, as [FromTensors] does.
func (d *Dataset) Unbatch() *Dataset {
	return d.derive(tf.Unknown, func(ctx context.Context, epoch uint64, emit func(element) error) error {
		return d.each(ctx, epoch, func(batch element) error {
			if err := batch.load(ctx); err != nil {
				return err
			}
			defer batch.close()
			rows := FromTensors(batch.tensors...)
			if err := rows.Err(); err != nil {
				return batch.origin.explain(fmt.Errorf("Unbatch: %w", err))
			}
			return rows.each(ctx, epoch, func(e element) error {
				e.origin = batch.origin
				if err := e.load(ctx); err != nil { // The batch will be gone later.
					return err
				}
				return emit(e)
			})
		})
	}).namedAs(d)
}
