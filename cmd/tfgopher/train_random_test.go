package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestRandomModelsTrainAsInPython(t *testing.T) {
	const script = "testdata/random_models.py"
	seeds := 5
	if reference.Full() {
		seeds = 200
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dir := t.TempDir()
			var drawn struct {
				X, Y           []string
				About          string
				InOneGo, InTwo []*tf.Tensor
			}
			reference.Call(t, script, "draw", map[string]any{"seed": seed, "folder": dir}, &drawn)
			t.Log(drawn.About)
			trainFor := func(epochs string) string {
				out := filepath.Join(dir, epochs+".keras")
				args := []string{filepath.Join(dir, "0.keras"), "--epochs", epochs, "--batch-size", "8", "--shuffle=false", "--out", out}
				for flag, paths := range map[string][]string{"--x": drawn.X, "--y": drawn.Y} {
					for _, path := range paths {
						args = append(args, flag, path)
					}
				}
				train(t, args...)
				return out
			}

			model, err := keras.Load(t.Context(), trainFor("2"))
			must(t, err)
			defer model.Close()
			got, err := model.PredictDataset(t.Context(), data.FromNPY(drawn.X...), keras.PredictOptions{BatchSize: 32})
			must(t, err)
			var resumed []*tf.Tensor
			reference.Call(t, script, "resume", map[string]any{"path": trainFor("1"), "x": drawn.X, "y": drawn.Y}, &resumed)
			for i := range drawn.InOneGo {
				reference.Near(t, "two epochs in Go", got[i], drawn.InOneGo[i], 1e-4)
				reference.Near(t, "one in Go and one in Python", resumed[i], drawn.InTwo[i], 1e-4)
			}
		})
	}
}
