package serving_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
)

func privateBytes(t *testing.T) int {
	bytes, err := meter.Private()
	check(t, err)
	return bytes
}

func TestSwapsUnderLoadFailNoRequest(t *testing.T) {
	const clients, swaps, modelBytes = 64, 50, 8 << 20
	damages := []func(dir string) error{
		func(dir string) error { return os.Truncate(filepath.Join(dir, dataFile), 100) },
		func(dir string) error { return os.Truncate(filepath.Join(dir, "saved_model.pb"), 100) },
		func(dir string) error { return os.RemoveAll(filepath.Join(dir, "variables")) },
	}
	base, staged := t.TempDir(), filepath.Join(t.TempDir(), "next")
	m := newManager(t, serving.Options{Batching: &serving.Batching{}}, serving.ModelConfig{Name: "m", Path: base})
	var oldest atomic.Int64 // No answer may come from a version before it.
	swap := func(n int) {
		check(t, servingtest.Scale(float32(n), modelBytes/4)(t.Context(), staged))
		damaged := n%7 == 0
		if damaged {
			check(t, damages[n%len(damages)](staged))
		}
		check(t, errors.Join(os.Rename(staged, filepath.Join(base, fmt.Sprint(n))), os.RemoveAll(filepath.Join(base, fmt.Sprint(n-3)))))
		if err := m.Refresh(t.Context()); (err != nil) != damaged {
			t.Fatalf("version %d, damaged %v, gives %v", n, damaged, err)
		} else if err == nil {
			oldest.Store(int64(n))
		}
	}
	swap(1)
	server := httptest.NewServer(serving.NewHandler(m))
	defer server.Close()
	runtime.GC()
	before := tf.ReadMemoryStats()

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	var answers atomic.Int64
	for client := range clients {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
				least := oldest.Load()
				status, text := servingtest.Send(server.URL+"/v1/models/m:predict", fmt.Sprintf(`{"instances": [1, %d]}`, client))
				var version, product float64
				_, err := fmt.Sscanf(text, `{"predictions":[%g,%g]}`, &version, &product)
				if status != 200 || err != nil || product != version*float64(client) || version < float64(least) || int(version)%7 == 0 {
					t.Errorf("client %d got %d %s while version %d or later was served", client, status, text, least)
					return
				}
				answers.Add(1)
			}
		})
	}
	var settled int
	for n := 2; n < 2+swaps && !t.Failed(); n++ {
		answered := answers.Load()
		swap(n)
		eventually(t, "answers", func() bool { return answers.Load() >= answered+clients || t.Failed() })
		if n == 10 {
			settled = privateBytes(t)
		}
	}
	stop()
	running.Wait()
	grown := privateBytes(t) - settled
	t.Logf("%d answers; private memory grew by %d MB over the last 41 swaps", answers.Load(), grown>>20)
	if grown > 20*modelBytes {
		t.Errorf("private memory grew by %d MB", grown>>20)
	}
	eventually(t, "native memory to return to where it began", func() bool {
		runtime.GC()
		after := tf.ReadMemoryStats()
		return after.Handles <= before.Handles && after.Bytes <= before.Bytes
	})
}

var swapMegabytes = flag.Int("swap-megabytes", 1024, "the size of the model that BenchmarkLatencyBesideSwap swaps")

// BenchmarkLatencyBesideSwap reports a small model's 99th percentile over REST, when
// all is quiet and while a large model is swapped beside it.
func BenchmarkLatencyBesideSwap(b *testing.B) {
	large, base := filepath.Join(b.TempDir(), "large"), b.TempDir()
	check(b, servingtest.Scale(1, *swapMegabytes<<20/4)(b.Context(), large))
	m := newManager(b, serving.Options{},
		serving.ModelConfig{Name: "m", Path: addVersions(b, b.TempDir(), 1)}, serving.ModelConfig{Name: "large", Path: base})
	server := httptest.NewServer(serving.NewHandler(m))
	defer server.Close()
	version := 0
	reportLatencyBeside(b, server.URL, func() error {
		version++
		return errors.Join(os.Symlink(large, filepath.Join(base, fmt.Sprint(version))), m.Refresh(b.Context()))
	})
}

// reportLatencyBeside reports the 99th percentile of the model "m", in turn with and without other work.
func reportLatencyBeside(b *testing.B, url string, work func() error) {
	measure := func(work func() error) (latencies []time.Duration) {
		done := make(chan error, 1)
		go func() { done <- work() }()
		for len(done) == 0 {
			start := time.Now()
			if status, text := servingtest.Send(url+"/v1/models/m:predict", `{"instances": [1]}`); !strings.Contains(text, "predictions") {
				b.Fatal(status, text)
			}
			latencies = append(latencies, time.Since(start))
		}
		check(b, <-done)
		return latencies
	}
	measure(work)
	var quiet, busy []time.Duration
	for b.Loop() {
		quiet = append(quiet, measure(func() error { time.Sleep(time.Second); return nil })...)
		busy = append(busy, measure(work)...)
	}
	percentile99 := func(latencies []time.Duration) float64 {
		slices.Sort(latencies)
		return float64(latencies[len(latencies)*99/100].Microseconds())
	}
	b.ReportMetric(percentile99(quiet), "quiet-p99-µs")
	b.ReportMetric(percentile99(busy), "busy-p99-µs")
	b.ReportMetric(percentile99(busy)/percentile99(quiet), "ratio")
}
