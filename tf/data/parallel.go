package data

import (
	"context"
	"sync"

	"github.com/tfgopher/tfgopher/internal/goroutine"
	"github.com/tfgopher/tfgopher/internal/rowplan"
	"github.com/tfgopher/tfgopher/tf"
)

// maxPrefetch bounds the channels below, whose memory is taken at once.
const maxPrefetch = 1 << 16

// Prefetch reads up to count elements ahead, on another goroutine, so that
// reading overlaps with whatever uses them.
func (d *Dataset) Prefetch(count int) *Dataset {
	if count < 1 || count > maxPrefetch {
		return invalid("Prefetch needs a count from 1 to %d, but got %d", maxPrefetch, count)
	}
	inTurn := func(_ *sync.WaitGroup, run func()) { run() }
	ahead := d.prefetch(count, inTurn, func(ctx context.Context, e element) (element, error) {
		err := e.load(ctx)
		return e, err
	})
	if d.Err() == nil {
		rowplan.Of(ahead).Plan = rowplan.Of(d).Plan
	}
	return ahead.like(d)
}

// ParallelMap is [Dataset.Map] with up to the given number of calls of f at a
// time. It keeps the order, and also spreads the decoding of images and examples.
// If f draws random numbers, which element gets which may differ between runs.
func (d *Dataset) ParallelMap(workers int, f MapFunc) *Dataset {
	if workers < 1 || workers > maxPrefetch {
		return invalid("ParallelMap needs from 1 to %d workers, but got %d", maxPrefetch, workers)
	}
	if f == nil {
		return invalid("ParallelMap needs a function, but got nil")
	}
	return d.prefetch(workers, (*sync.WaitGroup).Go, func(ctx context.Context, e element) (element, error) {
		return apply(ctx, f, e)
	})
}

type mapResult struct {
	element element
	err     error
}

// prefetch reads d on another goroutine, and passes each element through work, which
// launch runs. At most count elements are between the reading and the consumer.
func (d *Dataset) prefetch(count int, launch func(*sync.WaitGroup, func()), work func(context.Context, element) (element, error)) *Dataset {
	return d.derive(d.lengthAfter(sameLength), func(ctx context.Context, epoch uint64, emit func(element) error) error {
		ctx, cancel := context.WithCancel(ctx)
		queue := make(chan chan mapResult, count-1) // The consumer holds one more while it waits.
		var wg sync.WaitGroup
		var relay goroutine.PanicRelay
		readErr := errGoexit
		wg.Go(func() {
			defer close(queue)
			defer relay.Catch()
			readErr = d.each(ctx, epoch, func(e element) error {
				done := make(chan mapResult, 1)
				queue <- done
				launch(&wg, func() {
					result := mapResult{err: errGoexit}
					defer func() { done <- result }()
					defer relay.Catch()
					result.element, result.err = work(ctx, e)
				})
				return nil
			})
		})
		defer func() {
			cancel()
			for done := range queue {
				(<-done).element.close()
			}
			wg.Wait()
			relay.Rethrow()
		}()
		for done := range queue {
			next := <-done
			if next.err != nil {
				return next.err
			}
			if err := emit(next.element); err != nil {
				return err
			}
		}
		return readErr
	})
}

// errGoexit is the result of a goroutine that ended without returning. If it panicked,
// the panic overtakes this error.
var errGoexit = tf.Errorf(tf.Aborted, "a function or iterator of the dataset called runtime.Goexit, as t.Fatal does; return an error instead")
