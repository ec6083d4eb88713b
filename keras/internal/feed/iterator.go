package feed

import (
	"context"
	"iter"
)

// An Iterator is a place in an adapter's passes. It can look one batch ahead.
type Iterator struct {
	Adapter *Adapter

	seed   int64
	number int // of the pass
	pull   func() (Batch, error, bool)
	stop   func()
	ahead  *Batch
}

// Open starts a pass, unless the iterator stands at the start of it.
func (r *Iterator) Open(ctx context.Context, seed int64, number int) error {
	if r.ahead != nil && r.seed == seed && r.number == number {
		return nil
	}
	r.Close()
	r.seed, r.number = seed, number
	r.pull, r.stop = iter.Pull2(r.Adapter.Pass(ctx, seed, number))
	first, err, ok := r.pull()
	if !ok {
		return ErrNoData
	}
	r.ahead = &first
	return err
}

// First returns the batch that Open has read ahead.
func (r *Iterator) First() Batch { return *r.ahead }

// Next returns the next batch. At the end of a pass it goes on to another if repeat is set.
func (r *Iterator) Next(ctx context.Context, repeat bool) (b Batch, ok bool, err error) {
	if r.ahead != nil {
		b, r.ahead = *r.ahead, nil
		return b, true, nil
	}
	if b, err, ok = r.pull(); ok || !repeat {
		return b, ok && err == nil, err
	}
	if err := r.Open(ctx, r.seed, r.number+1); err != nil {
		return b, false, err
	}
	return r.Next(ctx, false)
}

// Extend has the batch stand for up to so many steps, if the steps gather their own rows.
func (r *Iterator) Extend(b *Batch, steps int) {
	if b.Steps = 1; b.Order != nil {
		b.Steps = min(steps, (b.Order.Shape()[0]-b.Start)/b.Size)
	}
	for range b.Steps - 1 {
		_, _, _ = r.pull() // it only counts through the order
	}
}

// Close ends the pass.
func (r *Iterator) Close() {
	if r.stop != nil {
		r.stop()
	}
	r.ahead = nil
}
