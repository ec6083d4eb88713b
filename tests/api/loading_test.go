package api

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// faultyModel returns the folder that a function of faulty_models.py wrote.
func faultyModel(t *testing.T, name string, result any) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	reference.Call(t, "testdata/faulty_models.py", name, map[string]any{"path": dir}, result)
	return dir
}

func wantLoadingError(t *testing.T, err error, code tf.Code, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !errors.Is(err, code) || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %v with %q", err, code, part)
		}
	}
}

func wantPrediction(t *testing.T, m *saving.Model, key string, inputs tf.Named, want *tf.Tensor) {
	t.Helper()
	sig, err := m.Signature(key)
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := sig.Predict(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	reference.Near(t, key, outputs["output_0"], want, 1e-6)
}

func TestWrongNameListsTheRealOnes(t *testing.T) {
	for _, name := range []string{"half_plus_two_tf1", "half_plus_two_tf2"} {
		dir := filepath.Join(reference.Model(t, name), "model")
		_, err := saving.LoadWith(t.Context(), dir, saving.LoadOptions{Tags: []string{"serve", "gpu"}})
		wantLoadingError(t, err, tf.NotFound, `"gpu,serve"`, `tag sets are "serve"`)

		m := fixture.LoadSavedModel(t, dir, saving.LoadOptions{})
		_, err = m.Signature("predict")
		wantLoadingError(t, err, tf.NotFound, `"predict"`, `"classify_x_to_y"`, `"serving_default"`)

		x := tf.Ones(tf.Float32, 1)
		sig, _ := m.Signature("regress_x_to_y")
		_, err = sig.Predict(t.Context(), nil)
		wantLoadingError(t, err, tf.InvalidArgument, `are "inputs", got none`)
		for _, c := range []struct {
			inputs tf.Named
			want   string
		}{
			{tf.Named{"x": nil}, `are "x", got none`},
			{tf.Named{"x:0": x}, `are "x", got "x:0"`},
			{tf.Named{"x": x, "extra": x}, `are "x", got "extra", "x"`},
			{tf.Named{"x": x.Cast(tf.Float64)}, "must be float32"},
		} {
			_, err = m.Predict(t.Context(), c.inputs)
			wantLoadingError(t, err, tf.InvalidArgument, c.want)
		}
	}
}

// An op library stays loaded, so this needs a process of its own.
func TestUnregisteredOpFailsAtLoadAndNamesTheCure(t *testing.T) {
	paths, here := subprocess.Rerun(t, func() []string {
		var library string
		dir := faultyModel(t, "tokenizer", &library)
		return []string{dir, library}
	})
	if !here {
		return
	}
	const opName = "TFText>WhitespaceTokenizeWithOffsetsV2"
	for _, session := range []bool{false, true} {
		_, err := saving.LoadWith(t.Context(), paths[0], saving.LoadOptions{Session: session})
		wantLoadingError(t, err, tf.NotFound, opName, "tf.LoadOpLibrary")
	}
	if summaries, err := saving.Inspect(t.Context(), paths[0]); err != nil || summaries[0].Ops[opName] != 1 {
		t.Errorf("Inspect gave %v, %v", summaries, err)
	}
	if err := tf.LoadOpLibrary(paths[1]); err != nil {
		t.Fatal(err)
	}
	for _, session := range []bool{false, true} {
		wantPrediction(t, fixture.LoadSavedModel(t, paths[0], saving.LoadOptions{Session: session}), "",
			tf.Named{"text": tf.FromSlice([]string{"to be", " or"})}, tf.FromSlice([]string{"to", "be", "or"}))
	}
}

func TestSignatureThatWouldFailEveryCallIsFoundAtLoad(t *testing.T) {
	m := fixture.LoadSavedModel(t, faultyModel(t, "partly_broken", nil), saving.LoadOptions{})
	inputs := tf.Named{"x": tf.FromSlice([]float32{1, 2})}
	for _, c := range []struct {
		key         string
		code        tf.Code
		cause, cure string
	}{
		{"lost", tf.FailedPrecondition, `variable "lost"`, "export the model again"},
		{"cudnn", tf.Unimplemented, "CudnnRNN has no kernel", "use_cudnn=False"},
		{"callback", tf.Unimplemented, "tf.py_function", "TensorFlow ops"},
	} {
		sig, err := m.Signature(c.key)
		if err != nil {
			t.Fatal(err)
		}
		if devices, _ := tf.Devices(); c.key == "cudnn" && devices[len(devices)-1].Type == "GPU" {
			continue
		}
		wantLoadingError(t, sig.Err(), c.code, c.key, c.cause, c.cure)
		_, err = sig.Predict(t.Context(), inputs)
		wantLoadingError(t, err, c.code, c.cause)
	}
	wantPrediction(t, m, "sound", inputs, tf.FromSlice([]float32{2, 4}))
}

// The graph of such a model restores other variables than it reads, so sessions fail on it.
func TestKerasModelSavedWithoutExportWorksOrNamesTheCure(t *testing.T) {
	dir := faultyModel(t, "keras_saved_directly", nil)
	wantPrediction(t, fixture.LoadSavedModel(t, dir, saving.LoadOptions{}), "", tf.Named{"inputs": tf.Ones(tf.Float32, 1, 2)}, tf.FromSlice([]float32{2}, 1, 1))
	inSession := fixture.LoadSavedModel(t, dir, saving.LoadOptions{Session: true})
	wantLoadingError(t, inSession.Signatures()[0].Err(), tf.FailedPrecondition, "dense", "model.export")
}
