package saving_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

var convert sync.Once

// converted returns a file that TensorFlow's converter wrote for convert.py.
func converted(t *testing.T, name string) string {
	t.Helper()
	folder := filepath.Join(filepath.Dir(producedFolder), "converted")
	convert.Do(func() {
		check(t, os.Mkdir(folder, 0o777))
		reference.Call(t, "testdata/convert.py", "everything", map[string]any{"folder": folder}, nil)
	})
	return filepath.Join(folder, name+".tflite")
}

func TestTFLiteFilesAnswerAsInLiteRTsInterpreter(t *testing.T) {
	images := func(dtype tf.DType, scale float32) (calls []tf.Named) {
		for _, dims := range [][]int{{1, 1, 6, 2}, {3, 7, 6, 2}, {2, 4, 6, 2}} {
			calls = append(calls, tf.Named{"image": reference.Normal(1, tf.Float32, dims...).Mul(scale).Cast(dtype)})
		}
		return calls
	}
	ids := func(dims ...int) tf.Named { return tf.Named{"ids": reference.Uniform(1, tf.Int32, 0, 9, dims...)} }
	z, a := reference.Normal(1, tf.Float32, 3, 2), floats(2, -4)
	for _, c := range []struct {
		file, key string
		calls     []tf.Named
	}{
		{"cnn", saving.DefaultSignature, images(tf.Float32, 1)},
		{"int8_weights", saving.DefaultSignature, images(tf.Float32, 1)},
		{"float16_weights", saving.DefaultSignature, images(tf.Float32, 1)},
		{"integers", saving.DefaultSignature, images(tf.Int8, 30)},
		{"several", saving.DefaultSignature, []tf.Named{{"z": z, "a": a}}},
		{"several", "embed", []tf.Named{ids(2, 3), ids(1, 1), ids(5, 40)}},
		{"several", "halve", []tf.Named{{"x": floats(1, 8, 3)}, {"x": floats(0, 0, 0)}, {"x": floats(5)}}},
		{"positive", saving.DefaultSignature, []tf.Named{{"x": floats(1, -1, -2)}, {"x": floats(1, 2, 3)}, {"x": floats(4, -1, 5)}}},
		{"no_signature", saving.DefaultSignature, []tf.Named{{"serving_default_z:0": z, "serving_default_a:0": a}}},
	} {
		t.Run(c.file+"/"+c.key, func(t *testing.T) {
			path := converted(t, c.file)
			m := load(t, path, saving.LoadOptions{})
			for _, inputs := range c.calls {
				var want tf.Named
				reference.Call(t, "testdata/convert.py", "interpret", map[string]any{"path": path, "key": c.key, "inputs": inputs}, &want)
				for range 2 { // The second call finds the instance of the first.
					wantOutputs(t, c.file, predict(t, m, c.key, inputs), want)
				}
			}
		})
	}
}

func TestTFLiteFilesThatCannotRunSayWhy(t *testing.T) {
	for file, want := range map[string]string{"flex": "FlexMatrixDeterminant", "custom": "MatrixDeterminant", "counter": "ASSIGN_VARIABLE", "text": "of type string"} {
		m, err := saving.Load(t.Context(), converted(t, file))
		if err == nil {
			err = errors.Join(expect.ErrorOf(m.Predict(t.Context(), nil)), m.Close())
		}
		wantError(t, err, want)
		wantError(t, must(saving.Inspect(t.Context(), converted(t, file)))[0].Signatures[0].Err, want)
	}
}

func TestBadCallsOfATFLiteModelAreErrors(t *testing.T) {
	m := load(t, converted(t, "several"), saving.LoadOptions{})
	sig := must(m.Signature("embed"))
	ids := func(id int32) tf.Named { return tf.Named{"ids": tf.FromSlice([]int32{id}, 1, 1)} }
	if _, err := sig.Predict(t.Context(), ids(9)); !errors.Is(err, tf.InvalidArgument) {
		t.Errorf("an index out of range gives %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sig.Predict(ended, ids(0)); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gives %v", err)
	}
	tape := gradients.NewTape(nil)
	defer tape.Close()
	wantError(t, expect.ErrorOf(sig.Call(tape.Scope(), ids(0))), "cannot be traced or differentiated")
	wantError(t, sig.BatchErr(), "not analysed")
	check(t, m.Close())
	wantError(t, expect.ErrorOf(sig.Predict(t.Context(), ids(0))), "closed")
}

func TestInspectTellsWhatQuantizedIntegersStandFor(t *testing.T) {
	summary := must(saving.Inspect(t.Context(), converted(t, "integers")))[0]
	sig := summary.Signatures[0]
	in, out := sig.QuantizedInputs["image"], sig.QuantizedOutputs["features"]
	if summary.Ops["CONV_2D"] != 1 || sig.Inputs[0].DType != tf.Int8 || !sig.Inputs[0].Shape.Equal(tf.Shape{tf.Unknown, tf.Unknown, 6, 2}) {
		t.Errorf("got %+v", summary)
	}
	q := reference.Uniform(1, tf.Int32, -20, 20, 1, 1, 6, 2)
	meaning := func(q *tf.Tensor, of saving.Quantization) *tf.Tensor {
		return q.Cast(tf.Float32).Sub(of.ZeroPoint).Mul(of.Scale)
	}
	got := predict(t, load(t, converted(t, "integers"), saving.LoadOptions{}), "", tf.Named{"image": q.Cast(tf.Int8)})
	want := predict(t, load(t, converted(t, "cnn"), saving.LoadOptions{}), "", tf.Named{"image": meaning(q, in)})
	reference.Near(t, "features", meaning(got["features"], out), want["features"], 3*float64(out.Scale))
}

func TestTFLiteFileIsFoundByItsMarkOrInAFolder(t *testing.T) {
	file := must(os.ReadFile(converted(t, "cnn")))
	renamed := filepath.Join(t.TempDir(), "model.bin")
	check(t, os.WriteFile(renamed, file, 0o600))
	check(t, loadAndClose(renamed))
	check(t, must(saving.LoadFS(t.Context(), fstest.MapFS{"a.tflite": {Data: file}}, saving.LoadOptions{})).Close())
	wantError(t, loadAndClose(filepath.Dir(converted(t, "cnn"))), "several models")
}
