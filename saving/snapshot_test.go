package saving_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func TestASnapshotKeepsItsWeightsTablesAndAttachments(t *testing.T) {
	m := load(t, exportCounter(t), saving.LoadOptions{})
	snapshot := must(saving.Snapshot(t.Context(), m.Export, saving.LoadOptions{}))
	defer snapshot.Close()
	check(t, m.Variables()[0].AssignAdd(nil, 1))
	check(t, snapshot.Variables()[0].AssignAdd(nil, 5))
	wantOutputs(t, "the model", predict(t, m, "scale", tf.Named{"x": floats(1)}), tf.Named{"y": floats(3)})
	check(t, m.Close())

	dir := filepath.Join(t.TempDir(), "kept")
	check(t, snapshot.Export(t.Context(), dir))
	for _, m := range []*saving.Model{snapshot, load(t, dir, saving.LoadOptions{})} {
		wantOutputs(t, "lookup", predict(t, m, "lookup", tf.Named{"word": tf.FromSlice([]string{"a"})}), tf.Named{"y": floats(70)})
		check(t, must(m.Signature("scale")).BatchErr())
		if note, _ := m.Attachment("note"); string(note) != "kept" {
			t.Errorf("the attachment is %q", note)
		}
	}
}

func TestASnapshotHasAssetsAndLargeConstants(t *testing.T) {
	path := filepath.Join(t.TempDir(), "number.txt")
	check(t, os.WriteFile(path, []byte("7"), 0o600))
	asset, large := must(saving.NewAsset(path)), tf.Ones(tf.Float32, 1<<20)
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(large).Max().Mul(op.StringToNumber(op.ReadFile(asset.Path(s))))}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{rows("x", tf.Float32)}})
	snapshot := must(saving.Snapshot(t.Context(), func(ctx context.Context, dir string) error {
		defer f.Close()
		return saving.Export(ctx, dir, saving.Module{Signatures: map[string]saving.Endpoint{"f": {Function: f, Outputs: []string{"y"}}}})
	}, saving.LoadOptions{}))
	defer snapshot.Close()
	wantOutputs(t, "f", predict(t, snapshot, "f", tf.Named{"x": floats(2)}), tf.Named{"y": tf.Scalar[float32](14)})
}

func TestACopyThatLacksAnAttachmentDoesNotLoad(t *testing.T) {
	dir := exportCounter(t)
	check(t, os.RemoveAll(filepath.Join(dir, "assets.extra")))
	_, err := saving.Load(t.Context(), dir)
	wantError(t, err, `lacks "note"`)
}
