package agreement

import "github.com/tfgopher/tfgopher/tf"

// stateUsages add to the sweep what tf has besides maths: values in and out,
// random numbers, variables and control flow.
func stateUsages() []usage {
	type T = tf.Tensor
	var sample sampler
	x, shape, one := sample.normal(3, 2), tf.ShapeOf(2, 3), tf.Scalar[int32](1)
	random, _ := tf.NewRandom(1)
	variable, _ := tf.NewVariable(x, tf.VariableOptions{})
	var scope *tf.Scope
	orFailure := func(results []*T, err error) []*T {
		if err != nil {
			return []*T{tf.Failed(err)}
		}
		return results
	}
	giving := func(t *T) func(*tf.Scope) []*T { return func(*tf.Scope) []*T { return []*T{t.Neg()} } }
	return []usage{
		use("", tf.FromSlice[float32], []float32{1, 2}, 2, 1),
		use("", tf.FromSlice[string], []string{"a", ""}, 1, 2),
		use("", tf.FromBytes, tf.Float32, make([]byte, 8), 2),
		use("", tf.Constant, 3, tf.Float32),
		use("", tf.Values[float32], x),
		use("", tf.Value[string], tf.Scalar("a")),
		use("", (*T).Bytes, x),
		use("", (*T).String, x),
		use("", (*T).EnsureShape, x, tf.Shape{3, 2}),
		use("", (*T).ToDevice, x, "/device:CPU:0"),

		use("", (*tf.Random).Uniform, random, scope, shape, tf.Float32),
		use("", (*tf.Random).Normal, random, scope, []int{2}, tf.Float32),
		use("", (*tf.Random).TruncatedNormal, random, scope, shape, tf.Float32),
		use("", (*tf.Random).Integers, random, scope, shape, 0, one, tf.Int32),
		use("", (*tf.Random).Permutation, random, scope, 4),

		use("", tf.NewVariable, x, tf.VariableOptions{}),
		use("", (*tf.Variable).Read, variable, scope),
		use("", (*tf.Variable).Gather, variable, scope, tf.ShapeOf(2, 0)),
		use("", (*tf.Variable).Assign, variable, scope, x),
		use("", (*tf.Variable).AssignAdd, variable, scope, x),
		use("", (*tf.Variable).AssignSub, variable, scope, x),

		use("", func(s *tf.Scope, condition, a, b *T) []*T {
			return orFailure(tf.Cond(s, condition, giving(a), giving(b)))
		}, scope, tf.Scalar(true), x, x),
		use("", func(s *tf.Scope, index, a, b *T) []*T {
			return orFailure(tf.Switch(s, index, giving(a), giving(b)))
		}, scope, one, x, x),
		use("", func(s *tf.Scope, start, step *T) []*T {
			return orFailure(tf.While(s, []*T{start},
				func(_ *tf.Scope, vars []*T) *T { return vars[0].Less(2) },
				func(_ *tf.Scope, vars []*T) []*T { return []*T{vars[0].Add(step)} },
				tf.WhileOptions{MaxIterations: 3}))
		}, scope, tf.Scalar[float32](0), tf.Scalar[float32](1)),
		use("", func(s *tf.Scope, start, xs *T) []*T {
			_, ys, err := tf.Scan(s, []*T{start}, []*T{xs}, func(_ *tf.Scope, state, x []*T) (next, y []*T) {
				return []*T{state[0].Add(x[0])}, state
			}, tf.ScanOptions{})
			return orFailure(ys, err)
		}, scope, sample.normal(2), x),
		use("", func(s *tf.Scope, a, b *T) []*T {
			return orFailure(tf.Map(s, []*T{a, b}, func(_ *tf.Scope, x []*T) []*T { return []*T{x[0].Mul(x[1])} }))
		}, scope, x, x),
	}
}
