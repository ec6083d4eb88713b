package agreement

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

const layerScript = "testdata/layers.py"

// kerasLayer is what Python makes of a case.
type kerasLayer struct {
	Config              string // as Keras writes it
	Weights             []*tf.Tensor
	Inference, Training tf.Named
}

// TestLayersAgreeWithKeras sends each case's config and weights to Python, and
// compares eager passes in inference and in training. What Python sends back
// makes a second layer, which must give the same results in a traced pass, and
// as a model that is exported and loaded.
func TestLayersAgreeWithKeras(t *testing.T) {
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		weights := unevenLayerWeights(t, c)
		eager := func(training bool) tf.Named {
			return observeLayer(t, c.Layer, weights, func() (tf.Named, error) { return layerPass(nil, c, c.Layer, c.feeds(), training) })
		}
		inference, training := eager(false), eager(true)

		var python kerasLayer
		request := layerRequest(t, c, weights)
		request["modes"], request["defaults"] = []bool{false, true}, defaultLayerConfig(t, c.Layer)
		if c.Random {
			request["modes"] = []bool{false}
		}
		reference.Call(t, layerScript, "run", request, &python)
		compareLayerResults(t, "inference", inference, python.Inference)
		if c.Random {
			compareLayerStatistics(t, c, weights, false)
		} else {
			compareLayerResults(t, "training", training, python.Training)
		}

		twin := decodeLayer(t, python.Config)
		model := layerModel(t, c, twin)
		defer model.Close()
		reference.Call(t, layerScript, "same_config", map[string]any{"config": python.Config, "second": encodeLayer(t, twin)}, nil)
		traced := observeLayer(t, twin, python.Weights, func() (tf.Named, error) { return tracedLayerPass(c, twin, true) })
		compareLayerResults(t, "traced", traced, training)

		restartLayer(t, twin, python.Weights)
		compareExportedLayer(t, c, model, inference)
	})
}

func TestEveryLayerHasACase(t *testing.T) {
	covered := map[reflect.Type]bool{}
	for _, c := range allLayerCases() {
		covered[reflect.TypeOf(c.Layer)] = true
	}
	for _, layer := range builtInLayers() {
		if !covered[reflect.TypeOf(layer)] {
			t.Errorf("%s has no case in a layer_cases_*_test.go", layers.ClassName(layer))
		}
	}
}

// builtInLayers has a zero value of each registered type that package layers exports.
func builtInLayers() (list []layers.Layer) {
	for _, layer := range layers.Classes() {
		t := reflect.TypeOf(layer).Elem()
		if t.PkgPath() == reflect.TypeFor[layers.Base]().PkgPath() && t.Name()[0] <= 'Z' {
			list = append(list, layer)
		}
	}
	return list
}

// TestLayersComputeIn16Bits wants the outputs of float32, to the precision of the dtype, and finite gradients.
func TestLayersComputeIn16Bits(t *testing.T) {
	for policy, tolerance := range map[layers.Policy]float64{layers.MixedFloat16: 1.0 / 64, layers.MixedBFloat16: 1.0 / 8} {
		t.Run(string(policy), func(t *testing.T) {
			forEachLayerCase(t, func(t *testing.T, c layerCase) {
				if c.No16Bit != "" {
					t.Skip(c.No16Bit)
				}
				weights := unevenLayerWeights(t, c)
				run := func() tf.Named {
					return observeLayer(t, c.Layer, weights, func() (tf.Named, error) { return layerPass(nil, c, c.Layer, c.feeds(), true) })
				}
				want := run()
				layers.BaseOf(c.Layer).Policy = policy
				for name, got := range run() {
					if !got.DType().IsFloat() {
						continue
					}
					if finite, err := tf.Value[bool](got.Cast(tf.Float32).IsFinite().All()); !finite {
						t.Errorf("%s is not finite: %v %v", name, got, err)
					}
					if strings.HasPrefix(name, "output") && !c.Random {
						reference.Near(t, name, got.Cast(want[name].DType()), want[name], tolerance)
					}
				}
			})
		})
	}
}

// layerRequest describes a case to Python, which finds the tensors among the feeds.
func layerRequest(t *testing.T, c layerCase, weights []*tf.Tensor) map[string]any {
	next := 0
	place := func(x *tf.Tensor) map[string]int {
		at := map[string]int{"feed": next}
		if next++; layers.MaskOf(x) != nil {
			at["mask"] = next
			next++
		}
		return at
	}
	places := func(list []*tf.Tensor) (all []map[string]int) {
		for _, x := range list {
			all = append(all, place(x))
		}
		return all
	}
	inputs, args := places(c.In), map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		switch arg := c.Args[name].(type) {
		case *tf.Tensor:
			args[name] = place(arg)
		case []*tf.Tensor:
			args[name] = places(arg)
		default:
			args[name] = arg
		}
	}
	return map[string]any{"config": encodeLayer(t, c.Layer), "weights": weights, "feeds": c.feeds(), "inputs": inputs, "args": args}
}

func encodeLayer(t *testing.T, layer layers.Layer) string {
	t.Helper()
	text, err := layers.Marshal(layer)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decodeLayer(t *testing.T, text string) layers.Layer {
	t.Helper()
	layer, err := layers.Unmarshal([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return layer
}

// defaultLayerConfig is what the zero value of the layer's type stands for.
func defaultLayerConfig(t *testing.T, layer layers.Layer) string {
	return encodeLayer(t, reflect.New(reflect.TypeOf(layer).Elem()).Interface().(layers.Layer))
}

// layerModel returns the model that applies a layer to the feeds of a case.
func layerModel(t *testing.T, c layerCase, layer layers.Layer) *keras.Model {
	t.Helper()
	var feeds []*tf.Tensor
	for _, spec := range c.specs() {
		options := keras.InputOptions{Name: spec.Name, DType: spec.DType, BatchSize: max(spec.Shape[0], 0)}
		feeds = append(feeds, keras.InputWith(options, spec.Shape[1:]...))
	}
	inputs, args := c.bind(feeds)
	outputs, err := layers.ApplyWith(layer, args, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	for i, y := range outputs {
		outputs[i] = layers.Apply(&layers.Identity{Base: layers.Base{Name: fmt.Sprint("y", i)}}, y)
	}
	model, err := keras.Functional(feeds, outputs)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func compareExportedLayer(t *testing.T, c layerCase, model *keras.Model, want tf.Named) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	if err := model.Export(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	saved, err := saving.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer saved.Close()
	inputs := tf.Named{}
	for i, x := range c.feeds() {
		inputs[fmt.Sprint("x", i)] = x
	}
	got, err := saved.Predict(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	for i, symbolic := range model.Outputs() {
		y := want[fmt.Sprint("output ", i)]
		reference.Near(t, fmt.Sprint("exported: output ", i), got[fmt.Sprint("y", i)], y, layerTolerance)
		if shape := symbolic.Shape(); y.Rank() > 0 && !c.DynamicOutput && (shape == nil || !shape[1:].Equal(y.Shape()[1:])) {
			t.Errorf("the model gives output %d the shape %v, but it is %v", i, shape, y.Shape())
		}
	}
}

// compareLayerStatistics has both sides train on many copies of the batch, and compares what they draw.
func compareLayerStatistics(t *testing.T, c layerCase, weights []*tf.Tensor, xla bool) {
	t.Helper()
	const copies = 500
	calls := 1
	if c.PerBatch {
		calls = copies
	}
	var feeds, drawn []*tf.Tensor
	for _, x := range c.feeds() {
		feeds = append(feeds, tf.Concat(0, slices.Repeat([]*tf.Tensor{x}, copies/calls)...))
	}
	restartLayer(t, c.Layer, weights)
	draw := func(s *tf.Scope, feeds ...*tf.Tensor) ([]*tf.Tensor, error) {
		results, err := layerMode{training: true}.pass(s, c, feeds)
		return []*tf.Tensor{results["output 0"]}, err
	}
	call := draw
	if xla || c.PerBatch {
		traced := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return draw(s, in...) }, tf.FunctionOptions{XLA: xla})
		defer traced.Close()
		call = traced.Call
	}
	for range calls {
		outputs, err := call(nil, feeds...)
		succeed(t, err)
		drawn = append(drawn, outputs...)
	}
	request := layerRequest(t, c, weights)
	request["feeds"], request["copies"], request["calls"], request["drawn"] = feeds, copies, calls, tf.Concat(0, drawn...)
	reference.Call(t, layerScript, "same_statistics", request, nil)
}
