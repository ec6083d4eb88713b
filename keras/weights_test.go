package keras_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

func TestWeightPathsReachEachWeightOnceAndSurviveAFile(t *testing.T) {
	shared := &layers.Dense{Units: 2, NoBias: true}
	inner := regression(t, keras.Input(3, 2), shared)
	model := regression(t, keras.Input(3, 2), inner, shared, &layers.Bidirectional{Layer: &layers.SimpleRNN{Units: 1, NoBias: true}})
	path := t.TempDir() + "/m.keras"
	check(t, model.Save(t.Context(), path))
	loaded, err := keras.Load(t.Context(), path)
	check(t, err)
	defer loaded.Close()
	want := []string{
		"bidirectional/backward_layer/cell/kernel", "bidirectional/backward_layer/cell/recurrent_kernel",
		"bidirectional/forward_layer/cell/kernel", "bidirectional/forward_layer/cell/recurrent_kernel", "sequential/dense/kernel",
	}
	for _, m := range []*keras.Model{model, loaded} {
		if got := slices.Sorted(maps.Keys(m.VariablesByPath())); !slices.Equal(got, want) || len(m.Variables()) != len(want) {
			t.Errorf("got the paths %q for %d weights", got, len(m.Variables()))
		}
	}
}

func TestWrongPathsAndKeysAreNamedAndChangeNothing(t *testing.T) {
	model := regression(t, keras.Input(1), &layers.Dense{Units: 1})
	before, one := flatWeights(t, model), tf.Ones(tf.Float32, 1)
	expect.Error(t, model.SetWeightsByPath(tf.Named{"dense/bias": one, "dense/kernal": one}), `"dense/kernal"`, `"dense/kernel"`)
	expect.Error(t, model.SetWeightsByPath(tf.Named{"dense/bias": one, "dense/kernel": one}), `[1, 1] for weight "dense/kernel"`)
	expect.Error(t, model.SetWeightsByPath(tf.Named{"dense/bias": one, "dense/kernel": nil}), `"dense/kernel"`)
	if !slices.Equal(before, flatWeights(t, model)) {
		t.Error("a weight changed")
	}
	expect.Error(t, errorOf(model.PredictNamed(t.Context(), tf.Named{"x": one})), `the model's inputs are ["input"], got ["x"]`)
	expect.Error(t, errorOf(model.PredictNamed(t.Context(), tf.Named{"input": nil})), `input "input"`)
	expect.Error(t, errorOf(optimizers.Marshal((*optimizers.Adam)(nil))), "the optimizer is nil")
}

func TestAModelIsMarshalledAsASettingOfALayer(t *testing.T) {
	text, err := layers.Marshal(&layers.TimeDistributed{Layer: regression(t, keras.Input(1), &layers.Dense{Units: 1})})
	if check(t, err); !strings.Contains(string(text), `"class_name":"Sequential"`) {
		t.Errorf("got %s", text)
	}
}
