package data

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/rowbuffer"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// Collect reads one pass into whole arrays, whose row i is element i. With
// [FromTensors] they are the fastest data for Fit, and the only kind that it
// shuffles and splits. It needs little more memory than the arrays.
func (d *Dataset) Collect(ctx context.Context) ([]*tf.Tensor, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	var c collector
	defer c.close()
	err := d.each(ctx, d.passes.Add(1)-1, func(e element) error { return c.add(ctx, e) })
	if err == nil {
		err = c.flush(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case c.rows.Row == nil:
		return nil, tf.Errorf(tf.InvalidArgument, "the dataset has no elements to collect")
	case c.opaque:
		all, err := stack(ctx, c.held)
		return all.tensors, err
	}
	return c.rows.Tensors()
}

// A collector copies the values out of elements, since a small tensor takes many times their size.
type collector struct {
	opaque bool // Some dtype has no bytes to copy, so all elements are held.
	held   []element
	rows   rowbuffer.Buffer
}

func (c *collector) close() {
	closeElements(c.held)
	c.rows.Close()
}

// add consumes e. It holds back elements that can be loaded together, until they make a small batch.
func (c *collector) add(ctx context.Context, e element) error {
	const batchRows, batchBytes = 256, 256 << 10
	c.held = append(c.held, e)
	if c.rows.Row != nil && e.loader != nil && e.loader.many != nil && len(c.held) < batchRows && len(c.held)*c.rows.RowBytes() < batchBytes {
		return nil
	}
	return c.flush(ctx)
}

func (c *collector) flush(ctx context.Context) error {
	if c.opaque || len(c.held) == 0 {
		return nil
	}
	if batch, ok := loadTogether(ctx, c.held); ok {
		defer tensorlist.CloseAll(batch)
		specs := tensorlist.Specs(batch)
		for i := range specs {
			specs[i].Shape = specs[i].Shape[1:]
		}
		if slices.EqualFunc(specs, c.rows.Row, sameSpec) {
			rows := len(c.held)
			c.held = c.held[:0]
			return c.rows.Append(batch, rows)
		}
	}
	for i := range c.held {
		if err := c.copy(ctx, &c.held[i]); err != nil || c.opaque {
			return err
		}
	}
	closeElements(c.held)
	c.held = c.held[:0]
	return nil
}

func (c *collector) copy(ctx context.Context, e *element) error {
	if err := e.load(ctx); err != nil {
		return err
	}
	specs := tensorlist.Specs(e.tensors)
	if c.rows.Row == nil {
		c.rows.Row = specs
		if c.opaque = slices.ContainsFunc(specs, func(s tf.Spec) bool { return s.DType.Size() == 0 && s.DType != tf.String }); c.opaque {
			return nil
		}
	}
	if !slices.EqualFunc(specs, c.rows.Row, sameSpec) {
		return e.origin.explain(tf.Errorf(tf.InvalidArgument,
			"an element has the dtypes and shapes %v, but the first has %v; Collect needs them all alike", specs, c.rows.Row))
	}
	return c.rows.Append(e.tensors, 1)
}

func sameSpec(a, b tf.Spec) bool { return a.DType == b.DType && a.Shape.Equal(b.Shape) }
