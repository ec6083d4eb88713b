package process

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

const floatsPerMiB = 1 << 18

// aloneWithOneDNN is subprocess.Rerun with the allocators that a user gets, and oneDNN on.
func aloneWithOneDNN(t *testing.T, prepare func() []string) ([]string, bool) {
	if library, err := redist.Locate(); err == nil && (!library.Verified || !strings.HasSuffix(library.Source, "x86_64.whl")) {
		t.Skip("the pool and the bound on primitives need the pinned wheel")
	}
	t.Setenv("TF_ENABLE_ONEDNN_OPTS", "1")
	given, here := subprocess.Rerun(t, prepare)
	if here {
		succeed(t, tf.Ones(tf.Float32, 2).Err())
	}
	return given, here
}

func nothing() []string { return nil }

func TestClosingAModelReturnsItsMemory(t *testing.T) {
	dirs, here := aloneWithOneDNN(t, func() (dirs []string) {
		for _, mebibytes := range []int{20, 34} {
			weights, err := tf.NewVariable(tf.Ones(tf.Float32, mebibytes*floatsPerMiB), tf.VariableOptions{})
			succeed(t, err)
			dirs = append(dirs, exportFunction(t, tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
				return []*tf.Tensor{weights.Read(s).Sum()}, nil
			}, tf.FunctionOptions{Inputs: []tf.Spec{}})))
		}
		return dirs
	})
	if !here {
		return
	}
	before, peak := measure(t, meter.Private), 0
	var serving *saving.Model
	for i := range 6 {
		next := fixture.LoadSavedModel(t, dirs[i%2], saving.LoadOptions{Session: i >= 4})
		if peak = max(peak, measure(t, meter.Private)); serving != nil {
			succeed(t, serving.Close())
		}
		serving = next
	}
	succeed(t, serving.Close())
	after := measure(t, meter.Private)
	if t.Logf("from %d MiB to %d at the peak and %d after Close", before>>20, peak>>20, after>>20); peak > before+(20+34+30)<<20 || after > before+25<<20 {
		t.Error("memory was kept")
	}
}

func TestTheMemoryOfLargeTensorsIsReusedOrElseReturned(t *testing.T) {
	if _, here := aloneWithOneDNN(t, nothing); !here {
		return
	}
	faultsOfAStep := func() int64 {
		var before, after syscall.Rusage
		succeed(t, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
		x := tf.Ones(tf.Float32, 40*floatsPerMiB)
		y := x.Neg()
		succeed(t, errors.Join(y.Err(), x.Close(), y.Close(), syscall.Getrusage(syscall.RUSAGE_SELF, &after)))
		return after.Minflt - before.Minflt
	}
	idle := measure(t, meter.Private)
	faultsOfAStep()
	for deadline := time.Now().Add(time.Minute); measure(t, meter.Private) > idle+20<<20; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("an idle process keeps the memory of its closed tensors")
		}
	}
	if first, second := faultsOfAStep(), faultsOfAStep(); second > max(first/10, 100) {
		t.Errorf("the first step took %d page faults, and the second %d", first, second)
	}
}

func TestATensorPastTheLimitIsRefusedWhileOthersAreServed(t *testing.T) {
	t.Setenv("TF_MKL_ALLOC_MAX_BYTES", "67108864")
	if _, here := aloneWithOneDNN(t, nothing); !here {
		return
	}
	held := tf.Ones(tf.Float32, 40*floatsPerMiB)
	succeed(t, held.Err())
	// An allocator that waited for memory would need minutes for these, and block the small ones.
	waited := time.AfterFunc(time.Minute, func() { panic("refusals wait for memory") })
	defer waited.Stop()
	for _, mebibytes := range slices.Repeat([]int{30, 100, 1 << 20}, 10) {
		if err := tf.Ones(tf.Float32, mebibytes, floatsPerMiB).Err(); !errors.Is(err, tf.ResourceExhausted) {
			t.Fatalf("%d MiB beside 40 of 64: got the error %v", mebibytes, err)
		}
		small := tf.Ones(tf.Float32, 10*floatsPerMiB)
		succeed(t, errors.Join(small.Err(), small.Close()))
	}
	succeed(t, held.Close())
	succeed(t, tf.Ones(tf.Float32, 60*floatsPerMiB).Err())
}

func TestLargeTensorsOfManyGoroutinesKeepTheirValues(t *testing.T) {
	if _, here := aloneWithOneDNN(t, nothing); !here {
		return
	}
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			held, want := make([]*tf.Tensor, 6), make([]int32, 6)
			for range 150 {
				i := random.IntN(len(held))
				if held[i] != nil {
					values, err := tf.Values[int32](tf.Stack(0, held[i].Min(), held[i].Max()))
					if err != nil || values[0] != want[i] || values[1] != want[i] {
						t.Errorf("a tensor of %d holds %v (%v)", want[i], values, err)
						return
					}
					held[i].Close()
				}
				want[i] = random.Int32()
				held[i] = tf.Fill(tf.Shape{60_000 + random.IntN(400_000)}, want[i], tf.Int32)
			}
		})
	}
	workers.Wait()
}

func TestMemoryIsFlatOverConvolutionsOfManySizes(t *testing.T) {
	if _, here := aloneWithOneDNN(t, nothing); !here {
		return
	}
	const goroutines, sizesEach = 32, 48
	kernel := tf.Ones(tf.Float32, 1, 1, 1, 1)
	sizeAfter := func(round int) int {
		var workers sync.WaitGroup
		for worker := range goroutines {
			workers.Go(func() {
				for width := range sizesEach {
					x := tf.Ones(tf.Float32, 1, 1+round*goroutines+worker, 1+width, 1)
					y := nn.Conv(x, kernel, nn.ConvOptions{})
					if sum, err := tf.Value[float32](y.Sum()); err != nil || int(sum) != x.Shape().Size() {
						t.Errorf("for %v: got %v (%v)", x.Shape(), sum, err)
					}
					x.Close()
					y.Close()
				}
			})
		}
		workers.Wait()
		return measure(t, meter.Private)
	}
	sizeAfter(0)
	before, after := sizeAfter(1), sizeAfter(2)
	if t.Logf("1,536 further sizes: from %d MiB to %d", before>>20, after>>20); after > before+70<<20 {
		t.Error("memory grew")
	}
}
