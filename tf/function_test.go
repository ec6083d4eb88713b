package tf_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

type functionBody = func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error)

func expectPrinted(t *testing.T, want string) func([]*tf.Tensor, error) {
	return func(outputs []*tf.Tensor, err error) {
		t.Helper()
		var texts []string
		for _, output := range outputs {
			texts = append(texts, output.String())
		}
		if got := strings.Join(texts, "; "); err != nil || got != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func newCounter(t *testing.T) *tf.Variable {
	v, err := tf.NewVariable(tf.Scalar[int64](1), tf.VariableOptions{Name: "counter"})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestTheTraceCacheIsBounded(t *testing.T) {
	traces := 0
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		traces++
		return []*tf.Tensor{in[0].Sum()}, nil
	}, tf.FunctionOptions{MaxTraces: 2})
	for range 3 {
		expectPrinted(t, "int32[] 1")(f.Call(nil, tf.Ones(tf.Int32, 1)))
		expectPrinted(t, "int32[] 2")(f.Call(nil, tf.Ones(tf.Int32, 2)))
	}
	_, err := f.Call(nil, tf.Ones(tf.Int32, 3))
	if traces != 2 || !errors.Is(err, tf.ResourceExhausted) || !strings.Contains(err.Error(), "FunctionOptions.Inputs") {
		t.Errorf("%d traces, and then %v", traces, err)
	}
}

func TestEffectsKeepTheirOrder(t *testing.T) {
	v := newCounter(t)
	body := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		reset, before := v.Assign(s, 1), v.Read(s)
		_, chose := tf.Cond(s, in[0], func(s *tf.Scope) []*tf.Tensor { _ = v.AssignAdd(s, 10); return nil }, func(*tf.Scope) []*tf.Tensor { return nil })
		between := v.Read(s)
		_, looped := tf.While(s, nil, func(s *tf.Scope, _ []*tf.Tensor) *tf.Tensor { return v.Read(s).Less(100) },
			func(s *tf.Scope, _ []*tf.Tensor) []*tf.Tensor { _ = v.Assign(s, v.Read(s).Mul(3)); return nil }, tf.WhileOptions{})
		return []*tf.Tensor{before, between, v.Read(s)}, errors.Join(reset, chose, looped)
	}
	const want = "int64[] 1; int64[] 11; int64[] 297"
	expectPrinted(t, want)(body(nil, []*tf.Tensor{tf.Scalar(true)}))
	for _, xla := range []bool{false, true} {
		f := tf.NewFunction(body, tf.FunctionOptions{XLA: xla})
		for range 20 {
			expectPrinted(t, want)(f.Call(nil, tf.Scalar(true)))
		}
	}
}

func TestOpsOnCapturedTensorsStayInTheirBranch(t *testing.T) {
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return tf.Cond(s, in[0].NotEqual(0),
			func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{tf.Scalar[int32](12).FloorDiv(in[0])} },
			func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{tf.Scalar[int32](-1)} })
	}, tf.FunctionOptions{})
	expectPrinted(t, "int32[] 4")(f.Call(nil, tf.Scalar[int32](3)))
	expectPrinted(t, "int32[] -1")(f.Call(nil, tf.Scalar[int32](0)))
}

func TestMisusedTracesAreErrors(t *testing.T) {
	var leaked *tf.Tensor
	keep := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { leaked = in[0]; return in, nil }
	expectPrinted(t, "bool[] true")(tf.NewFunction(keep, tf.FunctionOptions{}).Call(nil, tf.Scalar(true)))
	if err := leaked.Not().Err(); err == nil || !strings.Contains(err.Error(), "after it ended") {
		t.Errorf("using a finished trace gives %v", err)
	}
	v := newCounter(t)
	for want, body := range map[string]functionBody{
		"two traces": func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return []*tf.Tensor{in[0].And(leaked)}, nil },
		"symbolic": func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			_, err := tf.Value[bool](in[0])
			return nil, err
		},
		`"counter" is int64[]`: func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			_ = v.Assign(s, in[0]) // an ignored failure still fails the trace
			return in, nil
		},
		"that has ended": func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			var inside *tf.Tensor
			branch := func(*tf.Scope) []*tf.Tensor { inside = in[0].Not(); return in }
			_, err := tf.Cond(s, in[0], branch, branch)
			return []*tf.Tensor{inside}, err
		},
		"same data types": func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return tf.Cond(s, in[0], func(*tf.Scope) []*tf.Tensor { return in }, func(*tf.Scope) []*tf.Tensor { return nil })
		},
		"WhileOptions.Shapes": func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return tf.While(s, in, func(*tf.Scope, []*tf.Tensor) *tf.Tensor { return in[0] },
				func(_ *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{vars[0].ExpandDims(0)} }, tf.WhileOptions{})
		},
	} {
		if _, err := tf.NewFunction(body, tf.FunctionOptions{}).Call(nil, tf.Scalar(true)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func countUpTo(nested bool) *tf.Function {
	return tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		var next func(s *tf.Scope, i *tf.Tensor, depth int) []*tf.Tensor
		next = func(s *tf.Scope, i *tf.Tensor, depth int) []*tf.Tensor {
			if !nested || depth == 0 {
				return []*tf.Tensor{i.Add(1)}
			}
			outputs, _ := tf.Cond(s, i.GreaterEqual(0), func(s *tf.Scope) []*tf.Tensor { return next(s, i, depth-1) },
				func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{i} })
			return outputs
		}
		return tf.While(s, []*tf.Tensor{tf.Scalar[int64](0)}, func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Less(in[0]) },
			func(s *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return next(s, vars[0], 4) }, tf.WhileOptions{})
	}, tf.FunctionOptions{})
}

func TestADeadlineEndsALongCall(t *testing.T) {
	for _, nested := range []bool{false, true} {
		f := countUpTo(nested)
		expectPrinted(t, "int64[] 3")(f.Call(nil, tf.Scalar[int64](3)))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := f.Call(tf.NewScope(ctx), tf.Scalar[int64](1<<60))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, tf.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		ctx, cancel = context.WithCancel(t.Context())
		outputs, err := f.Call(tf.NewScope(ctx), tf.Scalar[int64](5))
		cancel()
		if err != nil {
			t.Fatal(err)
		}
		expectPrinted(t, "int64[] 6")([]*tf.Tensor{outputs[0].Add(1)}, nil) // it outlives the context
	}
}

func TestNestedConditionsDoNotStarveThePool(t *testing.T) {
	f := countUpTo(true)
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() { expectPrinted(t, "int64[] 5")(f.Call(nil, tf.Scalar[int64](5))) })
	}
	callers.Wait()
}

func TestRandomNumbersFollowTheSeed(t *testing.T) {
	draws := func(seed int64, traced bool) string {
		random, err := tf.NewRandom(seed)
		if err != nil {
			t.Fatal(err)
		}
		draw := func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{random.Normal(s, []int{2}, tf.Float32), random.Permutation(s, 9), random.Integers(s, []int{2}, 0, 99, tf.Int64)}, nil
		}
		if f := tf.NewFunction(draw, tf.FunctionOptions{}); traced {
			draw = func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) { return f.Call(s) }
		}
		var texts []string
		for range 2 {
			outputs, err := draw(nil, nil)
			if err != nil || outputs[1].Sort(0).String() != tf.Range(0, 9, 1).String() {
				t.Fatal(outputs, err)
			}
			texts = append(texts, outputs[0].String()+outputs[1].String()+outputs[2].String())
		}
		if texts[0] == texts[1] {
			t.Errorf("two draws both gave %s", texts[0])
		}
		return strings.Join(texts, "\n")
	}
	if eager, traced, other := draws(1, false), draws(1, true), draws(2, false); eager != traced || eager == other {
		t.Errorf("eager:\n%s\ntraced:\n%s\nanother seed:\n%s", eager, traced, other)
	}
}

func TestScanOfNoRows(t *testing.T) {
	double := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return tf.Map(s, in, func(_ *tf.Scope, x []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{x[0].Mul(2)} })
	}
	empty := tf.Zeros(tf.Float32, 0, 3)
	expectPrinted(t, "float32[0, 3] []")(double(nil, []*tf.Tensor{empty}))
	expectPrinted(t, "float32[0, 3] []")(tf.NewFunction(double, tf.FunctionOptions{}).Call(nil, empty))
}

func TestOptionsCannotChangeOnceStarted(t *testing.T) {
	if _, err := tf.Devices(); err != nil {
		t.Fatal(err)
	}
	if err := tf.Configure(tf.Options{Threads: 1}); !errors.Is(err, tf.FailedPrecondition) {
		t.Errorf("got %v", err)
	}
}

func TestConvolvingAnEmptyBatchKeepsItsShape(t *testing.T) {
	convolve := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{op.Conv2D(in[0], tf.Ones(tf.Float32, 3, 3, 2, 7), []int{1, 1, 1, 1}, "VALID")}, nil
	}
	anyBatch := tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 5, 5, 2}}}}
	empty := tf.Zeros(tf.Float32, 0, 5, 5, 2)
	expectPrinted(t, "float32[0, 3, 3, 7] []")(convolve(nil, []*tf.Tensor{empty}))
	expectPrinted(t, "float32[0, 3, 3, 7] []")(tf.NewFunction(convolve, anyBatch).Call(nil, empty))
}

// A small call runs fused on the caller's thread, and a large one through the optimizer.
func TestLightAndHeavyCallsAgree(t *testing.T) {
	weights, bias := reference.Normal(1, tf.Float32, 200, 100), reference.Normal(2, tf.Float32, 100)
	dense := func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		shared := op.BiasAdd(in[0].MatMul(weights), bias)
		return []*tf.Tensor{op.Relu(in[0].MatMul(weights).Add(bias)), op.Relu(shared), shared, in[0]}, nil
	}
	f := tf.NewFunction(dense, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 200}}}})
	for _, rows := range []int{0, 1, 7, 1000, 5000} {
		x := reference.Normal(3, tf.Float32, rows, 200).Mul(0.1)
		want, _ := dense(nil, []*tf.Tensor{x})
		got, err := f.Call(nil, x)
		if err != nil {
			t.Fatal(err)
		}
		for i := range want {
			reference.Near(t, "output", got[i], want[i], 1e-5)
		}
	}
}

func TestAFunctionThatCallsItselfIsAnError(t *testing.T) {
	var even, odd *tf.Function
	even = tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return odd.Call(s, in[0].Sub(1)) }, tf.FunctionOptions{Name: "even"})
	odd = tf.NewFunction(func(*tf.Scope, []*tf.Tensor) ([]*tf.Tensor, error) { return even.Call(nil, tf.Zeros(tf.Int32, 2)) }, tf.FunctionOptions{})
	_, err := even.Call(nil, tf.Scalar(int32(4)))
	expect.Error(t, err, "even calls itself", "tf.While")
}

func TestAFunctionCanBeTracedBeforeItIsCalled(t *testing.T) {
	traces := 0
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		traces++
		return []*tf.Tensor{in[0].MatMul(tf.Ones(tf.Float32, 3, 5))}, nil
	}, tf.FunctionOptions{})
	outputs, err := f.Trace(tf.Spec{DType: tf.Float32, Shape: tf.Shape{2, 3}})
	expect.NoError(t, err)
	_, err = f.Call(nil, tf.Ones(tf.Float32, 2, 3))
	if expect.NoError(t, err); traces != 1 || fmt.Sprint(outputs) != "[float32[2, 5]]" {
		t.Errorf("%d traces gave %v", traces, outputs)
	}
	_, err = f.Trace(tf.Spec{DType: tf.Float32, Shape: tf.Shape{2, 4}})
	expect.Error(t, err, "MatMul")
}

func TestAFailedAssertionHoldsBackLaterWrites(t *testing.T) {
	t.Setenv("TFGOPHER_DISABLE", "callers-thread,one-thread")
	v, err := tf.NewVariable(tf.Scalar[float32](0), tf.VariableOptions{})
	expect.NoError(t, err)
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		slowCheck := in[0].MatMul(in[0]).Sum().Less(0)
		return nil, errors.Join(op.Assert(s, slowCheck, []*tf.Tensor{slowCheck}), v.Assign(s, tf.Scalar[float32](1)))
	}, tf.FunctionOptions{})
	_, err = f.Call(nil, tf.Ones(tf.Float32, 300, 300))
	expect.Error(t, err, "assertion failed")
	tftest.AllClose(t, v.Read(nil), tf.Scalar[float32](0))
}
