package process

import (
	"context"
	"runtime"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
)

// These tests guard the causes of speed, which unlike times are the same on every
// machine. Lower a bound when the code gets cheaper.

// cgoCallsOf returns the fewest of several counts, since cleanups of other tests also call C.
func cgoCallsOf(t *testing.T, work func() error) int64 {
	t.Helper()
	fewest := int64(1 << 62)
	for range 10 {
		before := runtime.NumCgoCall()
		succeed(t, work())
		fewest = min(fewest, runtime.NumCgoCall()-before)
	}
	return fewest
}

func TestCostOfPredict(t *testing.T) {
	const mostAllocations, mostCgoCalls = 10, 1
	predict := loadedMLP(t)
	for range 1000 { // Any compilation is then over.
		succeed(t, predict(context.Background()))
	}
	if got := testing.AllocsPerRun(200, func() { succeed(t, predict(context.Background())) }); got > mostAllocations {
		t.Errorf("a prediction makes %v allocations, want at most %d", got, mostAllocations)
	}
	if got := cgoCallsOf(t, func() error { return predict(context.Background()) }); got > mostCgoCalls {
		t.Errorf("a prediction makes %d cgo calls, want at most %d", got, mostCgoCalls)
	}
}

func TestCostOfAFitStepInCgoCalls(t *testing.T) {
	const steps = 32
	model, _ := fixture.SeededModel(t, zoo.MLP)
	fit := stepsOf(t, model, 4)
	short := cgoCallsOf(t, func() error { return fit(t.Context(), steps) })
	long := cgoCallsOf(t, func() error { return fit(t.Context(), 2*steps) })
	if long-short > steps {
		t.Errorf("%d more steps make %d more cgo calls, want at most one each", steps, long-short)
	}
}

func TestCostOfAFitStepInOps(t *testing.T) {
	for _, c := range []struct {
		name    string
		build   func() (*keras.Model, error)
		mostOps int
		exactly map[string]int
	}{
		// No gradient for the input, and one fused update for each weight.
		{"MLP", zoo.MLP, 52, map[string]int{"MatMul": 5, "ResourceApplyAdam": 4}},
		// Each convolution's bias sums its gradient as a matrix.
		{"ResNet", func() (*keras.Model, error) { return zoo.ResNet(0.5) }, 153, map[string]int{
			"Conv2D": 7, "Conv2DBackpropFilter": 7, "Conv2DBackpropInput": 6, "Reshape": 7, "MatMul": 6, "ResourceApplyAdam": 18,
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			model, _ := fixture.SeededModel(t, c.build)
			fit := stepsOf(t, model, 1)
			succeed(t, fit(t.Context(), 1))
			one := opCalls(t, func(ctx context.Context) error { return fit(ctx, 1) })
			step := opCalls(t, func(ctx context.Context) error { return fit(ctx, 2) })
			total := 0
			for op := range step {
				step[op] -= one[op]
				total += step[op]
			}
			if total > c.mostOps {
				t.Errorf("a step has %d ops, want at most %d: %v", total, c.mostOps, step)
			}
			for op, want := range c.exactly {
				if step[op] != want {
					t.Errorf("a step has %d of %s, want %d", step[op], op, want)
				}
			}
		})
	}
}
