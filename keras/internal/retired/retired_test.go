package retired_test

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/keras/internal/retired"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The tests that compare these layers with Keras 2 are in tests/agreement, since files are what makes them.

func TestBadSettingsAndSizesAreRefused(t *testing.T) {
	column := func(class, settings string) string {
		return `{"feature_columns": [{"class_name": "` + class + `", "config": ` + settings + `}]}`
	}
	const cross = `{"categorical_column": {"class_name": "CrossedColumn", "config": {"keys": ["a", "a"], "hash_bucket_size": 5}}}`
	for _, c := range []struct {
		class, settings string
		dtype           tf.DType
		shape           tf.Shape
		want            string
	}{
		{"LocallyConnected1D", `{"filters": 1, "kernel_size": 2}`, tf.Float32, tf.Shape{1<<20 + 1, 1}, "limit of 1048576"},
		{"LocallyConnected2D", `{"filters": 1, "kernel_size": 5}`, tf.Float32, tf.Shape{4, 4, 1}, "fits the kernel"},
		{"RandomHeight", `{"factor": [0.5, 0.1]}`, tf.Float32, tf.Shape{4, 4, 1}, "rising order"},
		{"DenseFeatures", column("IndicatorColumn", cross), tf.String, tf.Shape{1025}, "1048576 combinations"},
		{"DenseFeatures", column("NumericColumn", `{"key": "b", "shape": [1]}`), tf.Float32, tf.Shape{1}, `the key "b"`},
		{"DenseFeatures", column("NumericColumn", `{"key": "a", "normalizer_fn": "f"}`), tf.Float32, tf.Shape{1}, "normalizer_fn"},
		{"DenseFeatures", column("VocabularyFileCategoricalColumn", `{"key": "a"}`), tf.String, tf.Shape{1}, "not implemented"},
	} {
		settings, err := config.Parse([]byte(c.settings))
		expect.NoError(t, err)
		layer := retired.New(c.class)
		expect.NoError(t, config.Decode(settings.(config.Dict), layer))
		if features, ok := layer.(*retired.DenseFeatures); ok {
			expect.NoError(t, features.SetNesting(config.Dict{"a": 0}))
		}
		x := graph.NewInput("", tf.Spec{DType: c.dtype, Shape: append(tf.Shape{tf.Unknown}, c.shape...)})
		expect.Error(t, layers.Apply(layer, x).Err(), c.want)
	}
}
