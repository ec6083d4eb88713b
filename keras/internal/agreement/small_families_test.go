package agreement

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// checkClasses checks that each of Keras's classes exists, but for those named,
// and that a zero value has Keras's defaults.
func checkClasses[T any](t *testing.T, family, base string, lacking ...string) {
	var classes map[string]string
	reference.Call(t, "testdata/families.py", "classes", args{"family": family, "base": base}, &classes)
	if len(classes) < 4 {
		t.Fatalf("Keras listed only %v", classes)
	}
	settings := func(value T) config.Dict {
		return decode[config.Dict](t, encode(t, value))["config"].(config.Dict)
	}
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		ours, err := config.DecodeValue[T](config.Dict{"class_name": name})
		if (err != nil) != slices.Contains(lacking, name) {
			t.Errorf("%s: %v", name, err)
		}
		if err != nil || classes[name] == "" {
			continue
		}
		got := settings(ours)
		for key, want := range settings(decode[T](t, classes[name])) {
			x, notNumber := config.DecodeValue[float32](want)
			y, _ := config.DecodeValue[float32](got[key])
			if key != "name" && config.Show(got[key]) != config.Show(want) && (notNumber != nil || x != y) {
				t.Errorf("%s: the default of %s is %v, want %v", name, key, got[key], want)
			}
		}
		if m, ok := any(ours).(metrics.Metric); ok {
			want := metrics.Name(decode[metrics.Metric](t, classes[name]))
			if got := metrics.Name(m); got != numbering.ReplaceAllString(want, "") {
				t.Errorf("%s is named %q, want %q", name, got, want)
			}
		}
	}
}

// numbering is what Keras adds to make a name unique.
var numbering = regexp.MustCompile(`_\d+$`)

func TestEveryClassExistsWithKerasDefaults(t *testing.T) {
	checkClasses[initializers.Initializer](t, "initializers", "Initializer")
	checkClasses[regularizers.Regularizer](t, "regularizers", "Regularizer")
	checkClasses[constraints.Constraint](t, "constraints", "Constraint")
	checkClasses[losses.Loss](t, "losses", "Loss")
	checkClasses[metrics.Metric](t, "metrics", "Metric")
	checkClasses[optimizers.Optimizer](t, "optimizers", "Optimizer", "MultiOptimizer")
	checkClasses[optimizers.Schedule](t, "schedules", "LearningRateSchedule")
}

func TestActivations(t *testing.T) {
	var names []string
	reference.Call(t, "testdata/families.py", "activation_names", nil, &names)
	x := normal(1, 3, 2, 6).Mul(3)
	for _, name := range names {
		a := decode[activations.Activation](t, `"`+name+`"`)
		if name == "threshold" {
			a = activations.Threshold{Threshold: 0.3, Default: -1}
		}
		want := ask(t, "activation", args{"name": name, "x": x})
		got, err := withGradient(tf.NewScope(t.Context()), x, a.Apply)
		check(t, err)
		reference.Near(t, name, got[0], want.Value, tolerance)
		if name != "exponential" { // the sine of a large number magnifies its rounding
			reference.Near(t, name+" gradient", got[1], want.Gradient, tolerance)
		}
	}
}

// agree compares a value with Keras's, before and after its config has been through Python.
func agree[T any](family string, x any, compute func(T) *tf.Tensor) func(*testing.T, T) {
	return func(t *testing.T, ours T) {
		want := ask(t, "call", args{"family": family, "config": encode(t, ours), "x": x})
		reference.Near(t, "ours", compute(ours), want.Value, tolerance)
		reference.Near(t, "read back", compute(decode[T](t, want.Config)), want.Value, tolerance)
	}
}

func TestInitializers(t *testing.T) {
	seed := new(int64(7))
	at := func(shape ...int) func(*testing.T, initializers.Initializer) {
		return agree("initializers", shape, func(i initializers.Initializer) *tf.Tensor { return i.Initialize(1, shape, tf.Float32) })
	}
	all := []initializers.Initializer{
		initializers.Zeros{}, initializers.Ones{}, initializers.Constant{Value: -2.5},
		initializers.Values{Tensor: normal(1, 2, 5)},
		initializers.RandomNormal{Mean: 1, Seed: seed}, initializers.TruncatedNormal{Stddev: 2, Seed: new(int64(-3))},
		initializers.RandomUniform{Min: new(0.0), Seed: seed}, initializers.Orthogonal{Gain: 2, Seed: seed},
		initializers.VarianceScaling{Scale: 3, Mode: initializers.FanOut, Distribution: initializers.Untruncated, Seed: seed},
		initializers.GlorotUniform{Seed: seed}, initializers.GlorotNormal{Seed: seed, InputAxes: []int{0}, OutputAxes: []int{-1}},
		initializers.HeUniform{Seed: seed}, initializers.HeNormal{Seed: seed},
		initializers.LecunUniform{Seed: seed}, initializers.LecunNormal{Seed: seed},
	}
	each(t, all, at(3, 2, 5))
	each(t, append(all, initializers.Identity{Gain: 3}), at(2, 5))
	each(t, []initializers.Initializer{
		initializers.STFT{},
		initializers.STFT{Side: initializers.Imaginary, Window: initializers.Blackman, Scaling: initializers.Spectrum, Periodic: true},
		initializers.STFT{Window: initializers.Hamming},
	}, func(t *testing.T, i initializers.Initializer) {
		shape := []int{8, 1, 5}
		want := ask(t, "stft", args{"config": encode(t, i), "shape": shape})
		reference.Near(t, "kernel", i.Initialize(0, shape, tf.Float32), want.Value, tolerance)
	})
}

func TestRegularizersAndConstraints(t *testing.T) {
	w := normal(1, 4, 3)
	each(t, []regularizers.Regularizer{
		regularizers.L1{}, regularizers.L2{Factor: 0.5}, regularizers.L1L2{}, regularizers.L1L2{L1: 0.1, L2: 0.2},
		regularizers.Orthogonal{}, regularizers.Orthogonal{Factor: 2, Mode: regularizers.Columns},
	}, agree("regularizers", w, func(r regularizers.Regularizer) *tf.Tensor { return r.Penalty(w) }))
	each(t, []constraints.Constraint{
		constraints.NonNeg{}, constraints.MaxNorm{Max: 1.5}, constraints.MaxNorm{Axes: []int{}},
		constraints.UnitNorm{Axes: []int{0, 1}}, constraints.MinMaxNorm{Min: 1.5, Max: 1.6, Rate: 0.5, Axes: []int{1}},
	}, agree("constraints", w, func(c constraints.Constraint) *tf.Tensor { return c.Constrain(w) }))

	off := decode[regularizers.Regularizer](t, `{"class_name": "L2", "config": {"l2": 0.0}}`)
	reference.Near(t, "a factor of zero", off.Penalty(w), tf.Scalar(float32(0)), 0)
}
