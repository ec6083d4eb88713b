package saving_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func loadAndClose(path string) error {
	m, err := saving.Load(context.Background(), path)
	if err == nil {
		err = m.Close()
	}
	return err
}

func TestAFolderAboveTheModelPointsToIt(t *testing.T) {
	dir := copyModel(t, fromPython(t, "text_model"), "text_model")
	wantError(t, loadAndClose(filepath.Dir(dir)), "there is one in "+dir)
}

func TestCheckpointOfAnotherModelIsRefused(t *testing.T) {
	reader := func(value *tf.Tensor) string {
		v := variable("v", value)
		return export(t, moduleOf(endpoint(func(s *tf.Scope, _ []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{v.Read(s)} }, []tf.Spec{})))
	}
	dir, other := reader(floats(1)), reader(floats(1, 2))
	check(t, os.Rename(filepath.Join(dir, "saved_model.pb"), filepath.Join(other, "saved_model.pb")))
	wantError(t, loadAndClose(other), "variables.index belongs to another model")
}

func TestFlippedBitsNeverGiveWrongValues(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "checkpoint")
	want := tf.Named{"numbers": floats(1, 2, 3), "words": texts("a", "", "long enough to need memory of its own")}
	check(t, saving.WriteCheckpoint(t.Context(), dir, map[string]*tf.Variable{
		"numbers": variable("", want["numbers"]), "words": variable("", want["words"]),
	}))
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range must(filepath.Glob(filepath.Join(dir, "variables.*"))) {
		whole := must(os.ReadFile(file))
		for i := range whole {
			bit := byte(1) << random.IntN(8)
			whole[i] ^= bit
			check(t, os.WriteFile(file, whole, 0o666))
			whole[i] ^= bit
			for name, value := range want {
				var got *tf.Tensor
				c, err := saving.OpenCheckpoint(t.Context(), dir)
				if err == nil {
					got, err = c.Read(t.Context(), name)
				}
				if err == nil {
					reference.Near(t, name, got, value, 0)
				} else {
					wantError(t, err, file)
				}
			}
		}
		check(t, os.WriteFile(file, whole, 0o666))
	}
}
