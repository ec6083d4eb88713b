package saving_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

var (
	producedFolder string
	produce        sync.Once
)

func TestMain(m *testing.M) {
	scratch := must(os.MkdirTemp("", "saving-test-"))
	defer func() { _ = os.RemoveAll(scratch) }()
	producedFolder = filepath.Join(scratch, "produced") // a fixed last name lets the reference cache it
	if err := os.Mkdir(producedFolder, 0o777); err != nil {
		panic(err)
	}
	m.Run()
}

// fromPython returns the folder that a function of produce.py wrote.
func fromPython(t *testing.T, name string) string {
	t.Helper()
	produce.Do(func() {
		reference.Call(t, "testdata/produce.py", "everything", map[string]any{"folder": producedFolder}, nil)
	})
	return filepath.Join(producedFolder, name)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var check = expect.NoError

var wantError = expect.Error

func load(t *testing.T, path string, options saving.LoadOptions) *saving.Model {
	t.Helper()
	m, err := saving.LoadWith(t.Context(), path, options)
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

// bothWays runs test on the model's own objects, and on its graph in a session.
func bothWays(t *testing.T, path string, test func(t *testing.T, m *saving.Model)) {
	t.Run("objects", func(t *testing.T) {
		m := load(t, path, saving.LoadOptions{})
		if _, err := m.Session(); err == nil {
			t.Fatal("the model fell back to a session")
		}
		test(t, m)
	})
	t.Run("session", func(t *testing.T) { test(t, load(t, path, saving.LoadOptions{Session: true})) })
}

func predict(t *testing.T, m *saving.Model, key string, inputs tf.Named) tf.Named {
	t.Helper()
	sig, err := m.Signature(key)
	check(t, err)
	outputs, err := sig.Predict(t.Context(), inputs)
	check(t, err)
	return outputs
}

func wantOutputs(t *testing.T, label string, got, want tf.Named) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s: got %v, want %v", label, got, want)
		return
	}
	for key, value := range want {
		reference.Near(t, label+": "+key, got[key], value, 1e-5)
	}
}

func variable(name string, value *tf.Tensor) *tf.Variable {
	return must(tf.NewVariable(value, tf.VariableOptions{Name: name}))
}

func endpoint(body func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor, inputs []tf.Spec, outputs ...string) saving.Endpoint {
	return saving.Endpoint{Outputs: outputs, Function: tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return body(s, in), nil
	}, tf.FunctionOptions{Inputs: inputs})}
}

func moduleOf(e saving.Endpoint, variables ...*tf.Variable) saving.Module {
	return saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: e}, Variables: variables}
}

func export(t *testing.T, module saving.Module) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "folder")
	check(t, saving.Export(t.Context(), dir, module))
	return dir
}

// exportAgain exports a function that only calls the default signature of m.
func exportAgain(t *testing.T, m *saving.Model) string {
	t.Helper()
	sig := must(m.Signature(""))
	var keys []string
	for _, spec := range sig.Outputs() {
		keys = append(keys, spec.Name)
	}
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) (results []*tf.Tensor, err error) {
		inputs := tf.Named{}
		for i, spec := range sig.Inputs() {
			inputs[spec.Name] = in[i]
		}
		outputs, err := sig.Call(s, inputs)
		for _, key := range keys {
			results = append(results, outputs[key])
		}
		return results, err
	}, tf.FunctionOptions{Inputs: sig.Inputs()})
	defer f.Close()
	return export(t, moduleOf(saving.Endpoint{Function: f, Outputs: keys}, m.Variables()...))
}

// consume runs a function of consume.py.
func consume(t *testing.T, function, path string, inputs tf.Named) (outputs tf.Named) {
	t.Helper()
	reference.Call(t, "testdata/consume.py", function, map[string]any{"path": path, "inputs": inputs}, &outputs)
	return outputs
}

func floats(values ...float32) *tf.Tensor { return tf.FromSlice(values) }
func int64s(values ...int64) *tf.Tensor   { return tf.FromSlice(values) }
func texts(values ...string) *tf.Tensor   { return tf.FromSlice(values) }

func rows(name string, dtype tf.DType, dims ...int) tf.Spec {
	return tf.Spec{Name: name, DType: dtype, Shape: append(tf.Shape{tf.Unknown}, dims...)}
}
