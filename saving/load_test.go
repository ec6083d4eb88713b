package saving_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

var words = tf.Named{"words": texts("blue", "mauve")}

func textAnswer(blueCount int64) tf.Named {
	return tf.Named{"vector": floats(3.5, 4.5).Reshape(2, 1), "count": int64s(blueCount, 0), "file": tf.Scalar("red\ngreen\nblue\n")}
}

func copyModel(t *testing.T, from, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	check(t, os.CopyFS(dir, os.DirFS(from)))
	return dir
}

func TestEachLoadHasItsOwnTables(t *testing.T) {
	dir := copyModel(t, fromPython(t, "text_model"), "odd [name]*")
	bothWays(t, dir, func(t *testing.T, m *saving.Model) {
		other := load(t, dir, saving.LoadOptions{})
		predict(t, other, "count", tf.Named{"words": texts("blue")})
		wantOutputs(t, "changed", predict(t, other, "", words), textAnswer(8))
		check(t, other.Close())
		wantOutputs(t, "unchanged", predict(t, m, "", words), textAnswer(7))
		if !must(m.Signature("count")).Stateful() || must(m.Signature("")).Stateful() {
			t.Error("only count is stateful")
		}
	})
}

func TestLoadedTablesAndAssetsAreExportedAgain(t *testing.T) {
	source := copyModel(t, fromPython(t, "text_model"), "source")
	m := load(t, source, saving.LoadOptions{})
	predict(t, m, "count", tf.Named{"words": texts("blue")})
	dir := exportAgain(t, m)
	check(t, errors.Join(m.Close(), os.RemoveAll(source)))
	bothWays(t, dir, func(t *testing.T, m *saving.Model) { wantOutputs(t, "Go", predict(t, m, "", words), textAnswer(8)) })
	wantOutputs(t, "Python", consume(t, "in_python", dir, words), textAnswer(8))
}

func TestModelConvertedFromTensorFlow1(t *testing.T) {
	dir := fromPython(t, "converted_model")
	bothWays(t, dir, func(t *testing.T, m *saving.Model) {
		check(t, loadAndClose(dir))
		wantOutputs(t, "lookup", predict(t, m, "", words), tf.Named{"ids": int64s(2, -1)})
	})
}

func TestLoadFS(t *testing.T) {
	for _, name := range []string{"text_model", "graph_model"} {
		onDisk, embedded := os.DirFS(fromPython(t, name)), fstest.MapFS{}
		check(t, fs.WalkDir(onDisk, ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				embedded[path] = &fstest.MapFile{Data: must(fs.ReadFile(onDisk, path))}
			}
			return err
		}))
		t.Run(name, func(t *testing.T) {
			scratch := t.TempDir()
			t.Setenv("TMPDIR", scratch)
			for copies, fsys := range []fs.FS{onDisk, embedded} {
				m := must(saving.LoadFS(t.Context(), fsys, saving.LoadOptions{}))
				runtime.GC()
				if name == "text_model" {
					wantOutputs(t, name, predict(t, m, "", words), textAnswer(7))
				} else {
					wantOutputs(t, name, predict(t, m, "lookup", words), tf.Named{"ids": int64s(2, -1)})
				}
				if got := len(must(os.ReadDir(scratch))); got != copies {
					t.Errorf("%T has %d copies, want %d", fsys, got, copies)
				}
				check(t, m.Close())
			}
			delete(embedded, "variables/variables.index")
			_, err := saving.LoadFS(t.Context(), embedded, saving.LoadOptions{Name: "bucket/1"})
			wantError(t, err, "bucket/1/variables/variables.index: the file does not exist")
			if left := must(os.ReadDir(scratch)); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		})
	}
}

func TestFunctionsOfAModelWithNoSignatures(t *testing.T) {
	m := load(t, fromPython(t, "functions_model"), saving.LoadOptions{})
	_, err := m.Predict(t.Context(), nil)
	wantError(t, err, "no signatures", "inner/pair")
	names := m.Functions()
	if want := []string{"__call__(float32[?], False)", "__call__(float32[?], True)", "inner/pair"}; !slices.Equal(names, want) {
		t.Fatalf("got %q, want %q", names, want)
	}
	call := func(name string, inputs tf.Named) tf.Named {
		return must(must(m.Function(name)).Predict(t.Context(), inputs))
	}
	wantOutputs(t, "inference", call(names[0], tf.Named{"x": floats(2)}), tf.Named{"output_0": floats(6)})
	check(t, m.Variables()[0].Assign(nil, 4))
	wantOutputs(t, "training", call(names[1], tf.Named{"x": floats(2)}), tf.Named{"output_0": floats(9)})
	one := tf.Scalar[float32](1)
	wantOutputs(t, "pair", call(names[2], tf.Named{"a": one.Mul(5), "b": one}), tf.Named{"output_0": one.Mul(4), "output_1": one.Mul(20)})
	_, err = m.Function("__call__")
	wantError(t, err, names...)
}

func TestSparseAndRaggedTensors(t *testing.T) {
	indices, values, shape := int64s(0, 1, 1, 2).Reshape(2, 2), floats(10, 20), int64s(2, 3)
	ragged, splits := floats(1, 2, 3), int64s(0, 1, 3)
	bothWays(t, fromPython(t, "composite_model"), func(t *testing.T, m *saving.Model) {
		wantOutputs(t, "TensorFlow 2", predict(t, m, "", tf.Named{
			"sparse": indices, "sparse_1": values, "sparse_2": shape, "ragged": ragged, "ragged_1": splits, "scale": tf.Scalar[float32](2),
		}), tf.Named{"total": floats(12, 30), "twice/values": floats(2, 4, 6), "twice/row_splits_0": splits})
	})
	wantOutputs(t, "TensorFlow 1", predict(t, load(t, fromPython(t, "graph_model"), saving.LoadOptions{}), "", tf.Named{
		"sparse/indices": indices, "sparse/values": values, "sparse/dense_shape": shape, "ragged/values": ragged, "ragged/row_splits_0": splits,
	}), tf.Named{"total": floats(21, 45)})
}

// counters returns models that count to their input "steps", with and without a session.
func counters(t *testing.T) map[string]*saving.Model {
	dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		return must(tf.While(s, []*tf.Tensor{tf.Scalar[int64](0)},
			func(_ *tf.Scope, v []*tf.Tensor) *tf.Tensor { return v[0].Less(in[0]) },
			func(_ *tf.Scope, v []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{v[0].Add(1)} },
			tf.WhileOptions{}))
	}, []tf.Spec{{Name: "steps", DType: tf.Int64, Shape: tf.Shape{}}}, "last")))
	return map[string]*saving.Model{
		"objects":      load(t, dir, saving.LoadOptions{}),
		"session":      load(t, dir, saving.LoadOptions{Session: true}),
		"TensorFlow 1": load(t, fromPython(t, "graph_model"), saving.LoadOptions{Tags: []string{"gpu", "train"}}),
	}
}

func TestDeadlineEndsACall(t *testing.T) {
	three := tf.Scalar[int64](3)
	for name, m := range counters(t) {
		for range 3 { // Quick calls must not make the long one unstoppable.
			predict(t, m, "", tf.Named{"steps": three})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := m.Predict(ctx, tf.Named{"steps": tf.Scalar[int64](1 << 60)})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, tf.DeadlineExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
		wantOutputs(t, name, predict(t, m, "", tf.Named{"steps": three}), tf.Named{"last": three})
	}
}

func TestCloseWaitsForRunningCalls(t *testing.T) {
	steps := tf.Scalar[int64](200)
	for name, m := range counters(t) {
		var started, finished sync.WaitGroup
		for range 8 {
			started.Add(1)
			finished.Go(func() {
				for begun := sync.OnceFunc(started.Done); ; {
					outputs, err := m.Predict(t.Context(), tf.Named{"steps": steps})
					if begun(); err != nil {
						wantError(t, err, "the model is closed")
						return
					}
					reference.Near(t, name, outputs["last"], steps, 0)
				}
			})
		}
		started.Wait()
		check(t, m.Close())
		finished.Wait()
	}
}

func TestCallsAllocateAFixedHandful(t *testing.T) {
	w := variable("w", reference.Normal(1, tf.Float32, 8, 8))
	dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		x := in[0]
		for range 20 {
			x = x.MatMul(w.Read(s)).Tanh()
		}
		return []*tf.Tensor{x}
	}, []tf.Spec{rows("x", tf.Float32, 8)}, "y")))
	bothWays(t, dir, func(t *testing.T, m *saving.Model) {
		for _, batch := range []int{1, 1000} {
			inputs := tf.Named{"x": tf.Ones(tf.Float32, batch, 8)}
			allocations := testing.AllocsPerRun(10, func() { must(m.Predict(context.Background(), inputs))["y"].Close() })
			if allocations > 20 {
				t.Errorf("a batch of %d takes %v allocations", batch, allocations)
			}
		}
	})
}

// Clients of TensorFlow Serving's best-known model send it shapes that it does not declare.
func TestScalarArithmeticTakesAnyShape(t *testing.T) {
	for _, name := range []string{"half_plus_two_tf1", "half_plus_two_tf2"} {
		m := load(t, filepath.Join(reference.Model(t, name), "model"), saving.LoadOptions{})
		wantOutputs(t, name, predict(t, m, "", tf.Named{"x": floats(1, 2, 5)}), tf.Named{"y": floats(2.5, 3, 4.5)})
	}
}

func TestInputWithADefaultMayBeLeftOut(t *testing.T) {
	m := load(t, filepath.Join(reference.Model(t, "half_plus_two_tf2"), "model"), saving.LoadOptions{})
	wantOutputs(t, "no input", predict(t, m, "", nil), tf.Named{"y": floats(2)})
}

func TestInputsThatNameOneTensorMustAgree(t *testing.T) {
	m := load(t, filepath.Join(reference.Model(t, "mlnet_types"), "model"), saving.LoadOptions{})
	inputs := tf.Named{}
	for _, spec := range m.Signatures()[0].Inputs() {
		inputs[spec.Name] = tf.Zeros(spec.DType, 1, 2)
	}
	predict(t, m, "", inputs)
	inputs["u8"] = inputs["u8"].OnesLike()
	_, err := m.Predict(t.Context(), inputs)
	wantError(t, err, "i8:0", "must be equal")
}
