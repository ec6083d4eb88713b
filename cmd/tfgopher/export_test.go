package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestExportForInferenceOnlyHasNoVariablesAndTheSameAnswers(t *testing.T) {
	model, x := saveClassifier(t, 3), writeArray(t, reference.Normal(1, tf.Float32, 4, 3))
	for flag, variables := range map[string]int{"--inference-only": 0, "--inference-only=false": 2} {
		dir := filepath.Join(t.TempDir(), "exported")
		succeed(t, "", "export", model, dir, flag)
		reference.Near(t, flag, predictArray(t, dir, x), predictArray(t, model, x), 1e-6)
		summaries, err := saving.Inspect(t.Context(), dir)
		must(t, err)
		if got := summaries[0].Variables; len(got) != variables {
			t.Errorf("%s: got the variables %v, want %d", flag, got, variables)
		}
	}
}

func TestAKerasFileIsKnownByAnExtensionInCapitals(t *testing.T) {
	model, x := saveClassifier(t, 3), writeArray(t, reference.Normal(1, tf.Float32, 4, 3))
	want, renamed := predictArray(t, model, x), filepath.Join(t.TempDir(), "MODEL.KERAS")
	must(t, os.Rename(model, renamed))
	reference.Near(t, "prediction", predictArray(t, renamed, x), want, 0)
}
