package gradients_test

import (
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A constant above 1 MiB is a hidden argument of a trace, and of each body in it.
func TestLargeConstantsWorkEverywhereInATrace(t *testing.T) {
	const width = 520
	large := reference.Normal(1, tf.Float32, width, width).Div(width / 20)
	apply := func(x *tf.Tensor) *tf.Tensor { return x.MatMul(large).Tanh() }
	inner := tf.NewFunction(func(_ *tf.Scope, in list) (list, error) { return list{apply(in[0])}, nil },
		tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{2, width}}}})
	defer inner.Close()
	for name, body := range map[string]func(s *tf.Scope, x *tf.Tensor) *tf.Tensor{
		"derived": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return apply(x.MatMul(large.In(s).Transpose().Mul(2))) },
		"loop": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return repeat(s, 3, x, func(_ *tf.Scope, _, x *tf.Tensor) *tf.Tensor { return apply(x) })
		},
		"condition": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return choose(s, x.Max().Greater(0), func(*tf.Scope) *tf.Tensor { return apply(x) }, func(*tf.Scope) *tf.Tensor { return x })
		},
		"map": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return first(tf.Map(s, list{x.ExpandDims(1)}, func(_ *tf.Scope, row list) list { return list{apply(row[0])} }))
		},
		"call":       func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return first(inner.Call(s, x)) },
		"recomputed": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor { return first(gradients.Recompute(s, inner, x)) },
		"attribute": func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
			return x.Mul(op.PartitionedCall(list{x.StopGradient()}, []tf.DType{tf.Float32}, inner)[0].StopGradient())
		},
	} {
		withGradient := func(s *tf.Scope, in list) (list, error) {
			tape := gradients.NewTape(s)
			defer tape.Close()
			x := tape.Watch(in[0])
			y := body(tape.Scope(), x)
			grads, err := tape.Gradient(y.Sum(), x)
			if err != nil {
				return nil, err
			}
			return list{y, grads[0].Dense()}, nil
		}
		x, traced := reference.Normal(2, tf.Float32, 2, width), tf.NewFunction(withGradient, tf.FunctionOptions{})
		want, err := withGradient(nil, list{x})
		expect.NoError(t, err)
		got, err := traced.Call(nil, x)
		expect.NoError(t, err)
		reference.NearEach(t, name, got, want, 1e-4)
		expect.NoError(t, traced.Close())
	}
}
