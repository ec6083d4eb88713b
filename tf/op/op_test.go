package op_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

type tensors = []*tf.Tensor

var check = expect.NoError

func TestEveryPublicOpHasAWrapper(t *testing.T) {
	paths, err := filepath.Glob("?_gen.go")
	check(t, err)
	wrappers := map[string]bool{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		check(t, err)
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(f.Doc.Text(), f.Name.Name+" runs ") {
				wrappers[f.Name.Name] = true
			}
		}
	}
	t.Logf("%d ops have wrappers", len(wrappers))
	if len(wrappers) < 1295 {
		t.Errorf("only %d ops have wrappers, want at least 1,295", len(wrappers))
	}
	defs, err := runtime.OpDefs()
	check(t, err)
	for _, def := range defs {
		if !strings.HasPrefix(def.Name, "_") && !wrappers[def.Name] {
			t.Errorf("%s has no wrapper", def.Name)
		}
	}
}

var vector = tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}

func function(body func(x *tf.Tensor) *tf.Tensor) *tf.Function {
	return tf.NewFunction(func(_ *tf.Scope, in tensors) (tensors, error) { return tensors{body(in[0])}, nil },
		tf.FunctionOptions{Inputs: []tf.Spec{vector}})
}

func describe(t *testing.T, all tensors) string {
	var parts []string
	for _, x := range all {
		values, err := tf.Values[float64](op.Cast(x, tf.Float64))
		check(t, err)
		parts = append(parts, fmt.Sprint(x.DType(), []int(x.Shape()), values))
	}
	return strings.Join(parts, ", ")
}

// eagerAndTraced runs body on the vector 1 2 3 4.
func eagerAndTraced(t *testing.T, body func(s *tf.Scope, x *tf.Tensor) tensors, verify func(t *testing.T, out tensors, err error)) {
	x := tf.FromSlice([]float32{1, 2, 3, 4})
	t.Run("eager", func(t *testing.T) {
		out := body(nil, x)
		verify(t, out, out[len(out)-1].Err())
	})
	t.Run("traced", func(t *testing.T) {
		f := tf.NewFunction(func(s *tf.Scope, in tensors) (tensors, error) { return body(s, in[0]), nil },
			tf.FunctionOptions{Inputs: []tf.Spec{vector}})
		defer f.Close()
		out, err := f.Call(nil, x)
		verify(t, out, err)
	})
}

func TestEachKindOfSignature(t *testing.T) {
	zero, float := tf.Scalar[int32](0), []tf.DType{tf.Float32}
	for _, c := range []struct {
		name string
		body func(s *tf.Scope, x *tf.Tensor) tensors
		want string
	}{
		{"required attributes and options", func(_ *tf.Scope, x *tf.Tensor) tensors {
			image, filter := op.Reshape(x, tf.FromSlice([]int32{1, 1, 4, 1})), tf.FromSlice([]float32{1, 10}, 1, 2, 1, 1)
			return tensors{op.Conv2D(image, filter, []int{1, 1, 1, 1}, "VALID", op.Conv2DDilations([]int{1, 1, 2, 1}))}
		}, "float32 [1 1 2 1] [31 42]"},
		{"float, bool and type options", func(_ *tf.Scope, x *tf.Tensor) tensors {
			return tensors{
				op.LeakyRelu(op.Neg(x), op.LeakyReluAlpha(0.5)), op.Cumsum(x, zero, op.CumsumReverse(true)),
				op.Shape(x, op.ShapeOutType(tf.Int64)), op.Bucketize(x, []float32{1.5, 3.5}),
			}
		}, "float32 [4] [-0.5 -1 -1.5 -2], float32 [4] [10 9 7 4], int64 [1] [4], int32 [4] [0 1 1 2]"},
		{"lists in and out", func(_ *tf.Scope, x *tf.Tensor) tensors {
			halves := op.Split(zero, x, 2)
			return tensors{op.ConcatV2(tensors{halves[1], halves[0]}, zero)}
		}, "float32 [4] [3 4 1 2]"},
		{"two lists of one length", func(_ *tf.Scope, x *tf.Tensor) tensors {
			return tensors{op.DynamicStitch(tensors{tf.FromSlice([]int32{3, 0}), tf.FromSlice([]int32{1, 2})}, op.Split(zero, x, 2))}
		}, "float32 [4] [2 3 4 1]"},
		{"a list of mixed types", func(_ *tf.Scope, x *tf.Tensor) tensors { return op.IdentityN(tensors{zero, x}) },
			"int32 [] [0], float32 [4] [1 2 3 4]"},
		{"lists beside single outputs", func(_ *tf.Scope, x *tf.Tensor) tensors {
			indices := tf.FromSlice([]int64{0, 1, 2, 3}, 4, 1)
			_, values, shapes := op.SparseSplit(tf.Scalar[int64](0), indices, x, tf.FromSlice([]int64{4}), 2)
			splits, dense := op.RaggedGather(tensors{tf.FromSlice([]int64{0, 1, 4})}, x, tf.FromSlice([]int32{1}), 1)
			return tensors{values[1], shapes[1], splits[0], dense}
		}, "float32 [2] [3 4], int64 [1] [2], int64 [2] [0 3], float32 [3] [2 3 4]"},
		{"shape and tensor attributes", func(s *tf.Scope, x *tf.Tensor) tensors {
			return tensors{op.Mul(op.EnsureShape(x, tf.Shape{4}), op.Const(s, tf.Scalar[float32](2), tf.Float32))}
		}, "float32 [4] [2 4 6 8]"},
		{"a function", func(_ *tf.Scope, x *tf.Tensor) tensors {
			return op.PartitionedCall(tensors{x}, float, function(op.Square))
		}, "float32 [4] [1 4 9 16]"},
		{"a list of functions", func(s *tf.Scope, x *tf.Tensor) tensors {
			return op.Case(s, tf.Scalar[int32](1), tensors{x}, float, []*tf.Function{function(op.Square), function(op.Neg)})
		}, "float32 [4] [-1 -2 -3 -4]"},
		{"a loop", func(s *tf.Scope, x *tf.Tensor) tensors {
			small := function(func(x *tf.Tensor) *tf.Tensor { return op.Less(op.Sum(x, zero), tf.Scalar[float32](100)) })
			return op.While(s, tensors{x}, small, function(op.Square))
		}, "float32 [4] [1 16 81 256]"},
		{"variants", func(_ *tf.Scope, x *tf.Tensor) tensors {
			_, last := op.TensorListPopBack(op.TensorListFromTensor(x, tf.FromSlice([]int32{})), tf.FromSlice([]int32{}), tf.Float32)
			return tensors{last}
		}, "float32 [] [4]"},
		{"a resource and effects in order", func(s *tf.Scope, x *tf.Tensor) tensors {
			table := op.AnonymousMutableHashTable(s, tf.Int32, tf.Float32)
			if err := op.LookupTableInsertV2(s, table, tf.FromSlice([]int32{5, 6, 7, 8}), x); err != nil {
				return tensors{tf.Failed(err)}
			}
			return tensors{op.LookupTableFindV2(s, table, tf.FromSlice([]int32{7, 9}), tf.Scalar[float32](-1))}
		}, "float32 [2] [3 -1]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			eagerAndTraced(t, c.body, func(t *testing.T, out tensors, err error) {
				check(t, err)
				if got := describe(t, out); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}

func TestFailuresNameTheCauseAndTheCaller(t *testing.T) {
	for name, body := range map[string]func(s *tf.Scope, x *tf.Tensor) tensors{
		"AddV2":        func(_ *tf.Scope, x *tf.Tensor) tensors { return tensors{op.Neg(op.AddV2(x, tf.Scalar[int32](1)))} },
		"is nil":       func(_ *tf.Scope, x *tf.Tensor) tensors { return tensors{op.Mul(x, nil)} },
		"AddN":         func(*tf.Scope, *tf.Tensor) tensors { return tensors{op.AddN(nil)} },
		"Split":        func(_ *tf.Scope, x *tf.Tensor) tensors { return op.Split(tf.Scalar[int32](0), x, -1) },
		"must equal 3": func(_ *tf.Scope, x *tf.Tensor) tensors { return op.Unpack(x, 3) },
		"Svd": func(_ *tf.Scope, x *tf.Tensor) tensors {
			s, u, v := op.Svd(x)
			return tensors{s, u, v}
		},
		"MirrorPad": func(_ *tf.Scope, x *tf.Tensor) tensors {
			return tensors{op.MirrorPad(x, tf.FromSlice([]int32{1, 1}, 1, 2), "SIDEWAYS")}
		},
		"Cumsum": func(_ *tf.Scope, x *tf.Tensor) tensors {
			return tensors{op.Cumsum(x, tf.Scalar[int32](0), op.CumsumOption{})}
		},
		"PartitionedCall": func(_ *tf.Scope, x *tf.Tensor) tensors {
			return op.PartitionedCall(tensors{x}, []tf.DType{tf.Float32}, nil)
		},
		"assertion failed": func(s *tf.Scope, x *tf.Tensor) tensors {
			if err := op.Assert(s, tf.Scalar(false), tensors{x}); err != nil {
				return tensors{tf.Failed(err)}
			}
			return tensors{x}
		},
		"CrossReplicaSum": func(s *tf.Scope, x *tf.Tensor) tensors { // It has a kernel only on TPUs.
			return tensors{op.CrossReplicaSum(s, x, tf.FromSlice([]int32{0}, 1, 1))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			eagerAndTraced(t, body, func(t *testing.T, _ tensors, err error) {
				failure, ok := errors.AsType[*tf.Error](err)
				if !ok || !strings.Contains(err.Error(), name) || filepath.Base(failure.File) != "op_test.go" {
					t.Errorf("got %v, want a *tf.Error with %q and this file", err, name)
				}
			})
		})
	}
}

func TestReferencesWorkOnlyWithinATrace(t *testing.T) {
	body := func(s *tf.Scope, x *tf.Tensor) tensors {
		ref := op.TemporaryVariable(s, tf.Shape{4}, tf.Float32, op.TemporaryVariableVarName("sum"))
		return tensors{op.DestroyTemporaryVariable(op.AssignAdd(op.Assign(ref, x), x), "sum")}
	}
	eagerAndTraced(t, body, func(t *testing.T, out tensors, err error) {
		if strings.HasSuffix(t.Name(), "eager") {
			if err == nil || !strings.Contains(err.Error(), "only in a trace") {
				t.Errorf("got %v, want a refusal", err)
			}
			return
		}
		check(t, err)
		if got := describe(t, out); got != "float32 [4] [2 4 6 8]" {
			t.Errorf("got %s", got)
		}
	})
}
