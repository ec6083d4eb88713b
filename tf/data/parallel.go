package data

import (
	"context"
	"sync"
)

// maxAhead bounds the channels below, whose memory is taken at once.
const maxAhead = 1 << 16

// Prefetch reads up to count elements ahead, on another goroutine, so that
// reading overlaps with whatever uses them.
func (d *Dataset) Prefetch(count int) *Dataset {
	if count < 1 || count > maxAhead {
		return invalid("Prefetch needs a count from 1 to %d, but got %d", maxAhead, count)
	}
	return d.ahead(count, func(ctx context.Context, e element, done chan<- outcome, _ *sync.WaitGroup) {
		err := e.load(ctx)
		done <- outcome{e, err}
	})
}

// ParallelMap is [Dataset.Map] with up to the given number of calls of f at a
// time. It keeps the order, and also spreads the decoding of images and examples.
// If f draws random numbers, which element gets which may differ between runs.
func (d *Dataset) ParallelMap(workers int, f MapFunc) *Dataset {
	if workers < 1 || workers > maxAhead {
		return invalid("ParallelMap needs from 1 to %d workers, but got %d", maxAhead, workers)
	}
	if f == nil {
		return invalid("ParallelMap needs a function, but got nil")
	}
	return d.ahead(workers, func(ctx context.Context, e element, done chan<- outcome, wg *sync.WaitGroup) {
		wg.Go(func() {
			mapped, err := apply(ctx, f, e)
			done <- outcome{mapped, err}
		})
	})
}

type outcome struct {
	element element
	err     error
}

// ahead reads d on another goroutine and calls start with each element, which
// must send one outcome to done, now or from a goroutine in wg. At most count
// elements are between start and the reader.
func (d *Dataset) ahead(count int, start func(ctx context.Context, e element, done chan<- outcome, wg *sync.WaitGroup)) *Dataset {
	return d.derive(d.lengthAfter(sameLength), func(ctx context.Context, epoch uint64, emit func(element) error) error {
		ctx, cancel := context.WithCancel(ctx)
		queue := make(chan chan outcome, count-1) // The reader holds one more while it waits.
		var wg sync.WaitGroup
		var readErr error
		wg.Go(func() {
			defer close(queue)
			readErr = d.each(ctx, epoch, func(e element) error {
				done := make(chan outcome, 1)
				queue <- done
				start(ctx, e, done, &wg)
				return nil
			})
		})
		defer func() {
			cancel()
			for done := range queue {
				(<-done).element.close()
			}
			wg.Wait()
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
