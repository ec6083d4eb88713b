package pretrained

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

func TestASavedFolderHasPyTorchsTensors(t *testing.T) {
	for _, name := range []string{"bert-sentences", "bert-entities", "distilbert-questions", "roberta-classifier", "xlm-roberta-sentences"} {
		from, to := tinymodels.Dir(t, name), filepath.Join(t.TempDir(), "new", "saved")
		expect.NoError(t, load(t, from, LoadOptions{}).Save(t.Context(), to))
		files := must(filepath.Glob(filepath.Join(from, "*", weightsFile)))(t)
		for _, file := range append(files, filepath.Join(from, weightsFile)) {
			want, got := readTensors(t, file), readTensors(t, filepath.Join(to, must(filepath.Rel(from, file))(t)))
			if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
				t.Fatalf("%s: got %q, want %q", name, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
			}
			for key := range want {
				tftest.AllCloseWith(t, got[key], want[key], tftest.Tolerance{})
			}
		}
	}
}

func TestEachFormatGivesTheSameModelBack(t *testing.T) {
	eachRecording(t, "text", func(t *testing.T, source string, want textAnswers) {
		m, dir := load(t, source, LoadOptions{}), t.TempDir()
		file, export, folder := filepath.Join(dir, "m.keras"), filepath.Join(dir, "export"), filepath.Join(dir, "folder")
		expect.NoError(t, m.Save(t.Context(), file))
		fromFile := load(t, file, LoadOptions{})
		expect.NoError(t, fromFile.Export(t.Context(), export))
		expect.NoError(t, fromFile.Save(t.Context(), folder))
		for _, path := range []string{file, export, folder} {
			again := load(t, path, LoadOptions{})
			if !Recognizes(path) || !slices.Equal(again.Labels(), m.Labels()) || again.MaxTokens() != m.MaxTokens() {
				t.Errorf("%s has the labels %q and %d tokens", path, again.Labels(), again.MaxTokens())
			}
			checkTasks(t, again, want)
		}
		expect.Error(t, load(t, export, LoadOptions{}).Save(t.Context(), folder), "only predicts")
	}, "bert-entities", "mpnet-masked", "roberta-classifier", "xlm-roberta-sentences")
}

func TestPythonsKerasAndLiteRTRunTheNetwork(t *testing.T) {
	eachRecording(t, "text", func(t *testing.T, source string, want textAnswers) {
		m, dir := load(t, source, LoadOptions{}), t.TempDir()
		inputs, named, shapes := want.batch(m), tf.Named{}, map[string]tf.Shape{}
		for i, spec := range m.Keras().Signature().Inputs() {
			named[spec.Name], shapes[spec.Name] = inputs[i], inputs[i].Shape()
		}
		file := filepath.Join(dir, "m.keras")
		expect.NoError(t, m.Save(t.Context(), file))
		var output *tf.Tensor
		reference.Call(t, "testdata/keras_file.py", "predict", map[string]any{"path": file, "inputs": inputs}, &output)
		agree(t, "Keras", must(tf.Values[float32](output))(t), want.Output)

		flat := filepath.Join(t.TempDir(), "m.tflite")
		expect.NoError(t, m.Keras().ExportTFLite(t.Context(), flat, saving.TFLiteOptions{Shapes: shapes}))
		lite := must(saving.Load(t.Context(), flat))(t)
		defer lite.Close()
		agree(t, "LiteRT", must(tf.Values[float32](must(lite.Predict(t.Context(), named))(t)[m.Task().output()]))(t), want.Output)
	}, "mpnet-masked", "roberta-classifier")
}

func TestASavedConfigDescribesTheNewHead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "saved")
	m := load(t, tinymodels.Dir(t, "bert-sentences"), LoadOptions{Labels: []string{"sales", `"東京"`}, MaxTokens: 20})
	expect.NoError(t, m.SaveWith(t.Context(), dir, SaveOptions{FloatType: tf.BFloat16, ShardBytes: 4000}))
	settings := must(parseObject(configFile, fixture.ReadFile(t, filepath.Join(dir, configFile))))(t)
	if settings["architectures"].([]any)[0] != "BertForSequenceClassification" || settings["dtype"] != "bfloat16" || exists(dir, modulesFile) || exists(dir, weightsFile) {
		t.Errorf("got %v", settings)
	}
	again := load(t, dir, LoadOptions{})
	if !slices.Equal(again.Labels(), m.Labels()) || again.MaxTokens() != 20 {
		t.Errorf("got %q and %d tokens", again.Labels(), again.MaxTokens())
	}
	got, want := logitsOf(must(again.Classify(t.Context(), someTexts))(t)), logitsOf(must(m.Classify(t.Context(), someTexts))(t))
	if d := distance(got, want); !(d > 0 && d < 0.01) {
		t.Errorf("bfloat16 moved the logits by %v", d)
	}
}

func TestSaveReplacesAModelAndNothingElse(t *testing.T) {
	dir := tinymodels.Dir(t, "xlm-roberta-sentences")
	m := tiny(t, "bert-reranker")
	notes := filepath.Join(dir, "2_Dense", "notes.txt")
	expect.NoError(t, os.WriteFile(notes, []byte("mine"), 0o666))
	expect.Error(t, m.Save(t.Context(), dir), "2_Dense/notes.txt", "would be lost")
	expect.Error(t, m.Save(t.Context(), notes), notes)
	expect.Error(t, m.Save(t.Context(), "hf://owner/name"), "uploaded")

	other := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(other, configFile), []byte("{}"), 0o666))
	expect.Error(t, m.Save(t.Context(), other), configFile, "would be lost")

	expect.NoError(t, os.Remove(notes))
	expect.NoError(t, m.Save(t.Context(), dir))
	if got := load(t, dir, LoadOptions{}).Task(); got != Classification || exists(dir, "2_Dense") {
		t.Errorf("the folder holds a model for %s", got)
	}
}
