package process

import (
	"context"
	"errors"
	goruntime "runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/tf"
)

func TestThreadsFollowGOMAXPROCSUnlessConfigured(t *testing.T) {
	const others = 15 // of Go and of TensorFlow's housekeeping
	for name, c := range map[string]struct {
		options tf.Options
		threads int
	}{
		"default":     {tf.Options{}, 37 + 37},
		"within ops":  {tf.Options{Threads: 2}, 2 + 37},
		"between ops": {tf.Options{Threads: 70, InterOpThreads: 1}, 70 + 1},
	} {
		t.Run(name, func(t *testing.T) {
			if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
				return
			}
			debug.SetGCPercent(-1) // A collection would start threads too.
			goruntime.GOMAXPROCS(37)
			succeed(t, tf.Configure(c.options))
			before := measure(t, meter.Threads)
			succeed(t, nativeOnes().Add(1).Err())
			if started := measure(t, meter.Threads) - before; started < c.threads || started > c.threads+others {
				t.Errorf("%d threads started, want pools of %d in all", started, c.threads)
			}
		})
	}
}

func TestConcurrentCallsAreBounded(t *testing.T) {
	if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
		return
	}
	goruntime.GOMAXPROCS(2)
	succeed(t, tf.Configure(tf.Options{MaxConcurrentCalls: 2}))
	x := tf.Ones(tf.Float32, 384, 384)
	succeed(t, x.MatMul(x).Err())
	before := measure(t, meter.Threads)
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			if err := x.MatMul(x).Err(); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if after := measure(t, meter.Threads); after > before+20 { // Go keeps every thread that it started.
		t.Errorf("200 callers took the process from %d threads to %d", before, after)
	}

	// With both places taken, a call waits until its context ends.
	succeed(t, runtime.Bounded(t.Context(), func() error {
		return runtime.Bounded(t.Context(), func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			if err := x.In(tf.NewScope(ctx)).Add(1).Err(); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a third call gave %v", err)
			}
			return nil
		})
	}))
}
