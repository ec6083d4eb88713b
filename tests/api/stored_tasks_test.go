package api

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/promise"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/keras/tabular"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A storedKind is a kind of model that 0.1 could not store. It has a folder in each later version's.
type storedKind struct {
	name   string
	files  []string
	record func(t *testing.T, dir string)
	answer func(t *testing.T, path string) *tf.Tensor
}

var storedKinds = []storedKind{
	{"table", []string{"model.keras", "saved_model"}, recordTableModel, scoreStoredTable},
	{"text", []string{"model.keras", "saved_model", "folder"}, recordTextModel, classifyStoredTexts},
	{"tflite", []string{"model.tflite"}, recordTFLite, predictStoredTFLite},
}

func TestFilesOfEveryVersionKeepWhatTheyKnow(t *testing.T) {
	versions, err := os.ReadDir(storedRoot)
	succeed(t, err)
	for _, version := range versions[1:] {
		for _, kind := range storedKinds {
			t.Run(version.Name()+"/"+kind.name, func(t *testing.T) {
				dir := filepath.Join(storedRoot, version.Name(), kind.name)
				answers := filepath.Join(dir, "numbers.npz")
				if version.Name() == promise.Recording() {
					succeed(t, os.MkdirAll(dir, 0o777))
					kind.record(t, dir)
					succeed(t, data.WriteNPZ(answers, tf.Named{"answer": kind.answer(t, filepath.Join(dir, kind.files[0]))}))
				}
				want, err := data.ReadNPZ(answers)
				succeed(t, err)
				for _, file := range kind.files {
					reference.Near(t, file, kind.answer(t, filepath.Join(dir, file)), want["answer"], storedTolerance)
				}
			})
		}
	}
}

func openTable(t *testing.T, csv string) *tabular.Table {
	path := filepath.Join(t.TempDir(), "table.csv")
	succeed(t, os.WriteFile(path, []byte(csv), 0o666))
	table, err := tabular.OpenTable(t.Context(), path, tabular.ReadOptions{})
	succeed(t, err)
	t.Cleanup(func() { succeed(t, table.Close()) })
	return table
}

func recordTableModel(t *testing.T, dir string) {
	var csv strings.Builder
	csv.WriteString("mass,coat,born,kind\n")
	for i := range 60 {
		fmt.Fprintf(&csv, "%d.5,%s,2020-%02d-%02d,%s\n", i%2*20+i%13, []string{"short", "long", ""}[i%3], 1+i%12, 1+i%28, []string{"cat", "dog"}[i%2])
	}
	model, err := tabular.Train(t.Context(), openTable(t, csv.String()), tabular.TrainOptions{Label: "kind", Epochs: 5, Progress: io.Discard})
	succeed(t, err)
	defer model.Close()
	succeed(t, model.Save(t.Context(), filepath.Join(dir, "model.keras")))
	succeed(t, model.Export(t.Context(), filepath.Join(dir, "saved_model")))
}

// scoreStoredTable gives the columns in another order than training did, so it needs the stored names.
func scoreStoredTable(t *testing.T, path string) *tf.Tensor {
	model, err := tabular.Load(t.Context(), path)
	succeed(t, err)
	defer model.Close()
	rows := openTable(t, "born,coat,mass\n2020-03-04,long,3.5\n2021-11-30,curly,28\n,short,NA\n")
	scored, err := model.Score(t.Context(), rows, tabular.ScoreOptions{Progress: io.Discard})
	succeed(t, err)
	column := slices.Index(scored.Header(), "probability_dog")
	if column < 0 {
		t.Fatalf("%s has lost its classes: %q", path, scored.Header())
	}
	var probabilities []float64
	for row, err := range scored.Rows(t.Context()) {
		succeed(t, err)
		p, err := strconv.ParseFloat(row[column], 64)
		succeed(t, err)
		probabilities = append(probabilities, p)
	}
	return tf.FromSlice(probabilities)
}

var storedTexts = pretrained.Examples{
	Texts:  []string{"the card was lost", "where is my money", "thank you", "a new card, please"},
	Labels: []string{"card", "other", "other", "card"},
}

func recordTextModel(t *testing.T, dir string) {
	model, err := pretrained.LoadWith(t.Context(), tinymodels.Dir(t, "distilbert-classifier"), pretrained.LoadOptions{Labels: []string{"card", "other"}})
	succeed(t, err)
	defer model.Close()
	_, err = model.Tune(t.Context(), storedTexts, pretrained.TuneOptions{Weights: pretrained.LoRAWeights, LoRARank: 2, Epochs: 2, Progress: io.Discard})
	succeed(t, err)
	succeed(t, model.Save(t.Context(), filepath.Join(dir, "model.keras")))
	succeed(t, model.Save(t.Context(), filepath.Join(dir, "folder")))
	succeed(t, model.Export(t.Context(), filepath.Join(dir, "saved_model")))
}

func classifyStoredTexts(t *testing.T, path string) *tf.Tensor {
	model, err := pretrained.Load(t.Context(), path)
	succeed(t, err)
	defer model.Close()
	if labels := model.Labels(); !slices.Equal(labels, []string{"card", "other"}) {
		t.Errorf("%s has the labels %q", path, labels)
	}
	predictions, err := model.Classify(t.Context(), storedTexts.Texts)
	succeed(t, err)
	var logits []float32
	for _, p := range predictions {
		logits = append(logits, p.Logits...)
	}
	return tf.FromSlice(logits)
}

func recordTFLite(t *testing.T, dir string) {
	succeed(t, fixture.StoredModel(t).ExportTFLite(t.Context(), filepath.Join(dir, "model.tflite"), saving.TFLiteOptions{}))
}

func predictStoredTFLite(t *testing.T, path string) *tf.Tensor {
	outputs, err := fixture.LoadSavedModel(t, path, saving.LoadOptions{}).Predict(t.Context(), tf.Named{"x": tf.FromSlice([]float32{0.5, -1, 2}, 1, 3)})
	succeed(t, err)
	return outputs["output"]
}
