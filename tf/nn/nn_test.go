package nn_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Values and gradients are compared with Python's in the package tests.

func ones(dims ...int) *tf.Tensor { return tf.Ones(tf.Float32, dims...) }

func values(t *testing.T, x *tf.Tensor) []float32 {
	t.Helper()
	v, err := tf.Values[float32](x)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMistakesAreNamed(t *testing.T) {
	x, kernel := ones(1, 4, 4, 2), ones(3, 3, 2, 4)
	for want, result := range map[string]*tf.Tensor{
		"1 to 3 spatial axes":               nn.Conv(ones(4, 4), kernel, nn.ConvOptions{}),
		"needs a kernel of rank 4":          nn.Conv(x, ones(3, 2, 4), nn.ConvOptions{}),
		"takes 1 input channels, got 2":     nn.Conv(x, ones(3, 3, 1, 4), nn.ConvOptions{}),
		"cannot form 3 groups":              nn.Conv(x, kernel, nn.ConvOptions{Groups: 3}),
		"Strides must be from 1":            nn.Conv(x, kernel, nn.ConvOptions{Strides: []int{0}}),
		"one for each of 2 spatial axes":    nn.Conv(x, kernel, nn.ConvOptions{Dilations: []int{1, 1, 1}}),
		"spans 5 does not fit":              nn.Conv(x, kernel, nn.ConvOptions{Dilations: []int{2}}),
		"Causal over one spatial axis":      nn.Conv(x, kernel, nn.ConvOptions{Padding: nn.Causal}),
		"got 1 for stride 1":                nn.ConvTranspose(x, ones(3, 3, 4, 2), nn.ConvOptions{OutputPadding: []int{1}}),
		"spans 6 does not fit":              nn.MaxPool(x, nn.PoolOptions{Window: []int{6}}),
		"rate from 0":                       nn.Dropout(nil, nil, x, 1),
		"the labels must have shape [3, 1]": nn.SigmoidCrossEntropy(ones(3), ones(3, 1)),
		"the classes must have shape [3]":   nn.SparseSoftmaxCrossEntropy(tf.Zeros(tf.Int32, 3, 1), ones(3, 2)),
	} {
		if err := result.Err(); !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid argument that says %q", err, want)
		}
	}
}

func TestTracesKeepSizesBesideAnUnknownBatch(t *testing.T) {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		x, two := in[0], []int{2}
		volume := x.ExpandDims(1)
		for i, c := range []struct {
			result *tf.Tensor
			want   tf.Shape
		}{
			{nn.Conv(x, ones(3, 3, 2, 6), nn.ConvOptions{Groups: 2, Dilations: two, Padding: nn.Same}), tf.Shape{-1, 7, 9, 6}},
			{nn.DepthwiseConv(x, ones(3, 3, 4, 2), nn.ConvOptions{Strides: []int{1, 2}}), tf.Shape{-1, 5, 4, 8}},
			{nn.ConvTranspose(x, ones(3, 3, 5, 4), nn.ConvOptions{Strides: two, Padding: nn.Same}), tf.Shape{-1, 14, 18, 5}},
			{nn.ConvTranspose(volume, ones(2, 2, 2, 5, 4), nn.ConvOptions{Strides: two}), tf.Shape{-1, 2, 14, 18, 5}},
			{nn.SoftmaxCrossEntropy(x, x), tf.Shape{-1, 7, 9}},
			{x.Repeat(2, 1), tf.Shape{-1, 14, 9, 4}},
			{x.LogSumExp(1), tf.Shape{-1, 9, 4}},
			{tf.Where(x.Greater(0), 1, x.Slice(tf.All, tf.At(0), tf.At(0)).Reshape(-1, 1, 4)), tf.Shape{-1, 7, 9, 4}},
		} {
			if !c.result.Shape().Equal(c.want) {
				t.Errorf("result %d: got shape %v, want %v (error %v)", i, c.result.Shape(), c.want, c.result.Err())
			}
		}
		return in, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 7, 9, 4}}}})
	defer f.Close()
	if _, err := f.Call(nil, ones(1, 7, 9, 4)); err != nil {
		t.Fatal(err)
	}
}

func TestDropout(t *testing.T) {
	random, err := tf.NewRandom(1)
	if err != nil {
		t.Fatal(err)
	}
	const n, rate = 10000, 0.2
	first := values(t, nn.Dropout(nil, random, ones(n), rate))
	kept := slices.DeleteFunc(slices.Clone(first), func(v float32) bool { return v == 0 })
	if slices.Min(kept) != 1.25 || slices.Max(kept) != 1.25 {
		t.Errorf("kept values range from %v to %v, want 1.25", slices.Min(kept), slices.Max(kept))
	}
	if spread := math.Sqrt(n * rate * (1 - rate)); math.Abs(float64(len(kept))-n*(1-rate)) > 4*spread {
		t.Errorf("kept %d of %d at rate %v", len(kept), n, rate)
	}
	if slices.Equal(first, values(t, nn.Dropout(nil, random, ones(n), rate))) {
		t.Error("two calls dropped the same elements")
	}
	rows := nn.Dropout(nil, random, ones(50, 8), 0.5, -1, 1)
	if highest := values(t, rows.Max(1)); !slices.Equal(highest, values(t, rows.Min(1))) || slices.Min(highest) != 0 || slices.Max(highest) != 2 {
		t.Errorf("a noise shape of [-1, 1] must drop some whole rows, got %v", rows)
	}
}

func TestEmbeddingLookup(t *testing.T) {
	table, err := tf.NewVariable(tf.Range(0, 6.0, 1).Reshape(3, 2), tf.VariableOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got := values(t, nn.EmbeddingLookup(nil, table, tf.ShapeOf(2, 0))); !slices.Equal(got, []float32{4, 5, 0, 1}) {
		t.Errorf("got %v, want rows 2 and 0", got)
	}
}
