package engine

import (
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func floatZeros(dims ...int) *Tensor {
	return FromBytes(Float32, dims, make([]byte, 4*Shape(dims).Size()))
}

// calledOnce returns a function of one input that has its plan.
func calledOnce(t *testing.T, declared Shape, x *Tensor, body func(s *Scope, x *Tensor) *Tensor) *Concrete {
	t.Helper()
	c, err := Trace("planned", []Spec{{DType: Float32, Shape: declared}}, func(s *Scope, in []*Tensor) ([]*Tensor, error) {
		return []*Tensor{body(s, in[0])}, nil
	})
	expect.NoError(t, err)
	t.Cleanup(c.Close)
	_, err = c.Call(nil, []*Tensor{x})
	expect.NoError(t, err)
	return c
}

func TestACallRepeatsNothingThatDependsOnVariablesAlone(t *testing.T) {
	kernel, err := NewVariable(floatZeros(3, 4), "kernel", "")
	expect.NoError(t, err)
	variance, err := NewVariable(floatZeros(4), "variance", "")
	expect.NoError(t, err)
	c := calledOnce(t, Shape{-1, 3}, floatZeros(2, 3), func(s *Scope, x *Tensor) *Tensor {
		product := apply(s, "MatMul", []*Tensor{x, kernel.Read(s)})
		return apply(s, "Mul", []*Tensor{product, apply(s, "Rsqrt", []*Tensor{variance.Read(s)})})
	})
	if ops := xslices.Map(c.plan.hoisted.rest.nodes, func(n *Node) string { return n.Op }); !slices.Equal(ops, []string{"MatMul"}) {
		t.Errorf("each call runs %v, want only the product", ops)
	}
}

func TestThreadsAreUsedOnlyWhereTheyGain(t *testing.T) {
	weights := floatZeros(64, 64)
	product := func(s *Scope, x *Tensor) *Tensor { return apply(s, "MatMul", []*Tensor{x, weights}) }
	batched := func(s *Scope, x *Tensor) *Tensor { return apply(s, "BatchMatMulV2", []*Tensor{x, weights}) }
	for name, c := range map[string]struct {
		first           func(*Scope, *Tensor) *Tensor
		rows, middlings int
		direct          bool
	}{
		"a small product":                            {product, 500, 0, true},
		"a large product":                            {product, 5_000, 0, false},
		"a large product among middling kernels":     {product, 5_000, 20, true},
		"a huge product among them":                  {product, 50_000, 20, false},
		"a large batch of products among them":       {batched, 5_000, 20, false},
		"a small batch of products, with none other": {batched, 500, 0, true},
	} {
		f := calledOnce(t, Shape{-1, 64}, floatZeros(1, 64), func(s *Scope, x *Tensor) *Tensor {
			x = c.first(s, x)
			for range c.middlings {
				x = apply(s, "Tanh", []*Tensor{x})
			}
			return x
		})
		if direct := !f.plan.direct.cost.heavy(f.scaleOf([]*Tensor{floatZeros(c.rows, 64)})); direct != c.direct {
			t.Errorf("%s: direct is %v", name, direct)
		}
	}
}

func TestOnlyAHeavyUpdateRunsItsOpsSideBySide(t *testing.T) {
	total, err := NewVariable(FromBytes(Float32, nil, make([]byte, 4)), "total", "")
	expect.NoError(t, err)
	for _, c := range []struct {
		rows                int
		updates, sideBySide bool
	}{{10, true, false}, {10_000, false, false}, {10_000, true, true}} {
		f := calledOnce(t, Shape{-1, 64}, floatZeros(c.rows, 64), func(s *Scope, x *Tensor) *Tensor {
			sum := apply(s, "Sum", []*Tensor{apply(s, "Tanh", []*Tensor{x}), Int32s(0, 1)})
			if c.updates {
				expect.NoError(t, total.Update(s, "AssignAddVariableOp", sum))
			}
			return sum
		})
		oneThread := slices.ContainsFunc(f.plan.optimized.attrs, func(a Attr) bool { return a.Name == "executor_type" })
		if oneThread == c.sideBySide {
			t.Errorf("%+v: its ops run in turn: %v", c, oneThread)
		}
	}
}
