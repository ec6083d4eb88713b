package exec

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func floatZeros(dims ...int) *engine.Tensor {
	return engine.FromBytes(engine.Float32, dims, make([]byte, 4*engine.Shape(dims).Size()))
}

func apply(s *engine.Scope, op string, inputs ...*engine.Tensor) *engine.Tensor {
	return engine.Apply(s, op, inputs)
}

func variable(t *testing.T, dims ...int) *engine.Variable {
	v, err := engine.NewVariable(floatZeros(append([]int{}, dims...)...), "v", "")
	expect.NoError(t, err)
	return v
}

// warmed returns a function of rows of 64 numbers, that has been called on one.
func warmed(t *testing.T, body func(s *engine.Scope, x *engine.Tensor) *engine.Tensor) *Executable {
	t.Helper()
	if !isTestedBuild() || !runtime.HasOneDevice() {
		t.Skip("the faster routes need a pinned wheel and one device")
	}
	c, err := engine.Trace("planned", []engine.Spec{{DType: engine.Float32, Shape: engine.Shape{-1, 64}}}, func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		return []*engine.Tensor{body(s, in[0])}, nil
	})
	expect.NoError(t, err)
	e := New(c)
	t.Cleanup(e.Close)
	_, err = e.Call(nil, []*engine.Tensor{floatZeros(1, 64)})
	expect.NoError(t, err)
	return e
}

// routeFor returns the route that a call on so many rows takes first.
func routeFor(e *Executable, rows int) *preparedRoute {
	c := call{args: slices.Concat([]*engine.Tensor{floatZeros(rows, 64)}, e.Captures())}
	return e.plan.routes[slices.IndexFunc(e.plan.routes, func(r *preparedRoute) bool {
		r.once.Do(func() { r.prepareFor(e.plan) })
		return r.runner != nil && r.runner.declines(c) == ""
	})]
}

func TestACallRepeatsNothingThatDependsOnUnwrittenVariablesAlone(t *testing.T) {
	kernel, variance, calls := variable(t, 64, 1), variable(t, 1), variable(t)
	for _, want := range [][]string{{"MatMul"}, {"AssignAddVariableOp", "MatMul"}} {
		e := warmed(t, func(s *engine.Scope, x *engine.Tensor) *engine.Tensor {
			if len(want) > 1 {
				expect.NoError(t, calls.Update(s, "AssignAddVariableOp", floatZeros([]int{}...)))
			}
			return apply(s, "Mul", apply(s, "MatMul", x, apply(s, "Tile", kernel.Read(s), engine.Int32s(1, 1))), apply(s, "Rsqrt", variance.Read(s)))
		})
		h, ok := routeFor(e, 1).runner.(*hoisted)
		if !ok {
			t.Fatalf("%v is not hoisted", want)
		}
		ops := slices.DeleteFunc(xslices.Map(h.Rest.Nodes(), func(n *engine.Node) string { return n.Op }), func(op string) bool { return op == "Mul" })
		if writes, _ := countWrites(h.sources); !slices.Equal(ops, want) || writes != h.writes {
			t.Errorf("each call runs %v, want %v; what was prepared after %d writes has had %d", ops, want, h.writes, writes)
		}
	}
}

func TestThreadsAreUsedOnlyWhereTheyGain(t *testing.T) {
	weights := floatZeros(64, 64)
	product := func(s *engine.Scope, x *engine.Tensor) *engine.Tensor { return apply(s, "MatMul", x, weights) }
	batched := func(s *engine.Scope, x *engine.Tensor) *engine.Tensor { return apply(s, "BatchMatMulV2", x, weights) }
	gram := func(s *engine.Scope, x *engine.Tensor) *engine.Tensor {
		return engine.Call{Op: "Einsum", Scope: s, Inputs: []*engine.Tensor{x, x}, Lists: []int{2}, Attrs: []engine.Attr{{Name: "equation", Value: "ab,ac->bc"}}}.One()
	}
	// Its first axis hides that there are 8 rows for each of the input's.
	flattened := func(s *engine.Scope, x *engine.Tensor) *engine.Tensor {
		sequences := apply(s, "Mul", floatZeros(8, 1, 1), x)
		return product(s, apply(s, "Reshape", sequences, engine.Int32s(-1, 64)))
	}
	for name, c := range map[string]struct {
		first           func(*engine.Scope, *engine.Tensor) *engine.Tensor
		rows, middlings int
		want            string
	}{
		"a small product":                            {product, 500, 0, "callers-thread"},
		"a large product":                            {product, 5_000, 0, "one-thread"},
		"a large product among middling kernels":     {product, 5_000, 20, "callers-thread"},
		"a huge product among them":                  {product, 50_000, 20, "one-thread"},
		"a large batch of products among them":       {batched, 5_000, 20, "one-thread"},
		"a small batch of products, with none other": {batched, 500, 0, "callers-thread"},
		"a small product of flattened sequences":     {flattened, 60, 0, "callers-thread"},
		"a large product of flattened sequences":     {flattened, 1_000, 0, "one-thread"},
		"a short contraction":                        {gram, 500, 0, "callers-thread"},
		"a long contraction with a small result":     {gram, 8_192, 0, "one-thread"},
	} {
		e := warmed(t, func(s *engine.Scope, x *engine.Tensor) *engine.Tensor {
			x = c.first(s, x)
			for range c.middlings {
				x = apply(s, "Tanh", x)
			}
			return x
		})
		if got := routeFor(e, c.rows).name; got != c.want {
			t.Errorf("%s takes the route %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyAHeavyUpdateRunsItsOpsSideBySideWhateverCameFirst(t *testing.T) {
	t.Setenv("TFGOPHER_DISABLE", "callers-thread")
	total := variable(t)
	for _, c := range []struct {
		rows    int
		updates bool
		want    string
	}{{10, true, "one-thread"}, {100_000, false, "one-thread"}, {100_000, true, "parallel"}} {
		e := warmed(t, func(s *engine.Scope, x *engine.Tensor) *engine.Tensor {
			sum := apply(s, "Sum", apply(s, "Tanh", x), engine.Int32s(0, 1))
			if c.updates {
				expect.NoError(t, total.Update(s, "AssignAddVariableOp", sum))
			}
			return sum
		})
		if got := routeFor(e, c.rows).name; got != c.want {
			t.Errorf("%+v takes the route %s", c, got)
		}
	}
}

func TestTheDebugSwitchShowsPassesAndRoutes(t *testing.T) {
	t.Setenv("TFGOPHER_DEBUG", "1")
	t.Setenv("TFGOPHER_DISABLE", "callers-thread")
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	expect.NoError(t, err)
	defer func(before *os.File) { os.Stderr = before }(os.Stderr)
	os.Stderr = log
	warmed(t, func(s *engine.Scope, x *engine.Tensor) *engine.Tensor { return apply(s, "Tanh", x) })
	printed, err := os.ReadFile(log.Name())
	expect.NoError(t, err)
	for _, want := range []string{"after the pass simplify:\nt1 = Tanh(t0)\n", "takes the route one-thread", "not callers-thread, since it is disabled"} {
		if !strings.Contains(string(printed), want) {
			t.Errorf("%q is not in:\n%s", want, printed)
		}
	}
}

func TestAClosedFunctionsErrorHasItsCode(t *testing.T) {
	e := warmed(t, func(_ *engine.Scope, x *engine.Tensor) *engine.Tensor { return x })
	e.Close()
	_, err := e.Call(nil, []*engine.Tensor{floatZeros(1, 64)})
	if failure, _ := errors.AsType[base.Failure](err); failure.Code != base.FailedPrecondition {
		t.Errorf("got %v", err)
	}
}
