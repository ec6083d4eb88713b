package pretrained

import (
	"cmp"
	"encoding/json"
	"flag"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

var answersDir = flag.String("answers", "testdata/answers", "compare with what scripts/record-pretrained wrote in this folder")

// agreement is how far a number may be from PyTorch's.
const agreement = 1e-4

// recorded is what the answers of every family have.
type recorded struct {
	// Source is empty for the tiny model of the file's name.
	Source    string
	Gradients map[string]struct {
		Norm   float64
		Places []int64
		Values []float32
	}
}

// eachRecording runs a test for each model that has answers of some kind, or only for some.
func eachRecording[T any](t *testing.T, kind string, test func(t *testing.T, source string, want T), only ...string) {
	files, err := filepath.Glob(filepath.Join(*answersDir, kind, "*.json"))
	expect.NoError(t, err)
	committed := *answersDir == flag.Lookup("answers").DefValue
	if len(files) == 0 && committed {
		t.Fatalf("there are no answers for %s", kind)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		if only != nil && !slices.Contains(only, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			var common recorded
			var want T
			content := fixture.ReadFile(t, file)
			expect.NoError(t, cmp.Or(json.Unmarshal(content, &common), json.Unmarshal(content, &want)))
			if common.Source == "" {
				common.Source = tinymodels.Dir(t, name)
			} else if committed {
				reference.MayDownload(t)
			}
			test(t, common.Source, want)
		})
	}
}

func load(t testing.TB, source string, options LoadOptions) *Model {
	t.Helper()
	options.Progress = io.Discard
	m, err := LoadWith(t.Context(), source, options)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func tiny(t testing.TB, name string) *Model {
	t.Helper()
	return load(t, tinymodels.Dir(t, name), LoadOptions{})
}

// must takes the results of a call, and is then given the test.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		expect.NoError(t, err)
		return value
	}
}

// distance is the largest difference between two lists.
func distance(got, want []float32) (largest float64) {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	for i := range got {
		largest = max(largest, math.Abs(float64(got[i]-want[i])))
	}
	return largest
}

func agree(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if d := distance(got, want); !(d <= agreement) {
		t.Errorf("%s: off by %.3g\n got %.5g\nwant %.5g", what, d, got[:min(len(got), 12)], want[:min(len(want), 12)])
	} else {
		t.Logf("%s: off by %.2g", what, d)
	}
}

// checkGradients differentiates the sum of output[i] * cos(i), times a mask if there is one, as answers.py does.
// Each gradient must agree to within a share of its norm, if that is above 1.
func checkGradients(t *testing.T, m *Model, inputs []*tf.Tensor, mask *tf.Tensor, want recorded) {
	t.Helper()
	tape := gradients.NewTape(tf.NewScope(t.Context()))
	defer tape.Close()
	output := layers.NewCall(tape.Scope(), false).Apply(m.Keras(), inputs...).Cast(tf.Float32)
	terms := output.Mul(tf.Range(0, output.Shape().Size(), 1).Cast(tf.Float32).Cos().Reshape(output.Shape()...))
	if mask != nil {
		terms = terms.Mul(mask)
	}
	variables, bindings := m.Keras().VariablesByPath(), []binding{}
	var sources []*tf.Variable
	for _, b := range m.manifest.Weights {
		if v := variables[b.Path]; v != nil && v.Trainable() {
			bindings, sources = append(bindings, b), append(sources, v)
		}
	}
	all := must(tape.GradientWith(terms.Sum(), gradients.Options{}, gradients.Variables(sources)...))(t)
	left, worst := maps.Clone(want.Gradients), 0.0
	for i, b := range bindings {
		expected, ok := left[b.Name]
		if delete(left, b.Name); !ok {
			t.Errorf("PyTorch has no gradient for %s", b.Name)
			continue
		}
		dense := all[i].Dense()
		stored := m.stored(b, tf.Named{b.Path: dense})
		flat := stored.Reshape(-1)
		rows := flat.Reshape(stored.Shape()[0], -1)
		squares := rows.Square()
		norm := must(tf.Value[float64](squares.Sum(1).Cast(tf.Float64).Sum().Sqrt()))(t)
		picked := must(tf.Values[float32](flat.Gather(expected.Places, 0)))(t)
		for _, large := range []*tf.Tensor{dense, stored, flat, rows, squares} {
			large.Close()
		}
		d := max(distance(picked, expected.Values), math.Abs(norm-expected.Norm)) / max(expected.Norm, 1)
		if worst = max(worst, d); !(d <= agreement) {
			t.Errorf("the gradient of %s has norm %.7g and elements %v, want %.7g and %v", b.Name, norm, picked, expected.Norm, expected.Values)
		}
	}
	if len(left) > 0 {
		t.Errorf("no gradients for %q", slices.Sorted(maps.Keys(left)))
	}
	t.Logf("%d gradients: off by %.2g", len(bindings), worst)
}
