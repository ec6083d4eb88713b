package process

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// The native calls share a status, which some functions of the C API leave as it is when they succeed.
func TestAFailedOpDoesNotFailTheNextCall(t *testing.T) {
	double := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(2)}, nil
	}, tf.FunctionOptions{})
	defer double.Close()
	x := nativeOnes()
	for range 3 {
		out, err := double.Call(nil, x)
		succeed(t, err)
		succeed(t, allAre(out[0], 2))
		if x.Gather(tf.Scalar[int32](7), 0).Err() == nil {
			t.Fatal("a row that is not there was gathered")
		}
	}
}

// Small eager ops stay prepared by name and attributes, in a table that overflows here.
func TestPreparedOpsKeepTheirOwnAttributes(t *testing.T) {
	for slope := range 300 {
		for _, x := range []float32{-1, -2} {
			succeed(t, allAre(op.LeakyRelu(tf.Scalar(x), op.LeakyReluAlpha(float32(slope))), x*float32(slope)))
		}
	}
	rows := tf.FromSlice([]float32{3, 5}, 2)
	for range 3 {
		succeed(t, allAre(rows.Gather(tf.Scalar[int32](1), 0), 5))
		if rows.Gather(tf.Scalar[int32](7), 0).Err() == nil {
			t.Fatal("a row that is not there was gathered")
		}
	}
}

// throughAnArray returns a function that keeps its input in a tensor array of
// TensorFlow 1 while it counts. Such arrays belong to the context, not to the call.
func throughAnArray(t *testing.T, count int32) *tf.Function {
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		array, flow := op.TensorArrayV3(s, tf.Scalar[int32](1), tf.Float32, op.TensorArrayV3ClearAfterRead(false))
		zero := tf.Scalar[int32](0)
		flow = op.TensorArrayWriteV3(s, array, zero, in[0], flow)
		counted, err := tf.While(s, []*tf.Tensor{op.TensorArraySizeV3(s, array, flow)},
			func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Less(count) },
			func(_ *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{vars[0].Add(1)} }, tf.WhileOptions{})
		if err != nil {
			return nil, err
		}
		return []*tf.Tensor{op.TensorArrayReadV3(s, array, counted[0].Sub(count), flow, tf.Float32)}, nil
	}, tf.FunctionOptions{})
	t.Cleanup(func() { succeed(t, f.Close()) })
	return f
}

func callOnOnes(f *tf.Function, floats int) error {
	x := tf.Ones(tf.Float32, floats)
	defer x.Close()
	out, err := f.Call(nil, x)
	if err != nil {
		return err
	}
	defer out[0].Close()
	return allAre(out[0], 1)
}

// Closing a few functions with large constants has the engine drop all cached kernels.
func TestDroppingKernelsSparesTheArraysOfRunningCalls(t *testing.T) {
	if !scribbleOnFreedMemory(t) {
		return
	}
	f := throughAnArray(t, 2000)
	succeed(t, callOnOnes(f, 1))
	ctx, stop := context.WithCancel(t.Context())
	var caller sync.WaitGroup
	defer caller.Wait()
	defer stop()
	caller.Go(func() {
		for ctx.Err() == nil {
			if err := callOnOnes(f, 1); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 40 {
		succeed(t, traceWithConstants())
	}
}

func TestMemoryIsFlatOverCallsThatMakeArrays(t *testing.T) {
	if !measuredAlone(t) {
		return
	}
	f := throughAnArray(t, 1)
	wantFlatMemory(t, "calls", 40, 8<<20, func() error { return callOnOnes(f, 1<<18) })
}

func traceWithConstants() error {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(tf.FromSlice(slices.Repeat([]float32{1}, 200_000)))}, nil
	}, tf.FunctionOptions{})
	defer f.Close()
	return callOnOnes(f, 1)
}

func TestACallerOutlivesTheCompiledFunctionThatItCalls(t *testing.T) {
	inner := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Square()}, nil
	}, tf.FunctionOptions{XLA: true})
	outer := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return inner.Call(s, in...)
	}, tf.FunctionOptions{})
	defer outer.Close()
	succeed(t, callOnOnes(outer, 1))
	succeed(t, inner.Close())
	for range 4 { // which drops the kernel that holds a copy of inner
		succeed(t, traceWithConstants())
	}
	succeed(t, callOnOnes(outer, 1))
}
