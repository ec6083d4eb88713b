package saving_test

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n"

// damage harms the file in each way in turn, and checks the message of open.
func damage(t *testing.T, file string, open func() error) {
	t.Helper()
	whole := must(os.ReadFile(file))
	defer func() { check(t, os.WriteFile(file, whole, 0o666)) }()
	harms := map[string][]byte{"does not exist": nil, "git lfs pull": []byte(lfsPointer)}
	if !strings.Contains(file, "assets") { // An asset may hold anything.
		harms["is empty"], harms["cut short"] = []byte{}, whole[:len(whole)/2]
		harms["a zip archive"] = append([]byte("PK\x03\x04"), make([]byte, len(whole))...)
	}
	for cause, content := range harms {
		if content == nil {
			check(t, os.Remove(file))
		} else {
			check(t, os.WriteFile(file, content, 0o666))
		}
		err := open()
		wantError(t, err, file+":", cause)
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the message has several lines: %v", err)
		}
		check(t, os.WriteFile(file, whole, 0o666))
	}
}

func loadAndClose(path string) error {
	m, err := saving.Load(context.Background(), path)
	if err == nil {
		err = m.Close()
	}
	return err
}

func TestDamagedModelNamesTheFileAndTheCause(t *testing.T) {
	for _, name := range []string{"text_model", "graph_model"} {
		dir := copyModel(t, fromPython(t, name), name)
		check(t, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && entry.Name() != "fingerprint.pb" {
				damage(t, file, func() error { return loadAndClose(dir) })
			}
			return err
		}))
		wantError(t, loadAndClose(filepath.Dir(dir)), "there is one in "+dir)
	}
	frozen := filepath.Join(copyModel(t, reference.Model(t, "frozen_lstm"), "frozen"), "frozen.pb")
	check(t, os.Chmod(frozen, 0o666))
	damage(t, frozen, func() error { return loadAndClose(frozen) })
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
