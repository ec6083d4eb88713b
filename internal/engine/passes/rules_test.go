package passes_test

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

type body = func(s *tf.Scope, x *tf.Tensor) *tf.Tensor

func numbers(dims ...int) *tf.Tensor {
	values := make([]float32, tf.Shape(dims).Size())
	for i := range values {
		values[i] = float32(i*7%5) - 1.5
	}
	return tf.FromSlice(values, dims...)
}

func variable(t *testing.T, dims ...int) *tf.Variable {
	v, err := tf.NewVariable(numbers(dims...), tf.VariableOptions{})
	expect.NoError(t, err)
	return v
}

func trace(t *testing.T, x *tf.Tensor, f body) *engine.Concrete {
	c, err := engine.Trace("rule", []engine.Spec{(*engine.Tensor)(x).Spec()}, func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		return []*engine.Tensor{(*engine.Tensor)(f((*tf.Scope)(s), (*tf.Tensor)(in[0])))}, nil
	})
	expect.NoError(t, err)
	return c
}

func wantGraph(t *testing.T, c *engine.Concrete, want string) {
	t.Helper()
	if got := strings.ReplaceAll(passes.Print(c), "\n", "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRules(t *testing.T) {
	x, kernel, scale, shift := numbers(2, 3), variable(t, 3, 4), variable(t, 4), variable(t, 4)
	for name, c := range map[string]struct {
		pass          passes.Pass
		body          body
		before, after string
	}{
		"identity": {passes.Simplify, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return op.Identity(x).Neg() },
			"t1 = Identity(t0); t2 = Neg(t1); return t2",
			"t1 = Neg(t0); return t1"},
		"constant folding": {passes.Simplify, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(numbers(3).In(s).Exp()) },
			"t1 = Exp(float32[3]); t2 = Mul(t0, t1); return t2",
			"t1 = Mul(t0, float32[3]); return t1"},
		"a constant that would grow": {passes.Simplify, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(numbers(1, 3).In(s).Tile(2, 1)) },
			"t1 = Tile(float32[1, 3], int32[2]); t2 = Mul(t0, t1); return t2",
			"t1 = Tile(float32[1, 3], int32[2]); t2 = Mul(t0, t1); return t2"},
		"transposes": {passes.Simplify, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Transpose().MatMul(x.Transpose().Transpose()) },
			"t1 = Transpose(t0, int32[2]); t2 = Transpose(t0, int32[2]); t3 = Transpose(t2, int32[2]); t4 = MatMul(t1, t3); return t4",
			"t1 = MatMul(t0, t0) transpose_a=true; return t1"},
		"batch normalization": {passes.Simplify, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return x.MatMul(numbers(3, 4)).Add(numbers(4)).Mul(numbers(4)).Add(shift.Read(s))
		},
			"t2 = MatMul(t0, float32[3, 4]); t3 = AddV2(t2, float32[4]); t4 = Mul(t3, float32[4]); t5 = ReadVariableOp(t1); t6 = AddV2(t4, t5); return t6",
			"t2 = MatMul(t0, float32[3, 4]); t3 = ReadVariableOp(t1); t4 = AddV2(float32[4], t3); t5 = BiasAdd(t2, t4); return t5"},
		"a product that is used twice": {passes.Simplify, func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor {
			y := x.MatMul(numbers(3, 4))
			return y.Mul(numbers(4)).Sub(y)
		},
			"t1 = MatMul(t0, float32[3, 4]); t2 = Mul(t1, float32[4]); t3 = Sub(t2, t1); return t3",
			"t1 = MatMul(t0, float32[3, 4]); t2 = Mul(t1, float32[4]); t3 = Sub(t2, t1); return t3"},
		"fusion": {passes.Fuse, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return op.Relu(x.MatMul(kernel.Read(s)).Add(scale.Read(s)))
		},
			"t3 = ReadVariableOp(t1); t4 = MatMul(t0, t3); t5 = ReadVariableOp(t2); t6 = AddV2(t4, t5); t7 = Relu(t6); return t7",
			"t3 = ReadVariableOp(t1); t4 = ReadVariableOp(t2); t5 = _FusedMatMul(t0, t3, t4) fused_ops=[BiasAdd Relu]; return t5"},
	} {
		t.Run(name, func(t *testing.T) {
			before := trace(t, x, c.body)
			after, err := c.pass.Apply(before)
			expect.NoError(t, err)
			wantGraph(t, before, c.before)
			wantGraph(t, after, c.after)
			y, err := exec.New(after).Call(nil, []*engine.Tensor{(*engine.Tensor)(x)})
			expect.NoError(t, err)
			tftest.AllClose(t, (*tf.Tensor)(y[0]), c.body(nil, x))

			t.Setenv("TFGOPHER_DISABLE", "other,"+c.pass.Name)
			untouched, err := c.pass.Apply(before)
			expect.NoError(t, err)
			wantGraph(t, untouched, c.before)
		})
	}
}

func TestRulesReachIntoBranches(t *testing.T) {
	after, err := passes.Simplify.Apply(trace(t, numbers(2, 2), func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		branch := func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{x.MatMul(x.Transpose())} }
		y, err := tf.Cond(s, x.Sum().Greater(0), branch, branch)
		expect.NoError(t, err)
		return y[0]
	}))
	expect.NoError(t, err)
	wantGraph(t, after.Nodes()[len(after.Nodes())-1].Branches()[0], "t1 = MatMul(t0, t0) transpose_b=true; return t1")
}

func TestHoistingLeavesOutOnlyWhatIsWritten(t *testing.T) {
	calls, variance := variable(t, 3), variable(t, 3)
	whole, err := passes.Simplify.Apply(trace(t, numbers(3), func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		expect.NoError(t, calls.AssignAdd(s, x))
		return calls.Read(s).Neg().Mul(variance.Read(s).Rsqrt())
	}))
	expect.NoError(t, err)
	h, gains := passes.Hoist(whole, func(*engine.Tensor, bool) bool { return true })
	if !gains {
		t.Fatal("nothing is hoisted")
	}
	wantGraph(t, h.Prepare, "t1 = ReadVariableOp(t0); t2 = Rsqrt(t1); return t2")
	wantGraph(t, h.Rest, "AssignAddVariableOp(t1, t0); t3 = ReadVariableOp(t1); t4 = Neg(t3); t5 = Mul(t4, t2); return t5")
}
