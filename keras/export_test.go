package keras_test

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func exported(t *testing.T, model *keras.Model) *saving.Signature {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	check(t, model.Export(t.Context(), dir))
	saved, err := saving.Load(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, saved.Close()) })
	signature, err := saved.Signature("")
	check(t, err)
	return signature
}

func TestExportKeys(t *testing.T) {
	text, price := keras.InputWith(keras.InputOptions{Name: "text"}, 2), keras.Input(2)
	updateHead := &layers.Dense{Base: layers.Base{Name: "score"}, Units: 1}
	two, err := keras.Functional([]*tf.Tensor{text, price}, []*tf.Tensor{layers.Apply(updateHead, text), layers.Apply(updateHead, price)})
	check(t, err)
	defer two.Close()
	for want, model := range map[string]*keras.Model{
		"input output":                   regression(t, price, &layers.Dense{Units: 1}),
		"text score":                     regression(t, text, updateHead),
		"input_layer text score score_1": two,
	} {
		var keys []string
		signature := exported(t, model)
		for _, spec := range slices.Concat(signature.Inputs(), signature.Outputs()) {
			keys = append(keys, spec.Name)
		}
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("got the keys %q, want %q", got, want)
		}
	}
}

func TestASignatureFineTunesAsALayer(t *testing.T) {
	x := reference.Normal(1, tf.Float32, 8, 3)
	original := regression(t, keras.Input(3), &layers.Dense{Units: 3})
	signature := exported(t, original)
	tuned := regression(t, keras.Input(3), &layers.Signature{Signature: signature})
	reference.Near(t, "before", layers.Apply(tuned, x), layers.Apply(original, x), 1e-6)
	for _, model := range []*keras.Model{original, tuned} {
		check(t, errorOf(model.Fit(t.Context(), data.FromTensors(x, x), keras.FitOptions{Epochs: 3, NoShuffle: true, Progress: io.Discard})))
	}
	check(t, tuned.Close())
	got, err := signature.Predict(t.Context(), tf.Named{"input": x})
	check(t, err)
	reference.Near(t, "after", got["output"], layers.Apply(original, x), 1e-5)
}
