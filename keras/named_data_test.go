package keras_test

import (
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

// rentModel has the inputs rooms and floor_area, and an output of each name.
func rentModel(t *testing.T, outputs ...string) *keras.Model {
	inputs := []*tf.Tensor{keras.InputWith(keras.InputOptions{Name: "rooms"}, 1), keras.InputWith(keras.InputOptions{Name: "floor_area"}, 1)}
	var heads []*tf.Tensor
	for _, name := range outputs {
		heads = append(heads, layers.Apply(&layers.Dense{Base: layers.Base{Name: name}, Units: 1}, layers.Apply(&layers.Concatenate{}, inputs...)))
	}
	model, err := keras.Functional(inputs, heads)
	check(t, err)
	t.Cleanup(func() { check(t, model.Close()) })
	check(t, model.Initialize(1))
	check(t, model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}}))
	return model
}

func TestDataIsMatchedByName(t *testing.T) {
	ctx := t.Context()
	type Flat struct {
		ID           string
		Rent         float64 `tf:"target"`
		FloorArea    float64
		SampleWeight float32
		Rooms        int
	}
	flats := []Flat{{"a", 5, 2, 1, 1}, {"b", 7, 3, 0.5, 2}, {"c", 9, 1, 2, 4}}
	rooms, area := tf.FromSlice([]float32{1, 2, 4}), tf.FromSlice([]float32{2, 3, 1})
	rent, weights := tf.FromSlice([]float32{5, 7, 9}), tf.FromSlice([]float32{1, 0.5, 2})
	var want []float32
	for _, ds := range []*data.Dataset{
		data.FromTensors(rooms, area, rent, weights),
		data.FromStructs(flats),
		data.FromStructIter(func(yield func(Flat, error) bool) {
			_ = slices.ContainsFunc(flats, func(f Flat) bool { return !yield(f, nil) })
		}),
		data.FromNamed(tf.Named{"rooms": rooms, "floor_area": area, "rent": rent, "rent_sample_weight": weights, "other": rent}),
		data.FromTensors(weights, rent, area, rooms).Batch(2).Named("sample_weight", "price", "Floor Area", "rooms").Unbatch().Batch(2),
	} {
		model, options := rentModel(t, "rent"), keras.FitOptions{Epochs: 2, BatchSize: 2, NoShuffle: true, Validation: ds, Progress: io.Discard}
		if slices.Contains(ds.Names(), "price") {
			options.BatchSize = 0
		}
		history, err := model.Fit(ctx, ds, options)
		check(t, err)
		logs, err := model.Evaluate(ctx, ds, keras.EvaluateOptions{BatchSize: options.BatchSize})
		check(t, err)
		outputs, err := model.PredictDataset(ctx, ds, keras.PredictOptions{})
		check(t, err)
		got := append(floats(t, outputs...), float32(logs["loss"]), float32(history.Logs[1]["val_loss"]))
		if want == nil {
			want = got
		}
		tftest.AllClose(t, tf.FromSlice(got), tf.FromSlice(want))
	}

	two := rentModel(t, "rent", "heating")
	byName, err := two.Evaluate(ctx, data.FromNamed(tf.Named{"rooms": rooms, "floor_area": area, "rent": rent, "heating": weights}), keras.EvaluateOptions{})
	check(t, err)
	if inOrder, err := two.Evaluate(ctx, data.FromTensors(rooms, area, rent, weights), keras.EvaluateOptions{}); err != nil || !maps.Equal(byName, inOrder) {
		t.Errorf("by name the logs are %v, and in order %v, %v", byName, inOrder, err)
	}

	unnamed := regression(t, keras.Input(2), &layers.Dense{Units: 1, Activation: activations.Sigmoid})
	check(t, unnamed.Compile(keras.CompileOptions{Loss: losses.BinaryCrossentropy{}, Metrics: []metrics.Metric{&metrics.BinaryAccuracy{}, &metrics.AUC{}}}))
	points := data.FromStructs([]struct {
		Y bool
		X [2]float64
	}{{}, {Y: true}})
	check(t, errorOf(unnamed.Fit(ctx, points, keras.FitOptions{ClassWeights: map[int]float64{1: 2}, Progress: io.Discard})))

	evaluate := func(model *keras.Model, names ...string) error {
		return errorOf(model.Evaluate(ctx, data.FromTensors(slices.Repeat([]*tf.Tensor{rent}, len(names))...).Named(names...), keras.EvaluateOptions{}))
	}
	expect.Error(t, evaluate(two, "rooms", "area", "rent", "heating"), `input "floor_area"`, `"area"`)
	expect.Error(t, evaluate(two, "rooms", "floor_area", "rent", "target"), `output "heating"`)
	expect.Error(t, evaluate(two, "rooms", "floor_area", "rent", "heating", "rent_sample_weight"), `"heating_sample_weight"`)
	expect.Error(t, evaluate(rentModel(t, "rent"), "rooms", "floor_area", "id", "price"), `["id" "price"]`, `name it "target" or "rent"`)
	expect.Error(t, evaluate(unnamed, "pixels", "label"), `input "input"`)
}
