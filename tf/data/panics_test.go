package data_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// stoppingAtTheThird returns datasets that run users' code on other goroutines. It calls stop in place of giving element 2.
func stoppingAtTheThird(stop func()) map[string]*data.Dataset {
	f := func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		i, err := tf.Value[int64](e[0])
		if i == 2 {
			stop()
		}
		return e, err
	}
	same := func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) { return e, nil }
	x := tf.Scalar[int64](0)
	iterator := data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for range 2 {
			if !yield([]*tf.Tensor{x}, nil) {
				return
			}
		}
		stop()
	})
	return map[string]*data.Dataset{
		"ParallelMap":        rows(9).ParallelMap(3, f),
		"Prefetch":           rows(9).Map(f).Prefetch(2),
		"before ParallelMap": rows(9).Map(f).ParallelMap(3, same),
		"iterator":           iterator.Prefetch(1),
		"nested":             rows(9).ParallelMap(2, f).Prefetch(2).Prefetch(1),
		"Zip":                data.Zip(rows(9), rows(9).ParallelMap(2, f)),
	}
}

func TestAPanicReachesTheReaderAfterWhatWentBefore(t *testing.T) {
	boom := errors.New("boom")
	for name, d := range stoppingAtTheThird(func() { panic(boom) }) {
		wantNoLeak(t, func(t *testing.T) {
			count := 0
			defer func() {
				if got := recover(); got != any(boom) || count != 2 {
					t.Errorf("%s: recovered %v after %d elements", name, got, count)
				}
			}()
			for element, err := range d.All(t.Context()) {
				check(t, err)
				tensorlist.CloseAll(element)
				count++
			}
		})
	}
}

func TestGoexitOnAnotherGoroutineIsAnError(t *testing.T) {
	for name, d := range stoppingAtTheThird(runtime.Goexit) {
		wantNoLeak(t, func(t *testing.T) {
			elements, err := read(t, d)
			if wantMessage(t, err, "runtime.Goexit"); len(elements) != 2 {
				t.Errorf("%s gave %q", name, elements)
			}
		})
	}
}
