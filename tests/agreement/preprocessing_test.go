package agreement

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const preprocessingScript = "testdata/preprocessing.py"

func TestPreprocessingAdaptsAsKerasDoes(t *testing.T) {
	numbers, ids := floatBatch(700, 2, 3).Mul(4).Add(100), idBatch(9, 12, 4)
	for _, batchSize := range []int{0, 5} {
		for i, c := range []struct {
			layer layers.Layer
			data  *tf.Tensor
		}{
			{&layers.Normalization{}, numbers.Slice(tf.To(23))},
			{&layers.Normalization{Axes: []int{1}}, numbers.Slice(tf.To(23))},
			{&layers.Normalization{Axes: []int{}}, ids.Cast(tf.Float32)},
			{&layers.Discretization{NumBins: 7}, numbers.Reshape(12, -1)},
			{&layers.Discretization{NumBins: 3, Epsilon: 0.15}, numbers.Slice(tf.To(11))},
			{&layers.Discretization{NumBins: 9}, numbers.Slice(tf.To(1))},
			{&layers.IntegerLookup{MaxTokens: 6, MaskToken: new(int64(0)), NumOOVIndices: new(2)}, ids},
			{&layers.IntegerLookup{OutputMode: layers.TFIDF}, ids},
			{&layers.StringLookup{OutputMode: layers.TFIDF}, wordBatch().Reshape(-1)},
			{&layers.TextVectorization{MaxTokens: 9}, corpus()},
			{&layers.TextVectorization{Split: layers.ByCharacter, NGrams: []int{2, 3}}, corpus()},
			{&layers.TextVectorization{OutputMode: layers.TFIDF, NGrams: []int{1, 2}, MaxTokens: 50, PadToMaxTokens: true}, corpus()},
		} {
			t.Run(fmt.Sprint(layers.ClassName(c.layer), "/", i, "/batches of ", batchSize), func(t *testing.T) {
				defer c.layer.Close()
				var want struct{ Output, Boundaries *tf.Tensor }
				request := map[string]any{"config": encodeLayer(t, c.layer), "data": c.data, "batch_size": batchSize}
				reference.Call(t, preprocessingScript, "adapt", request, &want)
				dataset := data.FromTensors(c.data)
				if batchSize > 0 {
					dataset = dataset.Batch(batchSize)
				}
				if err := c.layer.(adaptable).Adapt(t.Context(), dataset); err != nil {
					t.Fatal(err)
				}
				if bins, ok := c.layer.(*layers.Discretization); ok {
					reference.Near(t, "boundaries", tf.FromSlice(bins.BinBoundaries), want.Boundaries, 1e-6)
				}
				reference.Near(t, "output", layers.Apply(c.layer, c.data), want.Output, layerTolerance)
			})
		}
	}
}

// Python adapts and saves a model. Go must load it, and save and export it for Python again.
func TestPreprocessingTravelsInFiles(t *testing.T) {
	for _, version := range []int{3, 2} {
		t.Run(fmt.Sprint("Keras ", version), func(t *testing.T) {
			dir := t.TempDir()
			var python struct{ Inputs, Outputs []*tf.Tensor }
			request := map[string]any{"path": filepath.Join(dir, "python.keras"), "texts": corpus(), "unseen": unseenTexts(), "version": version}
			reference.Call(t, preprocessingScript, "save_model", request, &python)
			model, err := keras.Load(t.Context(), filepath.Join(dir, "python.keras"))
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			outputs, err := model.PredictDataset(t.Context(), data.FromTensors(python.Inputs...), keras.PredictOptions{})
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range python.Outputs {
				got := outputs[i]
				if version == 2 { // which gives counts and bins other dtypes than Keras 3
					got = got.Cast(want.DType())
				}
				reference.Near(t, fmt.Sprint("output ", i), got, want, layerTolerance)
			}
			if err := errors.Join(model.Save(t.Context(), filepath.Join(dir, "go.keras")), model.Export(t.Context(), filepath.Join(dir, "export"))); err != nil {
				t.Fatal(err)
			}
			var back map[string][]*tf.Tensor
			reference.Call(t, preprocessingScript, "load_models", map[string]any{"folder": dir, "inputs": python.Inputs}, &back)
			again, err := keras.Load(t.Context(), filepath.Join(dir, "go.keras"))
			if err != nil {
				t.Fatal(err)
			}
			defer again.Close()
			if back["Go"], err = again.PredictDataset(t.Context(), data.FromTensors(python.Inputs...), keras.PredictOptions{}); err != nil {
				t.Fatal(err)
			}
			for _, reader := range []string{"Keras", "SavedModel", "Go"} {
				for i, want := range outputs {
					reference.Near(t, fmt.Sprint(reader, ": output ", i), back[reader][i], want, layerTolerance)
				}
			}
		})
	}
}

func TestPreprocessingReadsTheRandomLayersOfKeras2(t *testing.T) {
	var python struct {
		Configs []string
		Image   *tf.Tensor
		Outputs []*tf.Tensor
	}
	reference.Call(t, preprocessingScript, "keras2_image_layers", nil, &python)
	for i, config := range python.Configs {
		layer := decodeLayer(t, config)
		reference.Near(t, layers.ClassName(layer), layers.Apply(layer, python.Image), python.Outputs[i], layerTolerance)
		if contrast, ok := layer.(*layers.RandomContrast); ok && !slices.Equal(contrast.Factor, layers.Interval{0.25, 0.25}) {
			t.Errorf("got the contrast %v, want 0.25 both ways", contrast.Factor)
		}
		_ = layer.Close()
	}
}

func TestPreprocessingCropsAtEveryPlace(t *testing.T) {
	crop := &layers.RandomCrop{Height: 2, Width: 2, Seed: new(int64(1))}
	defer crop.Close()
	image := tf.Range(0, 12, 1).Reshape(3, 4, 1)
	corners := map[float32]int{}
	for range 120 {
		part, err := tf.Values[float32](layers.NewCall(nil, true).Apply(crop, image))
		if err != nil || !slices.Equal(part, []float32{part[0], part[0] + 1, part[0] + 4, part[0] + 5}) {
			t.Fatalf("got %v, %v, want a square of the image", part, err)
		}
		corners[part[0]]++
	}
	for _, corner := range []float32{0, 1, 2, 4, 5, 6} {
		if corners[corner] < 8 { // three standard deviations below 20
			t.Errorf("the corners are uneven: %v", corners)
		}
	}
}

func TestPreprocessingNamesWhatIsWrong(t *testing.T) {
	words, numbers, ab := wordBatch(), floatBatch(2, 3), []string{"a", "b"}
	apply := func(layer layers.Layer, x *tf.Tensor) error {
		defer layer.Close()
		return layers.Apply(layer, x).Err()
	}
	used := &layers.StringLookup{Vocabulary: ab}
	defer used.Close()
	_, function := layers.Unmarshal([]byte(`{"class_name": "TextVectorization", "config": {"split": {"class_name": "function"}}}`))
	for want, err := range map[string]error{
		"call Adapt":            apply(&layers.TextVectorization{}, words),
		"set NumBins":           apply(&layers.Discretization{}, numbers),
		"rising order":          apply(&layers.Discretization{BinBoundaries: []float64{1, 0}}, numbers),
		`"a" twice`:             apply(&layers.StringLookup{Vocabulary: []string{"a", "a"}}, words),
		"MaxTokens is 2":        apply(&layers.StringLookup{Vocabulary: ab, MaxTokens: 2}, words),
		"IDFWeights for each":   apply(&layers.StringLookup{Vocabulary: ab, OutputMode: layers.TFIDF}, words),
		"not in the vocabulary": apply(&layers.StringLookup{Vocabulary: ab, NumOOVIndices: new(0)}, words),
		"want tokens of int64":  apply(&layers.IntegerLookup{Vocabulary: []int64{1}}, words),
		"[batch, 1]":            apply(&layers.TextVectorization{Vocabulary: ab}, words),
		"want strings":          apply(&layers.TextVectorization{Vocabulary: ab}, numbers),
		"both Mean and":         apply(&layers.Normalization{Mean: 1}, numbers),
		"broadcast to":          apply(&layers.Normalization{Mean: []int{1, 2}, Variance: []int{1, 2}}, numbers),
		"non-negative":          apply(&layers.CategoryEncoding{NumTokens: 2}, tf.FromSlice([]int32{0, -1}, 1, 2)),
		"one or two numbers":    apply(&layers.RandomRotation{Factor: layers.Interval{}}, floatBatch(2, 2, 1)),
		"already built":         errors.Join(layers.Apply(used, words).Err(), used.Adapt(t.Context(), data.FromTensors(words))),
		"dataset is empty":      (&layers.Normalization{}).Adapt(t.Context(), data.FromTensors(numbers).Take(0)),
		"holds NaN":             (&layers.Discretization{NumBins: 2}).Adapt(t.Context(), data.FromTensors(numbers.Sub(9).Log())),
		"Python function":       function,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
