package optimizers_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

var check = expect.NoError

func pair(t *testing.T, dtype tf.DType) *tf.Variable {
	w, err := tf.NewVariable(tf.Ones(dtype, 2), tf.VariableOptions{Name: "w"})
	check(t, err)
	return w
}

func dense(values ...float32) gradients.Gradient {
	return gradients.Gradient{Values: tf.FromSlice(values)}
}

func wantValues(t *testing.T, w *tf.Variable, want ...float32) {
	t.Helper()
	reference.Near(t, "w", w.Read(nil).Cast(tf.Float32), tf.FromSlice(want), 1e-6)
}

func TestANewRateNeedsNoNewTraceAndIsSaved(t *testing.T) {
	w, optimizer, traces := pair(t, tf.Float32), &optimizers.SGD{LearningRate: 1}, 0
	step := tf.NewFunction(func(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
		traces++
		return nil, optimizers.Apply(s, optimizer, []gradients.Gradient{dense(1, 2)}, []*tf.Variable{w})
	}, tf.FunctionOptions{})
	for _, next := range []float64{0.5, 0} {
		_, err := step.Call(nil)
		check(t, err)
		check(t, optimizers.SetLearningRate(optimizer, next))
	}
	wantValues(t, w, -0.5, -2)
	saved, err := config.EncodeValue[optimizers.Optimizer](optimizer)
	check(t, err)
	loaded, err := config.DecodeValue[optimizers.Optimizer](saved)
	check(t, err)
	if rate := loaded.(*optimizers.SGD).LearningRate; traces != 1 || rate != 0.0 {
		t.Errorf("%d traces and a saved rate of %v, want 1 and 0", traces, rate)
	}
}

func TestConstraintsDecayAndAbsentGradients(t *testing.T) {
	held, spared, idle := pair(t, tf.Float32), pair(t, tf.Float64), pair(t, tf.Float32)
	notes.SetConstraint(held, constraints.NonNeg{})
	optimizer := &optimizers.SGD{LearningRate: 1, Common: optimizers.Common{
		WeightDecay: 0.5, NoDecay: func(v *tf.Variable) bool { return v == spared },
	}}
	check(t, optimizers.Apply(nil, optimizer, []gradients.Gradient{dense(0, 3), dense(0, 3), {}}, []*tf.Variable{held, spared, idle}))
	wantValues(t, held, 0.5, 0)
	wantValues(t, spared, 1, -2)
	wantValues(t, idle, 1, 1)
}

func TestRestoringTheVariablesUndoesANaN(t *testing.T) {
	w, optimizer := pair(t, tf.Float32), &optimizers.RMSprop{}
	weights := []*tf.Variable{w}
	check(t, optimizers.Apply(nil, optimizer, []gradients.Gradient{dense(float32(math.NaN()), 0)}, weights))
	check(t, w.Assign(nil, []float32{1, 1}))
	check(t, optimizers.Variables(optimizer)[2].Assign(nil, []float32{0, 0}))
	check(t, optimizers.Build(optimizer, weights))
	check(t, optimizers.Apply(nil, optimizer, []gradients.Gradient{dense(0, 0)}, weights))
	wantValues(t, w, 1, 1)
}

func TestMistakesAreNamedAndChangeNothing(t *testing.T) {
	w := pair(t, tf.Float32)
	apply := func(optimizer optimizers.Optimizer, grads ...gradients.Gradient) error {
		return optimizers.Apply(nil, optimizer, grads, []*tf.Variable{w})
	}
	taken := &optimizers.Adam{LearningRate: optimizers.CosineDecay{Initial: 1, Steps: 5}}
	check(t, optimizers.Build(taken, []*tf.Variable{pair(t, tf.Float32)}))
	for want, err := range map[string]error{
		"is nil":                    apply((*optimizers.Adam)(nil), dense(1, 1)),
		"0 gradients for 1":         apply(&optimizers.Adam{}),
		"has a gradient":            apply(&optimizers.Adam{}, gradients.Gradient{}),
		"has the shape":             apply(&optimizers.Adam{}, dense(1, 2, 3)),
		"Adam.Beta2":                apply(&optimizers.Adam{Beta2: 2}, dense(1, 1)),
		"a learning rate must be":   apply(&optimizers.Adam{LearningRate: "fast"}, dense(1, 1)),
		"CosineDecay.Steps":         apply(&optimizers.Adam{LearningRate: optimizers.CosineDecay{}}, dense(1, 1)),
		"only one of":               apply(&optimizers.SGD{Common: optimizers.Common{ClipNorm: 1, ClipValue: 1}}, dense(1, 1)),
		"on the inner optimizer":    apply(&optimizers.LossScaleOptimizer{Inner: &optimizers.SGD{}, Common: optimizers.Common{EMA: true}}, dense(1, 1)),
		"built for other variables": apply(taken, dense(1, 1)),
		"cannot be set":             optimizers.SetLearningRate(taken, 1),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantValues(t, w, 1, 1)
}

// These have a fused op, which bfloat16 must do without.
func TestBFloat16WeightsMoveAsFloat32OnesDo(t *testing.T) {
	const rate = 0.25
	all := func() []optimizers.Optimizer {
		return []optimizers.Optimizer{
			&optimizers.SGD{LearningRate: rate}, &optimizers.SGD{LearningRate: rate, Momentum: 0.5},
			&optimizers.SGD{LearningRate: rate, Momentum: 0.5, Nesterov: true},
			&optimizers.Adam{LearningRate: rate}, &optimizers.Adam{LearningRate: rate, AMSGrad: true}, &optimizers.Adamax{LearningRate: rate},
			&optimizers.RMSprop{LearningRate: rate}, &optimizers.RMSprop{LearningRate: rate, Momentum: 0.5, Centered: true},
			&optimizers.Adadelta{LearningRate: 1, Epsilon: 0.1}, &optimizers.Ftrl{LearningRate: rate},
		}
	}
	train := func(optimizer optimizers.Optimizer, dtype tf.DType) *tf.Tensor {
		w := pair(t, dtype)
		for _, g := range []gradients.Gradient{dense(1, -2), dense(0.5, -1)} {
			check(t, optimizers.Apply(nil, optimizer, []gradients.Gradient{g}, []*tf.Variable{w}))
		}
		return w.Read(nil).Cast(tf.Float32)
	}
	narrow := all()
	for i, optimizer := range all() {
		const roundings = 4.0 / 128
		reference.Near(t, fmt.Sprintf("%d, %T", i, optimizer), train(narrow[i], tf.BFloat16), train(optimizer, tf.Float32), roundings)
	}
}
