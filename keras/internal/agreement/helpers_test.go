package agreement

import (
	"fmt"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/gpukernels"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/xlatest"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	script    = "testdata/families.py"
	tolerance = 1e-5
)

type args = map[string]any

// answer is what the functions of the script return.
type answer struct {
	Value, Gradient *tf.Tensor
	Variables       []*tf.Tensor
	Config          string
}

func ask(t *testing.T, function string, arguments args) (a answer) {
	t.Helper()
	reference.Call(t, script, function, arguments, &a)
	return a
}

var check = expect.NoError

func encode[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := config.Marshal("value", value)
	check(t, err)
	return string(text)
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	object, err := config.Parse([]byte(text))
	check(t, err)
	value, err := config.DecodeValue[T](object)
	check(t, err)
	return value
}

func each[T any](t *testing.T, cases []T, test func(t *testing.T, c T)) {
	for _, c := range cases {
		t.Run(fmt.Sprintf("%T", c), func(t *testing.T) { test(t, c) })
	}
}

type stepBody = func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error)

// run calls body eagerly, or traced with an unknown batch size if that is asked for.
func run(t *testing.T, traced bool, inputs []*tf.Tensor, body stepBody) []*tf.Tensor {
	t.Helper()
	if !traced {
		out, err := body(tf.NewScope(t.Context()), inputs)
		check(t, err)
		return out
	}
	dense, specs, given := withoutNils(body, inputs)
	f := tf.NewFunction(dense, tf.FunctionOptions{Inputs: specs})
	defer f.Close()
	gpukernels.Check(t, f)
	out, err := f.Call(nil, given...)
	check(t, err)
	return out
}

// withoutNils returns the body as one that takes only the inputs that are given, in batches of any size.
func withoutNils(body stepBody, inputs []*tf.Tensor) (dense stepBody, specs []tf.Spec, given []*tf.Tensor) {
	for _, x := range inputs {
		if x != nil {
			given, specs = append(given, x), append(specs, tf.Spec{DType: x.DType(), Shape: append(tf.Shape{tf.Unknown}, x.Shape()[1:]...)})
		}
	}
	return func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		all := make([]*tf.Tensor, len(inputs))
		for i, x := range inputs {
			if x != nil {
				all[i], in = in[0], in[1:]
			}
		}
		return body(s, all)
	}, specs, given
}

// checkXLA wants XLA to take the body of a loss or metric if it takes Keras's. A full run
// also compiles it, and then returns its results and true.
func checkXLA(t *testing.T, family, config string, b batch, body stepBody) (results []*tf.Tensor, ran bool) {
	t.Helper()
	dense, specs, given := withoutNils(body, b.tensors())
	var err error
	if reference.Full() {
		f := tf.NewFunction(dense, tf.FunctionOptions{Inputs: specs, XLA: true})
		defer f.Close()
		results, err = f.Call(nil, given...)
	} else {
		err = xlatest.Translate(dense, specs, given)
	}
	if err != nil {
		var kerasCompiles bool
		if reference.Call(t, script, "compiles", args{"family": family, "config": config, "batch": b}, &kerasCompiles); kerasCompiles {
			t.Errorf("Keras compiles it with XLA, and we get: %.700v", err)
		}
	}
	return results, reference.Full() && err == nil
}

// withGradient returns f(x) and the gradient of the sum of its sines.
func withGradient(s *tf.Scope, x *tf.Tensor, f func(*tf.Tensor) *tf.Tensor) ([]*tf.Tensor, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	x = tape.Watch(x)
	y := f(x)
	grads, err := tape.Gradient(y.Sin().Sum(), x)
	if err != nil {
		return nil, err
	}
	return []*tf.Tensor{y, grads[0].Dense()}, nil
}

func nearVariables(t *testing.T, label string, got []*tf.Variable, want []*tf.Tensor) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d variables, want %d", label, len(got), len(want))
	}
	for i, v := range got {
		reference.Near(t, fmt.Sprintf("%s: variable %d, %s", label, i, v.Name()), v.Read(nil), want[i], tolerance)
	}
}

func normal(seed int64, dims ...int) *tf.Tensor { return reference.Normal(seed, tf.Float32, dims...) }

func whole(seed int64, below float64, dims ...int) *tf.Tensor {
	return reference.Uniform(seed, tf.Int32, 0, below, dims...)
}
