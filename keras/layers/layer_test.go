package layers_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// scripted is a layer whose methods are fields.
type scripted struct {
	layers.Base
	build func(*layers.Builder)
	call  func(*layers.Call, []*tf.Tensor) []*tf.Tensor
}

func (l *scripted) Build(b *layers.Builder) error {
	if l.build != nil {
		l.build(b)
	}
	return nil
}

func (l *scripted) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if l.call == nil {
		return inputs, nil
	}
	return l.call(c, inputs), nil
}

func floatsOf(t *testing.T, x *tf.Tensor) []float32 {
	t.Helper()
	values, err := tf.Values[float32](x.Cast(tf.Float32))
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestMistakesAreNamed(t *testing.T) {
	x := tf.Ones(tf.Float32, 2, 3)
	built := &layers.Dense{Base: layers.Base{Name: "hidden"}, Units: 1}
	layers.Apply(built, x)
	withArgs := func(args layers.Args) *tf.Tensor {
		_, err := layers.ApplyWith(built, args, x)
		return tf.Failed(err)
	}
	stray := &scripted{call: func(c *layers.Call, in []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{c.Apply(built, in...)} }}
	loop := &scripted{}
	loop.build = func(b *layers.Builder) { b.Sublayer("self", loop) }
	for want, y := range map[string]*tf.Tensor{
		"Units: must be set":                      layers.Apply(&layers.Dense{}, x),
		"Rate: must be at most 1":                 layers.Apply(&layers.Dropout{Rate: 2}, x),
		`Dense "hidden": `:                        layers.Apply(built, tf.Ones(tf.Float32, 2, 4)),
		"built for size 3":                        layers.Apply(built, tf.Ones(tf.Float32, 2, 4)),
		"built for 1 inputs, got 2":               layers.Apply(built, x, x),
		"want 1 input, got 0":                     layers.Apply(&layers.Flatten{}),
		"input 0 is missing":                      layers.Apply(built, nil),
		"want rank 2 or more":                     layers.Apply(&layers.Dense{Units: 1}, tf.Scalar[float32](1)),
		"want rank 8 or more":                     layers.Apply(&layers.BatchNormalization{Axis: 7}, x),
		"cannot take the shape":                   layers.Apply(&layers.Reshape{TargetShape: []int{-1, 2}}, x),
		"a slice of numbers for Scale":            layers.Apply(&layers.Rescaling{Scale: "big"}, x),
		"unknown policy":                          layers.Apply(&layers.Flatten{Base: layers.Base{Policy: "int3"}}, x),
		"the layer is nil":                        layers.Apply((*layers.Dense)(nil), x),
		"2 outputs: use ApplyWith":                layers.Apply(&scripted{}, x, x),
		"returned no tensor":                      layers.Apply(&scripted{}),
		"without naming it to Builder.Sublayer":   layers.Apply(stray, x),
		"contains the layer itself":               layers.Apply(loop, x),
		`takes no argument "initial_state"`:       withArgs(layers.Args{"initial_state": x}),
		"want a bool for argument training, got ": withArgs(layers.Args{"training": 1}),
	} {
		if err := y.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSettingsAreReadOnce(t *testing.T) {
	x := tf.Ones(tf.Float32, 1, 6)
	layer := &layers.Reshape{TargetShape: []int{2, 3}}
	layers.Apply(layer, x)
	layer.TargetShape[0], layer.TargetShape[1] = 3, 2
	if shape := layers.Apply(layer, x).Shape(); !shape.Equal(tf.Shape{1, 2, 3}) {
		t.Errorf("got shape %v", shape)
	}
	saved, err := config.EncodeValue[layers.Layer](layer)
	if text, _ := json.Marshal(saved); err != nil || !strings.Contains(string(text), `"target_shape":[2,3]`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestWeightsAreInKerasOrder(t *testing.T) {
	shared := &Gain{}
	layer := &scripted{build: func(b *layers.Builder) {
		b.Sublayer("first", shared, b.Input())
		b.Weight("count", tf.Shape{}, layers.WeightOptions{DType: tf.Int64})
		b.Weight("own", tf.Shape{2}, layers.WeightOptions{})
		b.Sublayers("again", shared)
		b.State("state", tf.Shape{1})
	}}
	if err := layers.Build(layer, tf.Spec{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 2}}); err != nil {
		t.Fatal(err)
	}
	expect := func(variables []*tf.Variable, want string) {
		t.Helper()
		var names []string
		for _, v := range variables {
			names = append(names, v.Name())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(layer.Variables(), "own count factors")
	expect(layer.StateVariables(), "state")
	expect(layer.TrainableVariables(), "own factors")
	shared.Frozen = true
	expect(layer.TrainableVariables(), "own")
	shared.Frozen, layer.Frozen = false, true
	expect(layer.TrainableVariables(), "")
}

func TestMasksNeverChangeTheCallersTensor(t *testing.T) {
	x, mask := tf.Ones(tf.Float32, 1, 2, 3), tf.FromSlice([]bool{true, false}, 1, 2)
	out, err := layers.ApplyWith(&layers.Dropout{Rate: 0.5}, layers.Args{"mask": mask}, x)
	if err != nil || layers.MaskOf(out[0]) == nil || layers.MaskOf(x) != nil {
		t.Fatalf("the mask is not on the output alone: %v", err)
	}
	mixed := layers.Apply(&layers.Dense{Base: layers.Base{Policy: layers.MixedBFloat16}, Units: 2}, out[0])
	if mixed.DType() != tf.BFloat16 || !slices.Equal(floatsOf(t, layers.MaskOf(mixed)), []float32{1, 0}) {
		t.Errorf("a cast lost the mask of %v", mixed)
	}
	if layers.MaskOf(layers.Apply(&layers.Flatten{}, out[0])) != nil || layers.MaskOf(out[0].Mul(2)) != nil {
		t.Error("Flatten or a plain op kept the mask")
	}
}

func TestDropoutDropsItsRateOnlyInTraining(t *testing.T) {
	x, layer := tf.Ones(tf.Float32, 100, 100), &layers.Dropout{Rate: 0.25}
	if least := floatsOf(t, layers.Apply(layer, x).Min())[0]; least != 1 {
		t.Errorf("outside training a value became %v", least)
	}
	draw := func() *tf.Tensor { return layers.NewCall(nil, true).Apply(layer, x) }
	reseeded := func() *tf.Tensor {
		if err := layer.Reseed(7); err != nil {
			t.Fatal(err)
		}
		return draw()
	}
	first := reseeded()
	dropped, mean := floatsOf(t, first.Equal(0).Cast(tf.Float32).Mean())[0], floatsOf(t, first.Mean())[0]
	if math.Abs(float64(dropped)-0.25) > 0.02 || math.Abs(float64(mean)-1) > 0.03 {
		t.Errorf("dropped %v, leaving the mean %v", dropped, mean)
	}
	if slices.Equal(floatsOf(t, first), floatsOf(t, draw())) || !slices.Equal(floatsOf(t, first), floatsOf(t, reseeded())) {
		t.Error("want new choices in each call, and the same after Reseed")
	}
}

func TestFrozenBatchNormalizationKeepsItsStatistics(t *testing.T) {
	x := tf.FromSlice([]float32{1, 3}, 2, 1)
	for frozen, want := range map[bool]float32{false: 1, true: 0} {
		layer := &layers.BatchNormalization{Base: layers.Base{Frozen: frozen}, Momentum: new(0.5)}
		layers.NewCall(nil, true).Apply(layer, x)
		if weights, err := layer.Weights(); err != nil || floatsOf(t, weights[2])[0] != want {
			t.Errorf("frozen %v: got %v, %v, want the moving mean %v", frozen, weights, err, want)
		}
	}
}

func TestOwnLayersPassThroughConfig(t *testing.T) {
	if err := layers.Register("demo>Gain", &Gain{}); err != nil {
		t.Fatal(err)
	}
	saved, err := config.EncodeValue[layers.Layer](&Gain{Base: layers.Base{Name: "g", Frozen: true, Policy: layers.MixedFloat16}, Start: 2})
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := config.DecodeValue[layers.Layer](saved)
	if g, ok := loaded.(*Gain); !ok || g.Name != "g" || !g.Frozen || g.Policy != layers.MixedFloat16 || g.Start != 2 {
		t.Errorf("got %+v, %v from %v", loaded, err, saved)
	}
}

func TestFirstUseFromManyGoroutinesBuildsOnce(t *testing.T) {
	layer, results := &layers.Dense{Units: 3}, make([]*tf.Tensor, 8)
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() { results[i] = layers.Apply(layer, tf.Ones(tf.Float32, 1, 2)) })
	}
	callers.Wait()
	for _, y := range results {
		if !slices.Equal(floatsOf(t, y), floatsOf(t, results[0])) {
			t.Errorf("got %v and %v", y, results[0])
		}
	}
}
