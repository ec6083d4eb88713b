package keras_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

var check = expect.NoError

func errorOf[T any](_ T, err error) error { return err }

func floats(t testing.TB, tensors ...*tf.Tensor) (all []float32) {
	t.Helper()
	for _, x := range tensors {
		values, err := tf.Values[float32](x)
		check(t, err)
		all = append(all, values...)
	}
	return all
}

// regression returns a seeded sequential model that is compiled for squared error.
func regression(t testing.TB, input *tf.Tensor, list ...layers.Layer) *keras.Model {
	t.Helper()
	model, err := keras.Sequential(input, list...)
	check(t, err)
	t.Cleanup(func() { check(t, model.Close()) })
	check(t, model.Initialize(1))
	check(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: 0.05}, Loss: losses.MeanSquaredError{}}))
	return model
}

func TestMistakesAreNamed(t *testing.T) {
	ctx, x, y := t.Context(), tf.Ones(tf.Float32, 6, 2), tf.Ones(tf.Float32, 6, 1)
	ds, a, b := data.FromTensors(x, y), keras.Input(2), keras.InputWith(keras.InputOptions{Name: "b"}, 2)
	model := regression(t, a, &layers.Dense{Units: 1})
	fit := func(m *keras.Model, ds *data.Dataset, options keras.FitOptions) error {
		options.Progress = io.Discard
		return errorOf(m.Fit(ctx, ds, options))
	}
	frozen, closed, lossless := regression(t, a, &layers.Dense{Units: 1}), regression(t, a, &layers.Dense{Units: 1}), regression(t, a, &layers.Dense{Units: 1})
	layers.BaseOf(frozen.Layers()[0]).Frozen = true
	check(t, closed.Close())
	check(t, lossless.Compile(keras.CompileOptions{}))
	named := func() layers.Layer { return &layers.Flatten{Base: layers.Base{Name: "twin"}} }

	for want, err := range map[string]error{
		"at least one layer":            errorOf(keras.Sequential(a)),
		"must come from keras.Input":    errorOf(keras.Sequential(x, named())),
		"sizes of an input":             errorOf(keras.Sequential(keras.Input(-3), named())),
		`"twin" is used twice`:          errorOf(keras.Sequential(a, named(), named())),
		"must have a known size":        errorOf(keras.Sequential(keras.Input(tf.Unknown), &layers.Dense{Units: 1})),
		`depend on an input "b"`:        errorOf(keras.Functional([]*tf.Tensor{a}, []*tf.Tensor{a.Add(b)})),
		"input 1 is given twice":        errorOf(keras.Functional([]*tf.Tensor{a, a}, []*tf.Tensor{a})),
		`its layers are ["dense"]`:      errorOf(model.Layer("conv")),
		"want 2 weights, got 1":         model.SetWeights([]*tf.Tensor{x}),
		"for weight 0 (kernel)":         model.SetWeights([]*tf.Tensor{x, y}),
		"each of the model's 1 outputs": model.Compile(keras.CompileOptions{Outputs: make([]keras.OutputOptions, 2)}),
		"was not made by Sequential":    new(keras.Model).Compile(keras.CompileOptions{}),
		`for input "input"`:             errorOf(model.Predict(ctx, y)),
		"want 1 inputs, got 2":          errorOf(model.Predict(ctx, x, x)),
		"is closed":                     errorOf(closed.Predict(ctx, x)),
		"call Compile first":            fit(closed, ds, keras.FitOptions{}),
		"call Compile again":            fit(frozen, ds, keras.FitOptions{}),
		"there is no loss":              fit(lossless, ds, keras.FitOptions{}),
		"then 1 targets":                fit(model, data.FromTensors(x), keras.FitOptions{}),
		"no samples":                    fit(model, ds.Take(0), keras.FitOptions{}),
		"the dataset is nil":            fit(model, nil, keras.FitOptions{}),
		"batch size of 1 or more":       fit(model, ds, keras.FitOptions{BatchSize: -1}),
		"Epochs must not be negative":   fit(model, ds, keras.FitOptions{Epochs: -1}),
		"does not divide 6 samples":     fit(model, ds, keras.FitOptions{ValidationSplit: 0.99}),
		"needs whole arrays":            fit(model, ds.Batch(2), keras.FitOptions{ValidationSplit: 0.5}),
		"want classes from 0 to":        fit(model, ds, keras.FitOptions{ClassWeights: map[int]float64{1 << 40: 1}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check(t, fit(model, ds, keras.FitOptions{}))
}

func TestAChainOfAThousandLayers(t *testing.T) {
	chain := make([]layers.Layer, 1000)
	for i := range chain {
		chain[i] = &layers.Rescaling{Scale: 1, Offset: 1}
	}
	model := regression(t, keras.Input(1), chain...)
	y, err := model.Predict(t.Context(), tf.Zeros(tf.Float32, 1, 1))
	if last, _ := model.Layer("rescaling_999"); err != nil || floats(t, y)[0] != 1000 || last != chain[999] {
		t.Errorf("got %v, %v", y, err)
	}
}

func TestPredictEqualsACallAtAnyLength(t *testing.T) {
	model := regression(t, keras.Input(3), &layers.Dense{Units: 2})
	for _, rows := range []int{0, 1, 2, 3, 32, 33, 70, 5} {
		x := reference.Normal(1, tf.Float32, rows, 3)
		got, err := model.Predict(t.Context(), x)
		check(t, err)
		reference.Near(t, "prediction", got, layers.Apply(model, x), 1e-6)
	}
}

func TestAModelFromTheMiddleSharesWeightsAndOutlivesTheFirst(t *testing.T) {
	whole := regression(t, keras.Input(3), &layers.Dense{Units: 2}, &layers.Dense{Units: 1})
	head, err := keras.Functional([]*tf.Tensor{whole.LayerOutput("dense")}, whole.Outputs())
	check(t, err)
	defer head.Close()
	x := reference.Normal(1, tf.Float32, 4, 3)
	features, want := layers.Apply(whole.Layers()[0], x), layers.Apply(whole, x)
	check(t, whole.Close())
	reference.Near(t, "head", layers.Apply(head, features), want, 0)
	if err := layers.Apply(whole.Layers()[0], x).Err(); !errors.Is(err, tf.FailedPrecondition) {
		t.Errorf("a layer that only the closed model had gives %v", err)
	}
}

func TestRefusedShapesLeaveAModelSound(t *testing.T) {
	model := regression(t, keras.Input(2, 3), &layers.Flatten{}, &layers.Dense{Units: 1})
	for size := 4; size < 12; size++ {
		if _, err := model.Predict(t.Context(), tf.Ones(tf.Float32, 1, 2, size)); !errors.Is(err, tf.InvalidArgument) {
			t.Errorf("size %d gives %v", size, err)
		}
		check(t, errorOf(model.Predict(t.Context(), tf.Ones(tf.Float32, size, 2, 3))))
	}
	if _, err := model.Predict(t.Context(), tf.Ones(tf.Float32, 1, 3, 2)); err == nil {
		t.Error("a transposed sample was accepted")
	}
}

func TestANestedModelClosesWithTheModelThatHasIt(t *testing.T) {
	inner := regression(t, keras.Input(1), &layers.Dense{Units: 1})
	outer := regression(t, keras.Input(1), inner)
	check(t, inner.Close())
	check(t, errorOf(outer.Predict(t.Context(), tf.Ones(tf.Float32, 1, 1))))
	check(t, outer.Close())
	if _, err := inner.Weights(); err == nil {
		t.Error("the nested model is still open")
	}
}

func TestAMaskCrossesPlainOpsWhenCarried(t *testing.T) {
	tokens := keras.Input(3)
	vectors := layers.Apply(&layers.Embedding{InputDim: 5, OutputDim: 2, MaskZero: true}, tokens)
	model, err := keras.Functional([]*tf.Tensor{tokens}, []*tf.Tensor{layers.WithMask(vectors.Mul(2), layers.MaskOf(vectors))})
	check(t, err)
	defer model.Close()
	mask, err := tf.Values[bool](layers.MaskOf(layers.Apply(model, tf.FromSlice([]int32{4, 0, 1}, 1, 3))))
	if !slices.Equal(mask, []bool{true, false, true}) {
		t.Errorf("got %v, %v", mask, err)
	}
}

func TestAModelsPolicyReachesItsLayers(t *testing.T) {
	x := reference.Normal(1, tf.Float32, 16, 3)
	for _, policy := range []layers.Policy{layers.MixedBFloat16, layers.MixedFloat16} {
		model := regression(t, keras.Input(3), &layers.Dense{Units: 8, Activation: activations.ReLU}, &layers.BatchNormalization{}, &layers.Dense{Units: 3})
		exact := layers.Apply(model, x)
		model.Policy = policy
		rounded := layers.Apply(model, x)
		reference.Near(t, string(policy), rounded, exact, 0.03)
		if slices.Equal(floats(t, rounded), floats(t, exact)) {
			t.Errorf("%s computes in float32", policy)
		}
		check(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{LearningRate: 0.05}, Loss: losses.MeanSquaredError{}}))
		history, err := model.Fit(t.Context(), data.FromTensors(x, x), keras.FitOptions{Epochs: 20, Progress: io.Discard})
		check(t, err)
		if loss := history.Series("loss"); !(loss[19] < loss[0]/2) || model.Variables()[0].DType() != tf.Float32 {
			t.Errorf("%s: got the losses %v", policy, loss)
		}
	}
}
