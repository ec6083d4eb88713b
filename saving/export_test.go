package saving_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestEveryConsumerTakesAnExport(t *testing.T) {
	// Equal names, a name that Python uses, and one that TensorFlow does not allow.
	w, b := variable("signatures", reference.Normal(1, tf.Float32, 3, 2)), variable("signatures", floats(1, 2))
	scale := must(tf.NewVariable(tf.Scalar[float32](2), tf.VariableOptions{Name: "_échelle: 1", Frozen: true}))
	forward := func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		y := in[0].MatMul(w.Read(s.WithDevice("CPU:0"))).Add(b.Read(s))
		return []*tf.Tensor{y, y.Tanh().Mul(scale.Read(s)).Sum(1)}
	}
	dir := export(t, moduleOf(endpoint(forward, []tf.Spec{rows("x", tf.Float32, 3)}, "y", "score"), b, w))

	for _, batch := range []int{1, 5} {
		x := reference.Normal(2, tf.Float32, batch, 3)
		results := forward(nil, []*tf.Tensor{x})
		inputs, want := tf.Named{"x": x}, tf.Named{"y": results[0], "score": results[1]}
		bothWays(t, dir, func(t *testing.T, m *saving.Model) { wantOutputs(t, "Go", predict(t, m, "serve", inputs), want) })
		for _, consumer := range []string{"in_python", "saved_again", "in_keras", "in_command", "in_lite"} {
			wantOutputs(t, consumer, consume(t, consumer, dir, inputs), want)
		}
		var stepped []*tf.Tensor
		reference.Call(t, "testdata/consume.py", "after_step", map[string]any{"path": dir, "inputs": inputs, "output": "y", "rate": 0.5}, &stepped)
		if len(stepped) != 2 {
			t.Fatalf("Python sees %d trainable variables, want 2", len(stepped))
		}
		reference.Near(t, "b", stepped[0], b.Read(nil).Sub(want["y"].Sum(0)), 1e-5)
		reference.Near(t, "w", stepped[1], w.Read(nil).Sub(x.Transpose(1, 0).MatMul(want["y"])), 1e-5)
	}

	if stored := must(saving.OpenCheckpoint(t.Context(), dir)).Specs(); len(stored) != 3 {
		t.Errorf("the checkpoint holds %v, want each variable once", stored)
	}
	if file := must(os.ReadFile(filepath.Join(dir, "saved_model.pb"))); bytes.Contains(file, []byte("CPU:0")) {
		t.Error("the model names a device")
	}
}

func TestInputsKeepTheirNames(t *testing.T) {
	for _, names := range [][]string{{"z", "a"}, {"user id", "Größe/cm"}, {"a.b", "1st"}, {"from", "class"}} {
		inputs := []tf.Spec{rows(names[0], tf.Float32), {Name: names[1], DType: tf.Int64, Shape: tf.Shape{}}}
		dir := export(t, moduleOf(endpoint(func(_ *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
			return []*tf.Tensor{in[0].Neg(), in[1]}
		}, inputs, names...)))
		given := tf.Named{names[0]: floats(1, 2), names[1]: tf.Scalar[int64](3)}
		want := tf.Named{names[0]: floats(-1, -2), names[1]: tf.Scalar[int64](3)}
		bothWays(t, dir, func(t *testing.T, m *saving.Model) { wantOutputs(t, "Go", predict(t, m, "", given), want) })
		wantOutputs(t, "Python", consume(t, "in_python", dir, given), want)
	}
}

func TestTablesAndAssetsAreExported(t *testing.T) {
	table := must(saving.NewTable(texts("red", "green"), int64s(1, 2)))
	var assets []*saving.Asset
	for _, text := range []string{"first", "second"} {
		path := filepath.Join(t.TempDir(), "note.txt")
		check(t, os.WriteFile(path, []byte(text), 0o666))
		assets = append(assets, must(saving.NewAsset(path)))
	}
	dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{table.Lookup(s, in[0], -1), tf.Stack(0, op.ReadFile(assets[0].Path(s)), op.ReadFile(assets[1].Path(s)))}
	}, []tf.Spec{rows("words", tf.String)}, "ids", "notes")))
	lookupOnly := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{table.Lookup(s, in[0], -1)}
	}, []tf.Spec{rows("words", tf.String)}, "ids")))
	check(t, table.Close())
	check(t, table.Close())
	wantError(t, table.Lookup(nil, texts("red"), 0).Err(), "closed")
	for _, asset := range assets {
		check(t, os.Remove(must(tf.Value[string](asset.Path(nil)))))
	}

	inputs, want := tf.Named{"words": texts("green", "blue")}, tf.Named{"ids": int64s(2, -1), "notes": texts("first", "second")}
	bothWays(t, dir, func(t *testing.T, m *saving.Model) { wantOutputs(t, "Go", predict(t, m, "", inputs), want) })
	for _, consumer := range []string{"in_python", "saved_again", "in_command"} {
		wantOutputs(t, consumer, consume(t, consumer, dir, inputs), want)
	}
	if shape := must(saving.Inspect(t.Context(), lookupOnly))[0].Signatures[0].Outputs[0].Shape; shape.Rank() != 1 {
		t.Errorf("a lookup of a vector has the shape %v", shape)
	}
	wantOutputs(t, "in_lite", consume(t, "in_lite", lookupOnly, inputs), tf.Named{"ids": want["ids"]})
	_, err := saving.NewTable(texts("a", "b"), int64s(1))
	wantError(t, err, "one length")
	_, err = saving.NewTable(texts("a", "a"), int64s(1, 2))
	wantError(t, err, "same key")
}

func TestControlFlowAndEffectsAreExported(t *testing.T) {
	w, calls := variable("w", floats(2, 3)), must(tf.NewVariable(tf.Scalar[int64](0), tf.VariableOptions{Name: "calls", Frozen: true}))
	dir := export(t, moduleOf(endpoint(func(s *tf.Scope, in []*tf.Tensor) []*tf.Tensor {
		check(t, calls.AssignAdd(s, 1))
		final := must(tf.While(s, []*tf.Tensor{in[0]},
			func(_ *tf.Scope, v []*tf.Tensor) *tf.Tensor { return v[0].Sum().Less(10) },
			func(s *tf.Scope, v []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{v[0].Mul(w.Read(s))} },
			tf.WhileOptions{}))
		return []*tf.Tensor{final[0], calls.Read(s)}
	}, []tf.Spec{rows("x", tf.Float32, 2)}, "y", "calls")))

	inputs := tf.Named{"x": floats(1, 1).Reshape(1, 2)}
	want := tf.Named{"y": floats(4, 9).Reshape(1, 2), "calls": tf.Scalar[int64](1)}
	bothWays(t, dir, func(t *testing.T, m *saving.Model) {
		wantOutputs(t, "Go", predict(t, m, "", inputs), want)
		if !m.Signatures()[0].Stateful() {
			t.Error("the signature is not stateful")
		}
	})
	wantOutputs(t, "Python", consume(t, "in_python", dir, inputs), want)
	var stepped []*tf.Tensor
	reference.Call(t, "testdata/consume.py", "after_step", map[string]any{"path": dir, "inputs": inputs, "output": "y", "rate": 1}, &stepped)
	reference.Near(t, "w - 4w³", stepped[0], floats(2-32, 3-108), 1e-5)
}

func TestExportHasTheWeightsOfOneStep(t *testing.T) {
	a, b := variable("a", floats(0, 0)), variable("b", floats(0, 0))
	var step sync.Mutex
	module := moduleOf(endpoint(func(s *tf.Scope, _ []*tf.Tensor) []*tf.Tensor {
		return []*tf.Tensor{a.Read(s), b.Read(s)}
	}, []tf.Spec{}, "a", "b"))
	module.Lock = &step
	dir := export(t, module)

	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	wg.Go(func() {
		for ctx.Err() == nil {
			step.Lock()
			err := errors.Join(a.AssignAdd(nil, floats(1, 1)), b.AssignAdd(nil, floats(1, 1)))
			step.Unlock()
			if err != nil {
				t.Error(err)
			}
		}
	})
	wg.Go(func() {
		defer stop()
		for range 8 {
			if err := saving.Export(t.Context(), dir, module); err != nil {
				t.Error(err)
			}
		}
	})
	for ctx.Err() == nil { // Each load races with the swap of the folder.
		outputs := predict(t, load(t, dir, saving.LoadOptions{}), "", nil)
		reference.Near(t, "b", outputs["b"], outputs["a"], 0)
	}
}

func TestExportLosesNothing(t *testing.T) {
	identity := func(_ *tf.Scope, in []*tf.Tensor) []*tf.Tensor { return in }
	x := rows("x", tf.Float32)
	good := moduleOf(endpoint(identity, []tf.Spec{x}))
	dir := export(t, good)
	closed := variable("gone", floats(1))
	_ = closed.Close()
	for want, module := range map[string]saving.Module{
		"at least one signature":       {},
		"no function":                  moduleOf(saving.Endpoint{}),
		"FunctionOptions.Inputs":       moduleOf(endpoint(identity, nil)),
		"1 results and 2 names":        moduleOf(endpoint(identity, []tf.Spec{x}, "a", "b")),
		`one input is called "x"`:      moduleOf(endpoint(identity, []tf.Spec{x, x})),
		`would call them "a_b", "a_b"`: moduleOf(endpoint(identity, []tf.Spec{rows("a b", tf.Float32), rows("a-b", tf.Float32)})),
		"variable 0 of the module":     moduleOf(endpoint(identity, []tf.Spec{x}), nil),
		`"gone"`:                       moduleOf(endpoint(identity, []tf.Spec{x}), closed),
		"saving.Table": moduleOf(endpoint(func(s *tf.Scope, _ []*tf.Tensor) []*tf.Tensor {
			return []*tf.Tensor{op.LookupTableSizeV2(s, op.HashTableV2(s, tf.Int64, tf.Int64, op.HashTableV2SharedName("t")))}
		}, []tf.Spec{})),
	} {
		wantError(t, saving.Export(t.Context(), dir, module), want)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, saving.Export(cancelled, dir, good), "canceled")
	wantOutputs(t, "old model", predict(t, load(t, dir, saving.LoadOptions{}), "", tf.Named{"x": floats(1)}), tf.Named{"output_0": floats(1)})

	lookalike := t.TempDir()
	check(t, os.Mkdir(filepath.Join(lookalike, "assets"), 0o777))
	for _, file := range []string{filepath.Join(dir, "notes.txt"), filepath.Join(t.TempDir(), "notes.txt"), filepath.Join(lookalike, "assets", "notes.txt")} {
		check(t, os.WriteFile(file, []byte("mine"), 0o666))
		wantError(t, saving.Export(t.Context(), strings.TrimSuffix(filepath.Dir(file), "assets"), good), "would be lost")
		wantError(t, saving.Export(t.Context(), file, good), file)
		if text, _ := os.ReadFile(file); string(text) != "mine" {
			t.Errorf("%s was lost", file)
		}
	}
}
