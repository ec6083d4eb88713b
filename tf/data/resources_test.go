package data_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func openFiles(t *testing.T) int {
	entries, err := os.ReadDir("/dev/fd")
	check(t, err)
	return len(entries)
}

// wantNoLeak runs f with the collector off. A bubble fails if a goroutine outlives it.
func wantNoLeak(t *testing.T, f func(t *testing.T)) {
	t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	handles, files := tf.ReadMemoryStats().Handles, openFiles(t)
	synctest.Test(t, f)
	// Cleanups that an earlier collection queued can only lower the counts.
	if now := tf.ReadMemoryStats().Handles; now > handles {
		t.Errorf("%d tensors leaked", now-handles)
	}
	if now := openFiles(t); now > files {
		t.Errorf("%d files leaked", now-files)
	}
}

func numberFile(t testing.TB, n int) *data.Dataset {
	path := writeExamples(t, filepath.Join(t.TempDir(), "numbers.tfrecord.gz"), n, func(i int) data.Example {
		return data.Example{"n": {Ints: []int64{int64(i)}}, "x": {Floats: make([]float32, 1024)}}
	})
	return data.FromExamples([]data.Field{{Name: "n", DType: tf.Int64}, {Name: "x", DType: tf.Float32, Shape: tf.Shape{1024}}}, path)
}

func TestStoppingAnywhereLeaksNothing(t *testing.T) {
	table := data.FromCSV(writeFile(t, t.TempDir(), "t.csv", "n\n"+strings.Repeat("1\n", 50)), []data.Column{{Name: "n", DType: tf.Int64}}, data.CSVOptions{})
	// Only tensors of this size or more have native memory, which is what is counted.
	ballast := tf.Zeros(tf.Float32, 50, 1024)
	heavyRows := func(n int) *data.Dataset { return data.FromTensors(tf.FromSlice(upTo(50)), ballast).Take(n) }
	heavyStream := func(n int) *data.Dataset { return data.Zip(streamed(n), data.FromTensors(ballast)) }
	datasets := map[string]*data.Dataset{
		"files": data.Zip(numberFile(t, 50).Prefetch(3), table).ParallelMap(2, double).Shuffle(4, 0).
			PaddedBatch(2, data.PadOptions{}).Prefetch(2),
		"cache": heavyStream(50).Cache(),
	}
	for _, p := range pipelines {
		datasets[p.name+" of rows"], datasets[p.name+" streamed"] = p.make(heavyRows), p.make(heavyStream)
	}
	for name, d := range datasets {
		t.Run(name, func(t *testing.T) {
			drain(t, d.Take(4)) // Whatever the runtime makes once is made now.
			wantNoLeak(t, func(t *testing.T) {
				for stop := range 4 {
					drain(t, d.Take(stop))
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				for element, err := range d.All(ctx) {
					cancel()
					tensorlist.CloseAll(element)
					if err != nil && !errors.Is(err, context.Canceled) {
						t.Error(err)
					}
				}
			})
		})
	}
}

func TestCancellingEndsAPassThatYieldsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d := rows(2).Repeat(data.Forever).Filter(func(*tf.Scope, []*tf.Tensor) (bool, error) {
		cancel()
		return false, nil
	})
	var last error
	for _, last = range d.Prefetch(1).All(ctx) {
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func TestPrefetchReadsOnlySoFarAhead(t *testing.T) {
	d := rows(100)
	drain(t, d.Take(1))
	synctest.Test(t, func(t *testing.T) {
		read := 0
		counted := d.Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
			read++
			return e, nil
		})
		for _, err := range counted.Prefetch(5).All(t.Context()) {
			check(t, err)
			synctest.Wait()
			if read != 1+5 {
				t.Errorf("%d elements were read, want the one in use and 5 more", read)
			}
			break
		}
	})
}

func trainingPipeline(records *data.Dataset) *data.Dataset {
	return records.Shuffle(64, 1).Batch(32).Map(func(_ *tf.Scope, e []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{e[1].Mul(2), e[0]}, nil
	})
}

func TestTenTimesTheRecordsIsTenTimesTheWorkInTheSameMemory(t *testing.T) {
	type cost struct{ allocations, allocated, heap, native float64 }
	measure := func(n int) (c cost) {
		d := trainingPipeline(numberFile(t, n))
		var start, now runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&start)
		native, batches := tf.ReadMemoryStats().Bytes, 0
		for element, err := range d.All(t.Context()) {
			check(t, err)
			c.native = max(c.native, float64(tf.ReadMemoryStats().Bytes)-float64(native))
			tensorlist.CloseAll(element)
			if batches++; batches == n/32*3/4 { // Late, but with the buffers still full.
				runtime.GC()
				runtime.ReadMemStats(&now)
				c.heap = float64(now.HeapAlloc) - float64(start.HeapAlloc)
			}
		}
		runtime.ReadMemStats(&now)
		c.allocations, c.allocated = float64(now.Mallocs-start.Mallocs), float64(now.TotalAlloc-start.TotalAlloc)
		return c
	}
	measure(128)
	small, large := measure(640), measure(6400)
	t.Logf("640 records: %+v; 6,400 records: %+v", small, large)
	if large.allocations > 11*small.allocations || large.allocated > 11*small.allocated {
		t.Error("the work grows faster than the data")
	}
	// The large file holds 26 MB, so keeping even a hundredth of it would show.
	if slack := 128.0 * 1024; large.heap > small.heap+slack || large.native > small.native+slack {
		t.Error("the memory grows with the data")
	}
}

func BenchmarkExamples(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			d := trainingPipeline(numberFile(b, n))
			for b.Loop() {
				drain(b, d)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
		})
	}
}
