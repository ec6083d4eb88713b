package agreement

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

// A usage is one correct call of a function of tf, tf/nn or tf/image. It is
// compared with Python, and the sweep for aborts spoils its arguments.
type usage struct {
	python     string // the same call on the tensors a, b, c…; empty if Python has none
	function   any
	args       []any
	noGradient bool
	needsSizes bool // the first tensor's sizes must be known in a trace
}

func use(python string, function any, args ...any) usage {
	return usage{python: python, function: function, args: args}
}

// valueOnly is for calls whose gradient Python lacks or does not define.
func (u usage) valueOnly() usage { u.noGradient = true; return u }

func (u usage) withKnownSizes() usage { u.needsSizes = true; return u }

func allUsages() []usage {
	return slices.Concat(arithmeticUsages(), arrayUsages(), algebraUsages(), nnUsages(), convolutionUsages(), imageUsages())
}

// name is such as "tf.Sum" or "nn.Conv".
func (u usage) name() string {
	full := runtime.FuncForPC(reflect.ValueOf(u.function).Pointer()).Name()
	return strings.Replace(path.Base(full), "(*Tensor).", "", 1)
}

func (u usage) tensors() []*tf.Tensor {
	var tensors []*tf.Tensor
	for _, arg := range u.args {
		if t, ok := arg.(*tf.Tensor); ok {
			tensors = append(tensors, t)
		}
	}
	return tensors
}

// call runs the function on other tensors, and returns all that it gives as tensors.
func (u usage) call(s *tf.Scope, tensors []*tf.Tensor) []*tf.Tensor {
	function := reflect.ValueOf(u.function)
	args := make([]reflect.Value, len(u.args))
	for i, arg := range u.args {
		switch arg.(type) {
		case *tf.Tensor:
			arg, tensors = tensors[0], tensors[1:]
		case *tf.Scope:
			arg = s
		case nil:
			args[i] = reflect.Zero(function.Type().In(i))
			continue
		}
		args[i] = reflect.ValueOf(arg)
	}
	var results []*tf.Tensor
	for _, result := range function.Call(args) {
		switch result := result.Interface().(type) {
		case *tf.Tensor:
			results = append(results, result)
		case []*tf.Tensor:
			results = append(results, result...)
		case error:
			results = append(results, tf.Failed(result))
		}
	}
	return results
}

// run returns the call's results, then the gradient of their weighted sum for
// each float argument.
func (u usage) run(s *tf.Scope, tensors []*tf.Tensor) ([]*tf.Tensor, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	tensors = slices.Clone(tensors)
	var sources []gradients.Source
	for i, t := range tensors {
		if t.DType().IsFloat() && !u.noGradient {
			tensors[i] = tape.Watch(t)
			sources = append(sources, tensors[i])
		}
	}
	results := u.call(s, tensors)
	var terms []*tf.Tensor
	for _, y := range results {
		if err := y.Err(); err != nil {
			return nil, err
		}
		if y.DType().IsFloat() && len(sources) > 0 {
			weights := tf.Range(0, y.DynamicSize(), 1).Cast(tf.Float64).Cos()
			terms = append(terms, y.Reshape(-1).Cast(tf.Float64).Mul(weights).Sum())
		}
	}
	if len(terms) == 0 {
		return results, nil
	}
	grads, err := tape.GradientWith(tf.AddN(terms...), gradients.Options{Unconnected: gradients.Zeros}, sources...)
	for _, grad := range grads {
		results = append(results, grad.Dense())
	}
	return results, err
}

// trace is run inside a traced function, which may not know the first tensor's sizes.
func (u usage) trace(hideSizes bool) ([]*tf.Tensor, error) {
	tensors := u.tensors()
	specs := make([]tf.Spec, len(tensors))
	for i, t := range tensors {
		specs[i] = tf.Spec{DType: t.DType(), Shape: t.Shape()}
		if i == 0 && hideSizes && t.Rank() > 0 {
			specs[i].Shape = slices.Repeat(tf.Shape{tf.Unknown}, t.Rank())
		}
	}
	f := tf.NewFunction(u.run, tf.FunctionOptions{Inputs: specs})
	defer f.Close()
	return f.Call(tf.NewScope(context.Background()), tensors...)
}

func TestEverydayFunctionsAgreeWithPython(t *testing.T) {
	for _, u := range allUsages() {
		if u.python == "" {
			continue
		}
		t.Run(u.name(), func(t *testing.T) {
			var want []*tf.Tensor
			reference.Call(t, "testdata/everyday.py", "evaluate",
				map[string]any{"expression": u.python, "inputs": u.tensors(), "gradient": !u.noGradient}, &want)
			compare := func(mode string, got []*tf.Tensor, err error) {
				if err != nil || len(got) != len(want) {
					t.Errorf("%s, %s: got %d results, want %d; error: %v", u.python, mode, len(got), len(want), err)
					return
				}
				for i := range want {
					reference.Near(t, fmt.Sprintf("%s, %s, result %d", u.python, mode, i), got[i], want[i], 2e-5)
				}
			}
			got, err := u.run(tf.NewScope(t.Context()), u.tensors())
			compare("eager", got, err)
			got, err = u.trace(!u.needsSizes)
			compare("traced", got, err)
		})
	}
}

func TestEverydayFunctionsPassOnAFailedOperand(t *testing.T) {
	cause := tf.Errorf(tf.NotFound, "the first failure")
	for _, u := range allUsages() {
		for i := range u.tensors() {
			tensors := u.tensors()
			tensors[i] = tf.Failed(cause)
			results := u.call(nil, tensors)
			if len(results) == 0 {
				t.Errorf("%s: no result carries the error of tensor %d", u.name(), i)
			}
			for _, result := range results {
				if err := result.Err(); err == nil || !strings.Contains(err.Error(), "the first failure") {
					t.Errorf("%s: with tensor %d failed, got the error %v", u.name(), i, err)
				}
			}
		}
	}
}

// The tables are only as good as they are complete.
func TestEveryEverydayFunctionHasAUsage(t *testing.T) {
	covered := map[string]bool{"image.ReadFile": true, "image.WriteFile": true} // These take paths; see tf/image.
	for _, u := range allUsages() {
		covered[u.name()] = true
	}
	var files []string
	for _, pkg := range []string{"nn", "image"} {
		found, err := filepath.Glob("../../tf/" + pkg + "/*.go")
		if err != nil || len(found) == 0 {
			t.Fatalf("found no source of tf/%s: %v", pkg, err)
		}
		files = append(files, found...)
	}
	for _, subject := range strings.Fields("arithmetic compare complex create elementwise gather join linalg product reduce reshape sort") {
		files = append(files, "../../tf/"+subject+".go")
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			f, ok := decl.(*ast.FuncDecl)
			if ok && f.Name.IsExported() && !strings.HasSuffix(name, "_test.go") && !covered[file.Name.Name+"."+f.Name.Name] {
				t.Errorf("%s.%s is in no table", file.Name.Name, f.Name.Name)
			}
		}
	}
}

// A sampler makes seeded tensors that differ from each other.
type sampler struct{ seed int64 }

func (s *sampler) normal(dims ...int) *tf.Tensor {
	s.seed++
	return reference.Normal(s.seed, tf.Float32, dims...)
}

func (s *sampler) uniform(dtype tf.DType, low, high float64, dims ...int) *tf.Tensor {
	s.seed++
	return reference.Uniform(s.seed, dtype, low, high, dims...)
}
