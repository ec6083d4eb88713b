package agreement

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// Each image has one channel lit, which is its class. So the mean of a mixed image must be its mixed label.
func TestLabelsAreMixedAsTheirImagesAre(t *testing.T) {
	const side = 64
	labels := tf.Eye(tf.Float32, 6)
	images := labels.Reshape(6, 1, 1, 6).Tile(1, side, side, 1)
	for layer, tolerance := range map[layers.Layer]float64{
		&layers.MixUp{Alpha: 2, Seed: new(int64(1))}:                       1e-4,
		&layers.Mosaic{Seed: new(int64(1))}:                                1e-4,
		&layers.CutMix{Factor: layers.Interval{1, 1}, Seed: new(int64(1))}: 2.0 / side, // A box has whole pixels.
	} {
		mixed, err := layers.NewCall(nil, true).ApplyWith(layer, nil, images, labels)
		succeed(t, err)
		reference.Near(t, layers.ClassName(layer), mixed[1], mixed[0].Mean(1, 2), tolerance)
		if reference.Compare(mixed[1], labels, 0.1) == nil {
			t.Errorf("%s mixes nothing", layers.ClassName(layer))
		}
		succeed(t, layer.Close())
	}
	expect.Error(t, expect.ErrorOf(layers.ApplyWith(&layers.MixUp{}, nil, images, idBatch(6, 6, 1))), "one-hot")

	tiny := &layers.MixUp{Alpha: 1e-6}
	defer tiny.Close()
	reference.Near(t, "with a tiny Alpha", layers.NewCall(nil, true).Apply(tiny, images.OnesLike()), images.OnesLike(), 1e-5)
}

func TestLayersThatTakeDictsTravelInFiles(t *testing.T) {
	named := func(name string, dims ...int) *tf.Tensor {
		return keras.InputWith(keras.InputOptions{Name: name}, dims...)
	}
	inputs := []*tf.Tensor{named("images", 3, 4, 1), named("labels", 2), named("boxes", 2, 4)}
	mixed, err := layers.ApplyWith(&layers.CutMix{}, nil, inputs[0], inputs[1])
	succeed(t, err)
	outputs, err := layers.ApplyWith(&layers.MaxNumBoundingBoxes{MaxNumber: 3, BoundingBoxFormat: "xyxy"}, nil, inputs[2], mixed[1], mixed[0])
	succeed(t, err)
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) { return keras.Functional(inputs, outputs) })
	dir, x := t.TempDir(), floatBatches([]int{2, 3, 4, 1}, []int{2, 2}, []int{2, 2, 4})
	succeed(t, model.Save(t.Context(), filepath.Join(dir, "go.keras")))
	var python []*tf.Tensor
	reference.Call(t, layerScript, "predict_and_save", map[string]any{"folder": dir, "inputs": x}, &python)
	again, err := keras.Load(t.Context(), filepath.Join(dir, "python.keras"))
	succeed(t, err)
	defer again.Close()
	reference.NearEach(t, "Python", python, fixture.PredictAll(t, model, x), layerTolerance)
	reference.NearEach(t, "loaded", fixture.PredictAll(t, again, x), python, layerTolerance)
}

func TestElasticFillModesContinueAnImage(t *testing.T) {
	// On a ramp, a pixel's new value tells from where it was read.
	ramp := tf.Range(0, 40, 1).Cast(tf.Float32).Reshape(1, 1, 40, 1).Tile(1, 40, 1, 1)
	moved := func(mode layers.FillMode) *tf.Tensor {
		layer := &layers.RandomElasticTransform{
			Factor: layers.Interval{1, 1}, Scale: layers.Interval{1, 1}, FillMode: mode, FillValue: 99, Interpolation: layers.Nearest, Seed: new(int64(3)),
		}
		defer layer.Close()
		return layers.NewCall(nil, true).Apply(layer, ramp)
	}
	wrapped, outside := moved(layers.FillWrap), moved(layers.FillConstant).Equal(99)
	if some, err := tf.Value[bool](outside.Any()); !some {
		t.Fatalf("no pixel comes from outside: %v", err)
	}
	source := wrapped.Sub(wrapped.Sub(ramp).Div(40).Round().Mul(40))
	reference.Near(t, "nearest", moved(layers.FillNearest), source.Clip(0, 39), 0)
	reference.Near(t, "mirror", moved(layers.FillMirror), source.Abs().Minimum(source.Neg().Add(78)), 0)
	reference.Near(t, "reflect", moved(layers.FillReflect), source.Maximum(source.Neg().Sub(1)).Minimum(source.Neg().Add(79)), 0)
}

func TestAModelWithARandomCropTrainsAndPredicts(t *testing.T) {
	x, y := floatBatch(4, 8, 12, 1), floatBatch(4, 1)
	build := func(height, width int, crop, collapse layers.Layer) *keras.Model {
		model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
			return keras.Sequential(keras.Input(height, width, 1), crop, collapse, &layers.Dense{Units: 1})
		})
		return model
	}
	pick := tf.Range(0, 16, 1).Cast(tf.Float32).Reshape(16, 1)
	want := layers.Apply(&layers.Resizing{Height: 4, Width: 4, CropToAspectRatio: true}, x).Reshape(4, 16).MatMul(pick)
	nested, err := keras.Sequential(keras.Input(8, 12, 1), &layers.RandomCrop{Height: 4, Width: 4})
	succeed(t, err)
	for _, model := range []*keras.Model{
		build(8, 12, &layers.RandomCrop{Height: 4, Width: 4}, &layers.Flatten{}),
		build(tf.Unknown, tf.Unknown, &layers.RandomCrop{Height: 4, Width: 4}, &layers.Flatten{}),
		build(8, 12, nested, &layers.Flatten{}),
	} {
		succeed(t, model.SetWeights(layerInputs(pick, tf.Zeros(tf.Float32, 1))))
		reference.Near(t, "resized", fixture.PredictAll(t, model, layerInputs(x))[0], want, layerTolerance)
		succeed(t, model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}}))
		succeed(t, expect.ErrorOf(model.Fit(t.Context(), data.FromTensors(x, y), keras.FitOptions{ValidationSplit: 0.5, Progress: io.Discard})))
	}

	// Where Keras can predict, it does so on the whole images.
	pooled := build(8, 12, &layers.RandomCrop{Height: 4, Width: 4}, &layers.GlobalAveragePooling2D{})
	succeed(t, pooled.SetWeights(layerInputs(tf.Ones(tf.Float32, 1, 1), tf.Zeros(tf.Float32, 1))))
	reference.Near(t, "uncropped", fixture.PredictAll(t, pooled, layerInputs(x))[0], x.Mean(1, 2), layerTolerance)
}

func TestACroppingFromAFileMayLeaveNothing(t *testing.T) {
	config := encodeLayer(t, &layers.Cropping3D{})
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.Input(2, 3, 4, 1), decodeLayer(t, config), &layers.Flatten{})
	})
	if y := fixture.PredictAll(t, model, layerInputs(floatBatch(3, 2, 3, 4, 1)))[0]; !y.Shape().Equal(tf.Shape{3, 0}) {
		t.Errorf("got %v, want three empty rows", y)
	}
	expect.Error(t, layers.Apply(decodeLayer(t, strings.ReplaceAll(config, "[1,1]", "[2,1]")), keras.Input(2, 3, 4, 1)).Err(), "leaves nothing")
}
