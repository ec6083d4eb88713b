package agreement

import (
	"context"
	"testing"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func init() {
	addLayerCases(numericFeatureCases)
	addLayerCases(categoricalFeatureCases)
	addLayerCases(textCases)
}

type adaptable interface {
	Adapt(context.Context, *data.Dataset) error
}

func adaptTo(x *tf.Tensor) func(*testing.T, layers.Layer) {
	return func(t *testing.T, layer layers.Layer) {
		if err := layer.(adaptable).Adapt(t.Context(), data.FromTensors(x)); err != nil {
			t.Fatal(err)
		}
	}
}

func corpus() *tf.Tensor {
	return tf.FromSlice([]string{
		"The cat sat; the dog, too!", "A dog's life", "", "Ünïcode  stays\tÜNÏCODE", "the end (of the [cat])", "cat", "a_b `c` \\d ~e^ the cat sat",
	})
}

func unseenTexts() *tf.Tensor {
	return tf.FromSlice([]string{"the CAT sat on the dog.", "", "Ünïcode, a bird"})
}

func wordBatch() *tf.Tensor {
	return tf.FromSlice([]string{"b", "a", "", "z", "c", "c", "y", "b", "x"}, 3, 3)
}

func numericFeatureCases() []layerCase {
	rows, steps := layerInputs(floatBatch(4, 3)), layerInputs(floatBatch(2, 3, 4))
	const rounding = "a rounded number may fall in another bin"
	boundaries := []float64{-0.5, 0, 0.7}
	return []layerCase{
		{Name: "adapted", Layer: &layers.Normalization{}, In: rows, Prepare: adaptTo(floatBatch(20, 3).Mul(3).Add(1))},
		{Name: "two axes", Layer: &layers.Normalization{Axes: []int{2, 1}, Invert: true}, In: steps, Prepare: adaptTo(floatBatch(9, 3, 4))},
		{Name: "no axis", Layer: &layers.Normalization{Axes: []int{}, Mean: 0, Variance: 2.5}, In: layerInputs(idBatch(9, 4, 3))},
		{Name: "given", Layer: &layers.Normalization{Axes: []int{1}, Mean: []float64{1, 2, 3}, Variance: []int{4, 1, 9}}, In: layerInputs(maskedBatch(steps[0], "110", "011"))},
		{Name: "given matrix", Layer: &layers.Normalization{Axes: []int{1, 2}, Mean: [][]int{{1}, {2}, {3}}, Variance: [][]int{{2}, {3}, {4}}}, In: steps},
		{Name: "indices", Layer: &layers.Discretization{BinBoundaries: boundaries}, In: steps},
		{Name: "integers", Layer: &layers.Discretization{BinBoundaries: []float64{1, 3}, OutputMode: layers.OneHot}, In: layerInputs(idBatch(5, 4, 1))},
		{Name: "adapted", Layer: &layers.Discretization{NumBins: 4, OutputMode: layers.Count}, In: rows, Prepare: adaptTo(floatBatch(300)), No16Bit: rounding},
		{Name: "plain", Layer: &layers.Pipeline{Layers: []layers.Layer{&layers.Rescaling{Scale: 2}, &layers.Dense{Units: 2}}}, In: rows},
	}
}

func categoricalFeatureCases() []layerCase {
	ids, words := layerInputs(idBatch(6, 3, 4)), layerInputs(wordBatch())
	column := tf.FromSlice([]string{"a", "q", "c"}, 3, 1)
	abc := []string{"a", "b", "c"}
	return []layerCase{
		{Name: "multi-hot", Layer: &layers.CategoryEncoding{NumTokens: 6}, In: ids},
		{Name: "one-hot", Layer: &layers.CategoryEncoding{NumTokens: 6, OutputMode: layers.OneHot}, In: ids},
		{Name: "weighted", Layer: &layers.CategoryEncoding{NumTokens: 5, OutputMode: layers.Count}, In: ids, Args: layers.Args{"count_weights": ids[0].Add(2)}},
		{Name: "rank 3", Layer: &layers.CategoryEncoding{NumTokens: 6}, In: layerInputs(idBatch(6, 2, 3, 2))},
		{Name: "counts of rank 3", Layer: &layers.CategoryEncoding{NumTokens: 6, OutputMode: layers.Count}, In: layerInputs(idBatch(6, 2, 3, 2))},
		{Name: "strings", Layer: &layers.Hashing{NumBins: 7, MaskValue: ""}, In: words},
		{Name: "salted", Layer: &layers.Hashing{NumBins: 5, MaskValue: 2, Salt: []int{3, 9}, OutputMode: layers.Count}, In: ids},
		{Name: "one-hot", Layer: &layers.Hashing{NumBins: 5, Salt: []int{3}, OutputMode: layers.OneHot}, In: layerInputs(column)},
		{Name: "mixed", Layer: &layers.HashedCrossing{NumBins: 1000}, In: layerInputs(column, idBatch(9, 3, 1))},
		{Name: "one-hot", Layer: &layers.HashedCrossing{NumBins: 5, OutputMode: layers.OneHot}, In: layerInputs(column.Reshape(3), column.Reshape(3))},
		{Name: "plain", Layer: &layers.StringLookup{Vocabulary: abc}, In: words},
		{Name: "bins", Layer: &layers.StringLookup{Vocabulary: abc, NumOOVIndices: new(3), MaskToken: new("")}, In: words},
		{Name: "salted", Layer: &layers.StringLookup{Vocabulary: abc, NumOOVIndices: new(4), Salt: []int{5}, OutputMode: layers.OneHot}, In: layerInputs(column)},
		{Name: "no bin", Layer: &layers.StringLookup{NumOOVIndices: new(0), OutputMode: layers.MultiHot}, In: words, Prepare: adaptTo(wordBatch())},
		{Name: "invert", Layer: &layers.StringLookup{Vocabulary: abc, Invert: true, MaskToken: new("-"), OOVToken: new("?")}, In: ids},
		{Name: "tf-idf", Layer: &layers.StringLookup{
			Vocabulary: abc, IDFWeights: []float64{1, 2, 4}, MaskToken: new(""), OutputMode: layers.TFIDF, MaxTokens: 6, PadToMaxTokens: true,
		}, In: words},
		{Name: "remainder", Layer: &layers.IntegerLookup{Vocabulary: []int64{4, 1}, NumOOVIndices: new(2), MaskToken: new(int64(0))}, In: layerInputs(ids[0].Sub(1))},
		{Name: "hash", Layer: &layers.IntegerLookup{Vocabulary: []int64{4}, NumOOVIndices: new(3), OOVMethod: layers.FarmHash, OutputMode: layers.Count}, In: ids},
		{Name: "invert", Layer: &layers.IntegerLookup{Vocabulary: []int64{40, 10}, Invert: true}, In: ids},
		{Name: "adapted", Layer: &layers.IntegerLookup{MaxTokens: 4, OutputMode: layers.TFIDF}, In: ids, Prepare: adaptTo(idBatch(6, 8, 3))},
	}
}

func textCases() (cases []layerCase) {
	texts, column := unseenTexts(), unseenTexts().Reshape(-1, 1)
	for _, c := range []struct {
		name  string
		layer *layers.TextVectorization
		input *tf.Tensor
	}{
		{"plain", &layers.TextVectorization{}, texts},
		{"padded", &layers.TextVectorization{SequenceLength: 4, MaxTokens: 6, Standardize: layers.Lower}, column},
		{"characters", &layers.TextVectorization{SequenceLength: 30, Split: layers.ByCharacter, Standardize: layers.NoStandardization}, texts},
		{"pairs", &layers.TextVectorization{NGrams: []int{2}, OutputMode: layers.Count, Standardize: layers.StripPunctuation}, column},
		{"multi-hot", &layers.TextVectorization{OutputMode: layers.MultiHot, MaxTokens: 40, PadToMaxTokens: true}, texts},
		{"tf-idf", &layers.TextVectorization{NGrams: []int{1, 2}, OutputMode: layers.TFIDF}, texts},
	} {
		dynamic := c.layer.OutputMode == "" && c.layer.SequenceLength == 0
		cases = append(cases, layerCase{Name: c.name, Layer: c.layer, In: layerInputs(c.input), Prepare: adaptTo(corpus()), DynamicOutput: dynamic})
	}
	words, known := layerInputs(wordBatch()), []string{"b", "c c", "a", "b a"}
	return append(cases,
		layerCase{Name: "whole", Layer: &layers.TextVectorization{Vocabulary: known, Split: layers.NoSplitting, OutputMode: layers.OneHot}, In: words},
		layerCase{Name: "whole pairs", Layer: &layers.TextVectorization{Vocabulary: known, Split: layers.NoSplitting, NGrams: []int{1, 2}, SequenceLength: 6}, In: words},
	)
}
