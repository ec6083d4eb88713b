package gradients_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestATapeIsARecord(t *testing.T) {
	tape := gradients.NewTape(nil)
	plain := tf.Fill([]int{2000}, 3, tf.Float64)
	x := tape.Watch(plain)
	square := x.Mul(x)
	y := square.Mul(plain).Add(square) // the unwatched tensor is a constant
	plain.Close()
	square.Close()
	for range 2 {
		reference.Near(t, "gradient", must(tape.Gradient(y, x))(t)[0].Values, tf.Fill([]int{2000}, 24, tf.Float64), 0)
	}
	if err := tape.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := tape.Gradient(y, x); !errors.Is(err, tf.FailedPrecondition) {
		t.Errorf("a closed tape gives %v", err)
	}
}

func TestUnconnectedSources(t *testing.T) {
	w := must(tf.NewVariable(tf.Ones(tf.Float32, 2), tf.VariableOptions{Name: "forgotten"}))(t)
	tape := gradients.NewTape(nil)
	plain := tf.Scalar[float32](2)
	y := tape.Watch(plain).Mul(w.Read(nil))
	for want, source := range map[string]gradients.Source{"forgotten": w, "does not watch": plain} {
		if _, err := tape.Gradient(y, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	zeros := must(tape.GradientWith(y, gradients.Options{Unconnected: gradients.Zeros}, w))(t)
	reference.Near(t, "zeros", zeros[0].Values, tf.Zeros(tf.Float32, 2), 0)
	if absent := must(tape.GradientWith(y, gradients.Options{Unconnected: gradients.Absent}, w))(t); absent[0].Values != nil {
		t.Errorf("got %v", absent[0].Values)
	}
}

func TestGatheredRowsHaveASparseGradient(t *testing.T) {
	w := must(tf.NewVariable(tf.Ones(tf.Float32, 4, 1), tf.VariableOptions{}))(t)
	tape := gradients.NewTape(nil)
	s := tape.Scope()
	sparse := w.Gather(s, tf.FromSlice([]int32{3, 3}, 1, 2)).Sum().Add(w.Gather(s, tf.Scalar[int64](1)).Sum())
	g := must(tape.Gradient(sparse, w))(t)[0]
	if !g.Indices.Shape().Equal(tf.Shape{3}) {
		t.Errorf("the indices are %v", g.Indices)
	}
	reference.Near(t, "sparse", g.Dense(), tf.FromSlice([]float32{0, 1, 0, 2}, 4, 1), 0)
	mixed := must(tape.Gradient(sparse.Add(w.Read(s).Sum()), w))(t)[0]
	reference.Near(t, "mixed", mixed.Values, tf.FromSlice([]float32{1, 2, 1, 3}, 4, 1), 0)
}

func TestAMissingRuleIsNamedAndCanBeAdded(t *testing.T) {
	tape := gradients.NewTape(nil)
	x := tape.Watch(tf.Scalar[float32](2))
	y := op.GuaranteeConst(nil, x).Square()
	if _, err := tape.Gradient(y, x); !errors.Is(err, tf.Unimplemented) || !strings.Contains(err.Error(), "GuaranteeConst") {
		t.Fatalf("got %v", err)
	}
	passOn := func(b *gradients.Backward) list { return list{b.Grad(0)} }
	if err := gradients.Register("GuaranteeConst", passOn); err != nil {
		t.Fatal(err)
	}
	reference.Near(t, "added rule", must(tape.Gradient(y, x))(t)[0].Values, tf.Scalar[float32](4), 0)
	if err := gradients.Register("AddV2", passOn); !errors.Is(err, tf.AlreadyExists) {
		t.Errorf("replacing a rule gives %v", err)
	}
}

func TestATraceRefusesToFreezeAWatchedTensor(t *testing.T) {
	x := gradients.NewTape(nil).Watch(tf.Scalar(1.0))
	f := tf.NewFunction(func(_ *tf.Scope, in list) (list, error) { return list{in[0].Mul(x)}, nil }, tf.FunctionOptions{})
	if _, err := f.Call(nil, x); err == nil || !strings.Contains(err.Error(), "pass it to the function") {
		t.Errorf("got %v", err)
	}
}

func TestAGradientLeavesNothingBehind(t *testing.T) {
	w := must(tf.NewVariable(tf.Ones(tf.Float32, 64, 64), tf.VariableOptions{}))(t)
	tape := gradients.NewTape(nil)
	y := w.Read(tape.Scope()).Sin().Square().Tanh()
	before := tf.ReadMemoryStats().Handles
	must(tape.Gradient(y, w))(t)[0].Values.Close()
	if after := tf.ReadMemoryStats().Handles; after > before {
		t.Errorf("the live tensors went from %d to %d", before, after)
	}
}
