package saving_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestPythonRestoresOurCheckpoint(t *testing.T) {
	kernel, step := variable("", floats(0, 0)), variable("", tf.Scalar[int64](7))
	variables := map[string]*tf.Variable{"dense/kernel": kernel, "step": step}
	dir := filepath.Join(t.TempDir(), "a", "b")
	check(t, saving.WriteCheckpoint(t.Context(), dir, variables))
	check(t, kernel.Assign(nil, floats(1, 2)))
	check(t, saving.WriteCheckpoint(t.Context(), dir, variables))
	var got tf.Named
	reference.Call(t, "testdata/consume.py", "restored", map[string]any{"folder": dir}, &got)
	wantOutputs(t, "Python", got, tf.Named{"dense/kernel": floats(1, 2), "step": tf.Scalar[int64](7)})

	wantError(t, saving.WriteCheckpoint(t.Context(), filepath.Dir(dir), variables), "would be lost")
	wantError(t, saving.WriteCheckpoint(t.Context(), dir, map[string]*tf.Variable{"a//b": step}), "empty part")
}

func TestTheNewestCheckpointIsFoundByAnyPath(t *testing.T) {
	dir := t.TempDir()
	below := filepath.Join(dir, "below")
	check(t, saving.WriteCheckpoint(t.Context(), below, map[string]*tf.Variable{"a": variable("", floats(1))}))
	for named, folder := range map[string]string{"below/variables": dir, "/elsewhere/variables": below, `C:\\runs\\variables`: below} {
		check(t, os.WriteFile(filepath.Join(folder, "checkpoint"), []byte(`model_checkpoint_path: "`+named+`"`), 0o600))
		_, err := saving.OpenCheckpoint(t.Context(), folder)
		check(t, err)
	}
}

func TestRestoreChangesAllOrNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "checkpoint")
	a, b := variable("", floats(1)), variable("", floats(2, 3))
	check(t, saving.WriteCheckpoint(t.Context(), dir, map[string]*tf.Variable{"a": a, "b": b}))
	check(t, a.Assign(nil, floats(9)))
	c := must(saving.OpenCheckpoint(t.Context(), dir))
	wantError(t, c.Restore(t.Context(), map[string]*tf.Variable{"a": a, "b": a}), `"b" as float32 [2]`)
	err := c.Restore(t.Context(), map[string]*tf.Variable{"a": a, "c": b})
	if wantError(t, err, `no variable "c"; it has "a", "b"`); !errors.Is(err, tf.NotFound) {
		t.Errorf("%v is not NotFound", err)
	}
	reference.Near(t, "after a failure", a.Read(nil), floats(9), 0)
	check(t, c.Restore(t.Context(), map[string]*tf.Variable{"a": a}))
	reference.Near(t, "restored", a.Read(nil), floats(1), 0)
}

func TestPythonsCheckpointsAreReadByName(t *testing.T) {
	managed := fromPython(t, "checkpoints")
	for _, c := range []struct {
		path, name string
		want       *tf.Tensor
	}{
		{managed, "model/kernel", floats(3, 4).Reshape(1, 2)},
		{managed, "model/label/.ATTRIBUTES/VARIABLE_VALUE", texts("a", "")},
		{filepath.Join(managed, "ckpt-1"), "model/kernel", floats(1, 2).Reshape(1, 2)},
		{filepath.Join(managed, "ckpt-1.index"), "save_counter", tf.Scalar[int64](1)},
		{fromPython(t, "graph_model"), "weights", floats(2, 2, 2).Reshape(3, 1)},
	} {
		got, err := must(saving.OpenCheckpoint(t.Context(), c.path)).Read(t.Context(), c.name)
		check(t, err)
		reference.Near(t, c.name, got, c.want, 0)
	}
	specs := must(saving.OpenCheckpoint(t.Context(), fromPython(t, "graph_model"))).Specs()
	if want := []tf.Spec{{Name: "weights", DType: tf.Float32, Shape: tf.Shape{3, 1}}}; !reflect.DeepEqual(specs, want) {
		t.Errorf("got %v, want the partitioned variable once", specs)
	}
	_, err := must(saving.OpenCheckpoint(t.Context(), managed)).Read(t.Context(), "Variable")
	wantError(t, err, "several variables", "model/kernel")
}
