package gradients_test

import (
	"math"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

type list = []*tf.Tensor

// A flow computes a scalar from a [3, 2] input and a [2] variable.
type flow func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor

func first(outputs list, err error) *tf.Tensor {
	if err != nil {
		return tf.Failed(err)
	}
	return outputs[0]
}

func choose(s *tf.Scope, condition *tf.Tensor, then, otherwise func(*tf.Scope) *tf.Tensor) *tf.Tensor {
	return first(tf.Cond(s, condition, func(s *tf.Scope) list { return list{then(s)} }, func(s *tf.Scope) list { return list{otherwise(s)} }))
}

func repeat(s *tf.Scope, times int, x *tf.Tensor, body func(s *tf.Scope, i, x *tf.Tensor) *tf.Tensor) *tf.Tensor {
	return first(tf.While(s, list{x, tf.Scalar[int32](0)},
		func(_ *tf.Scope, v list) *tf.Tensor { return v[1].Less(times) },
		func(s *tf.Scope, v list) list { return list{body(s, v[1], v[0]), v[1].Add(1)} },
		tf.WhileOptions{MaxIterations: 8}))
}

var flows = map[string]flow{
	"nested conditions": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return choose(s, x.Sum().Greater(0), func(s *tf.Scope) *tf.Tensor {
			y := x.Mul(w.Read(s)).Sin()
			return choose(s, y.Max().Greater(-2), func(s *tf.Scope) *tf.Tensor { return y.Mul(w.Read(s)).Square().Sum() },
				func(*tf.Scope) *tf.Tensor { return y.Sum() })
		}, func(s *tf.Scope) *tf.Tensor { return x.Exp().Mul(w.Read(s)).Sum() })
	},
	"switch": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		outside := w.Read(s)
		return first(tf.Switch(s, x.Sum().Greater(0).Cast(tf.Int32).Mul(5),
			func(*tf.Scope) list { return list{x.Mul(outside).Tanh().Sum()} },
			func(*tf.Scope) list { return list{tf.Scalar(1.0)} },
			func(s *tf.Scope) list { return list{x.Square().Mul(w.Gather(s, tf.FromSlice([]int32{1, 1}))).Sum()} }))
	},
	"loop": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return repeat(s, 3, x, func(s *tf.Scope, _, y *tf.Tensor) *tf.Tensor { return y.Mul(w.Read(s)).Add(x).Tanh() }).Sum()
	},
	"loop that never runs": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return repeat(s, 0, x.Mul(w.Read(s)).Sin(), func(_ *tf.Scope, _, y *tf.Tensor) *tf.Tensor { return y.Square() }).Sum()
	},
	"condition in a loop": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return repeat(s, 4, x, func(s *tf.Scope, i, y *tf.Tensor) *tf.Tensor {
			return choose(s, i.Mod(2).Equal(0), func(s *tf.Scope) *tf.Tensor { return y.Mul(w.Read(s)).Sin() }, func(*tf.Scope) *tf.Tensor { return y.Mul(x) })
		}).Sum()
	},
	"loop in a condition": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return choose(s, x.Sum().Greater(0), func(s *tf.Scope) *tf.Tensor {
			return repeat(s, 2, x, func(s *tf.Scope, _, y *tf.Tensor) *tf.Tensor { return y.Mul(w.Read(s)).Sin() }).Sum()
		}, func(s *tf.Scope) *tf.Tensor { return x.Square().Mul(w.Read(s)).Sum() })
	},
	"nested loops": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return repeat(s, 2, x, func(s *tf.Scope, _, y *tf.Tensor) *tf.Tensor {
			return repeat(s, 2, y, func(s *tf.Scope, _, z *tf.Tensor) *tf.Tensor { return z.Mul(w.Read(s)).Add(y).Sin() })
		}).Sum()
	},
	"scan": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		final, ys, err := tf.Scan(s, list{w.Read(s)}, list{x}, func(s *tf.Scope, state, row list) (next, y list) {
			h := state[0].Mul(w.Read(s)).Add(row[0]).Tanh()
			return list{h}, list{h.Square()}
		}, tf.ScanOptions{Reverse: true})
		return first(final, err).Sum().Add(first(ys, err).Mul(x).Sum())
	},
	"map": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		return first(tf.Map(s, list{x}, func(s *tf.Scope, row list) list { return list{row[0].Mul(w.Read(s)).Sin().Sum()} })).Square().Sum()
	},
	"recomputed": func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		f := tf.NewFunction(func(s *tf.Scope, in list) (list, error) { return list{in[0].Mul(w.Read(s)).Sin().Square()}, nil }, tf.FunctionOptions{})
		return first(gradients.Recompute(s, f, x)).Sum()
	},
}

// slope returns the flow's gradients, and as a scalar the sum of their squares.
func slope(f flow, s *tf.Scope, x *tf.Tensor, w *tf.Variable) (list, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	x = tape.Watch(x)
	grads, err := tape.Gradient(f(tape.Scope(), x, w), x, w)
	if err != nil {
		return nil, err
	}
	return list{grads[0].Dense(), grads[1].Dense()}, nil
}

func penalty(f flow) flow {
	return func(s *tf.Scope, x *tf.Tensor, w *tf.Variable) *tf.Tensor {
		grads, err := slope(f, s, x, w)
		if err != nil {
			return tf.Failed(err)
		}
		return grads[0].Square().Sum().Add(grads[1].Square().Sum())
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// differences returns the gradients by central differences of the eager flow.
func differences(t *testing.T, f flow, point []float64) list {
	const step = 1e-5
	at := func(i int, offset float64) float64 {
		moved := append([]float64(nil), point...)
		moved[i] += offset
		w := must(tf.NewVariable(tf.FromSlice(moved[6:]), tf.VariableOptions{}))(t)
		return must(tf.Value[float64](f(nil, tf.FromSlice(moved[:6], 3, 2), w)))(t)
	}
	slopes := make([]float64, len(point))
	for i := range slopes {
		slopes[i] = (at(i, step) - at(i, -step)) / (2 * step)
	}
	return list{tf.FromSlice(slopes[:6], 3, 2), tf.FromSlice(slopes[6:])}
}

func TestControlFlowGradients(t *testing.T) {
	anyRows := []tf.Spec{{DType: tf.Float64, Shape: tf.Shape{tf.Unknown, 2}}}
	check := func(t *testing.T, f flow, xla bool) {
		for _, sign := range []float64{1, -1} {
			point := []float64{0.3 * sign, 0.5 * sign, -0.2 * sign, 0.9 * sign, 0.4 * sign, 0.1 * sign, 0.7, -1.2}
			x, w := tf.FromSlice(point[:6], 3, 2), must(tf.NewVariable(tf.FromSlice(point[6:]), tf.VariableOptions{}))(t)
			traced := func(options tf.FunctionOptions) (list, error) {
				return tf.NewFunction(func(s *tf.Scope, in list) (list, error) { return slope(f, s, in[0], w) }, options).Call(nil, x)
			}
			forward := tf.NewFunction(func(s *tf.Scope, in list) (list, error) { return list{f(s, in[0], w)}, nil }, tf.FunctionOptions{Inputs: anyRows})
			called := func(s *tf.Scope, x *tf.Tensor, _ *tf.Variable) *tf.Tensor { return first(forward.Call(s, x)) }
			ways := map[string]func() (list, error){
				"eager":             func() (list, error) { return slope(f, nil, x, w) },
				"traced":            func() (list, error) { return traced(tf.FunctionOptions{Inputs: anyRows}) },
				"call under a tape": func() (list, error) { return slope(called, nil, x, w) },
				"call in a trace": func() (list, error) {
					return tf.NewFunction(func(s *tf.Scope, in list) (list, error) { return slope(called, s, in[0], w) }, tf.FunctionOptions{}).Call(nil, x)
				},
			}
			if xla && sign > 0 {
				ways["XLA"] = func() (list, error) { return traced(tf.FunctionOptions{XLA: true}) }
			}
			want := differences(t, f, point)
			for way, run := range ways {
				got, err := run()
				if err != nil {
					t.Errorf("%s: %v", way, err)
					continue
				}
				reference.Near(t, way+" x", got[0], want[0], 1e-7)
				reference.Near(t, way+" w", got[1], want[1], 1e-7)
			}
		}
	}
	for name, f := range flows {
		t.Run(name, func(t *testing.T) { check(t, f, true) })
		t.Run(name+" twice", func(t *testing.T) { check(t, penalty(f), false) })
	}
}

// The backward pass must see what the forward pass saw, and change nothing.
func TestBackwardPassRepeatsNoEffect(t *testing.T) {
	wrappers := map[string]func(s *tf.Scope, x *tf.Tensor, body func(*tf.Scope, *tf.Tensor) *tf.Tensor) *tf.Tensor{
		"condition": func(s *tf.Scope, x *tf.Tensor, body func(*tf.Scope, *tf.Tensor) *tf.Tensor) *tf.Tensor {
			return choose(s, x.Sum().Greater(0), func(s *tf.Scope) *tf.Tensor { return body(s, x) }, func(*tf.Scope) *tf.Tensor { return x })
		},
		"loop": func(s *tf.Scope, x *tf.Tensor, body func(*tf.Scope, *tf.Tensor) *tf.Tensor) *tf.Tensor {
			return repeat(s, 1, x, func(s *tf.Scope, _, y *tf.Tensor) *tf.Tensor { return body(s, y) })
		},
		"recomputed": func(s *tf.Scope, x *tf.Tensor, body func(*tf.Scope, *tf.Tensor) *tf.Tensor) *tf.Tensor {
			return first(gradients.Recompute(s, tf.NewFunction(func(s *tf.Scope, in list) (list, error) { return list{body(s, in[0])}, nil }, tf.FunctionOptions{}), x))
		},
	}
	for name, wrap := range wrappers {
		w, random := must(tf.NewVariable(tf.Scalar(2.0), tf.VariableOptions{}))(t), must(tf.NewRandom(1))(t)
		step := func(s *tf.Scope, in list) (list, error) {
			tape := gradients.NewTape(s)
			x := tape.Watch(in[0])
			y := wrap(tape.Scope(), x, func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
				y := x.Mul(w.Read(s)).Mul(random.Uniform(s, []int{4}, tf.Float64))
				if err := w.AssignAdd(s, 1); err != nil {
					return tf.Failed(err)
				}
				return y
			})
			grads, err := tape.Gradient(y, x)
			if err != nil {
				return nil, err
			}
			return list{y, grads[0].Values}, nil
		}
		ones := tf.Ones(tf.Float64, 4)
		for _, got := range []list{must(step(nil, list{ones}))(t), must(tf.NewFunction(step, tf.FunctionOptions{}).Call(nil, ones))(t)} {
			reference.Near(t, name, got[1], got[0], 1e-12)
		}
		if got := must(tf.Value[float64](w.Read(nil)))(t); got != 4 {
			t.Errorf("%s: two steps took the variable from 2 to %v", name, got)
		}
	}
}

func TestCustomGradientSurvivesTracing(t *testing.T) {
	rounded := func(s *tf.Scope, in list) (list, error) {
		return gradients.Custom(s, func(_ *tf.Scope, in list) (list, error) { return list{in[0].Round()}, nil },
			func(b *gradients.Backward) list { return list{b.Grad(0).Mul(b.Input(0)).Add(b.Output(0))} }, in...)
	}
	traced := tf.NewFunction(rounded, tf.FunctionOptions{})
	for name, f := range map[string]func(*tf.Scope, list) (list, error){
		"eager": rounded, "replayed": func(s *tf.Scope, in list) (list, error) { return traced.Call(s, in...) },
	} {
		tape := gradients.NewTape(nil)
		x := tape.Watch(tf.Scalar(1.75))
		grads := must(tape.Gradient(first(f(nil, list{x})).Mul(2), x))(t)
		reference.Near(t, name, grads[0].Values, tf.Scalar(2*1.75+2), 0)
	}
}

func TestJacobian(t *testing.T) {
	jacobian := func(s *tf.Scope, in list) (list, error) {
		tape := gradients.NewTape(s)
		x := tape.Watch(in[0])
		j, err := tape.Jacobian(x.Sin().Mul(x.Sum()), x)
		return list{j}, err
	}
	x := tf.FromSlice([]float64{1, 2})
	want := tf.FromSlice([]float64{3*math.Cos(1) + math.Sin(1), math.Sin(1), math.Sin(2), 3*math.Cos(2) + math.Sin(2)}, 2, 2)
	traced := tf.NewFunction(jacobian, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float64, Shape: tf.Shape{tf.Unknown}}}})
	reference.Near(t, "eager", first(jacobian(nil, list{x})), want, 1e-12)
	reference.Near(t, "traced", first(traced.Call(nil, x)), want, 1e-12)
}

func TestRecomputeHoldsLessMemory(t *testing.T) {
	deep := tf.NewFunction(func(_ *tf.Scope, in list) (list, error) {
		x := in[0]
		for range 20 {
			x = x.Sin()
		}
		return list{x}, nil
	}, tf.FunctionOptions{})
	const size = 1 << 20
	tape := gradients.NewTape(nil)
	defer tape.Close()
	x := tape.Watch(tf.Ones(tf.Float32, size/4))
	before := tf.ReadMemoryStats().Bytes
	y := first(gradients.Recompute(nil, deep, x))
	if held := tf.ReadMemoryStats().Bytes - before; held > 4*size {
		t.Errorf("20 ops on 1 MiB hold %d bytes", held)
	}
	must(tape.Gradient(y, x))(t)
}
