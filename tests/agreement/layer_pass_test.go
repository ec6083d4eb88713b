package agreement

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// layerPass runs a layer forward and backward. It returns the outputs, their
// masks, the added losses, and the gradients of the float feeds and of the
// weights, under the names that testdata/layers.py uses too.
func layerPass(s *tf.Scope, c layerCase, layer layers.Layer, feeds []*tf.Tensor, training bool) (tf.Named, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	feeds = slices.Clone(feeds)
	var names []string
	var sources []gradients.Source
	for i, x := range feeds {
		if x.DType().IsFloat() {
			feeds[i] = tape.Watch(x)
			names, sources = append(names, fmt.Sprint("gradient of feed ", i)), append(sources, feeds[i])
		}
	}
	inputs, args := c.bind(feeds)
	call := layers.NewCall(tape.Scope(), training)
	outputs, err := call.ApplyWith(layer, args, inputs...)
	if err != nil {
		return nil, err
	}
	for i, v := range layers.BaseOf(layer).TrainableVariables() {
		names, sources = append(names, fmt.Sprint("gradient of weight ", i)), append(sources, v)
	}

	results, target := tf.Named{}, tf.Scalar[float32](0)
	if losses := call.Losses(); len(losses) > 0 {
		results["loss"] = tf.AddN(losses...)
		target = results["loss"].Cast(tf.Float32)
	}
	for i, y := range outputs {
		if results[fmt.Sprint("output ", i)] = y; layers.MaskOf(y) != nil {
			results[fmt.Sprint("mask ", i)] = layers.MaskOf(y)
		}
		if y.DType().IsFloat() {
			target = target.Add(y.Cast(tf.Float32).Mul(unevenWeights(y, i)).Sum())
		}
	}
	if len(sources) == 0 {
		return results, nil
	}
	grads, err := tape.GradientWith(target, gradients.Options{Unconnected: gradients.Zeros}, sources...)
	for i, g := range grads {
		results[names[i]] = g.Dense()
	}
	return results, err
}

// A layerMode is one way to pass a batch through a layer.
type layerMode struct{ training, backward bool }

// pass returns the results of the mode, or only the outputs if it has no gradients.
func (m layerMode) pass(s *tf.Scope, c layerCase, feeds []*tf.Tensor) (tf.Named, error) {
	if m.backward {
		return layerPass(s, c, c.Layer, feeds, m.training)
	}
	inputs, args := c.bind(feeds)
	outputs, err := layers.NewCall(s, m.training).ApplyWith(c.Layer, args, inputs...)
	results := tf.Named{}
	for i, y := range outputs {
		results[fmt.Sprint("output ", i)] = y
	}
	return results, err
}

// unevenWeights makes each element of an output count differently in the gradient's target.
func unevenWeights(y *tf.Tensor, phase int) *tf.Tensor {
	positions := tf.Range(0, y.DynamicSize(), 1).Add(phase).Cast(tf.Float32)
	return positions.Cos().ReshapeTo(y.DynamicShape()).StopGradient()
}

// tracedLayerPass is layerPass in one traced function, which knows no batch size.
func tracedLayerPass(c layerCase, layer layers.Layer, training bool) (tf.Named, error) {
	pass := func(s *tf.Scope, feeds []*tf.Tensor) (tf.Named, error) {
		return layerPass(s, c, layer, feeds, training)
	}
	return traceNamed(pass, tf.FunctionOptions{Name: "pass", Inputs: c.specs()}, c.feeds())
}

// traceNamed calls a pass once, as a traced function.
func traceNamed(pass func(*tf.Scope, []*tf.Tensor) (tf.Named, error), options tf.FunctionOptions, feeds []*tf.Tensor) (tf.Named, error) {
	var names []string
	step := tf.NewFunction(func(s *tf.Scope, feeds []*tf.Tensor) (outputs []*tf.Tensor, err error) {
		results, err := pass(s, feeds)
		names = slices.Sorted(maps.Keys(results))
		for _, name := range names {
			outputs = append(outputs, results[name])
		}
		return outputs, err
	}, options)
	defer step.Close()
	outputs, err := step.Call(nil, feeds...)
	results := tf.Named{}
	for i, y := range outputs {
		results[names[i]] = y
	}
	return results, err
}

// unevenLayerWeights builds a layer, and returns weights that are neither zeros nor ones.
func unevenLayerWeights(t *testing.T, c layerCase) (weights []*tf.Tensor) {
	t.Helper()
	base := layers.BaseOf(c.Layer)
	inputs, args := c.bind(c.feeds())
	if _, err := layers.ApplyWith(c.Layer, args, inputs...); err != nil {
		t.Fatal(err)
	}
	if err := base.Initialize(1); err != nil {
		t.Fatal(err)
	}
	for i, v := range base.Variables() {
		value := v.Read(nil)
		if v.DType().IsFloat() && c.Prepare == nil {
			value = value.Add(reference.Uniform(int64(i), v.DType(), -0.3, 0.3, v.Shape()...))
		}
		weights = append(weights, value)
	}
	return weights
}

// restartLayer undoes whatever a pass has changed.
func restartLayer(t *testing.T, layer layers.Layer, weights []*tf.Tensor) {
	t.Helper()
	base := layers.BaseOf(layer)
	if err := errors.Join(base.SetWeights(weights), base.ResetState(), base.Reseed(2)); err != nil {
		t.Fatal(err)
	}
}

// observeLayer runs a pass from the given weights, and adds the weights that it leaves to its results.
func observeLayer(t *testing.T, layer layers.Layer, weights []*tf.Tensor, pass func() (tf.Named, error)) tf.Named {
	t.Helper()
	restartLayer(t, layer, weights)
	results, err := pass()
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range layers.BaseOf(layer).Variables() {
		results[fmt.Sprint("weight ", i)] = v.Read(nil)
	}
	return results
}

func compareLayerResults(t *testing.T, label string, got, want tf.Named) {
	t.Helper()
	names := slices.Sorted(maps.Keys(want))
	if gotNames := slices.Sorted(maps.Keys(got)); !slices.Equal(gotNames, names) {
		t.Fatalf("%s: got %q, want %q", label, gotNames, names)
	}
	for _, name := range names {
		reference.Near(t, label+": "+name, got[name], want[name], layerTolerance)
	}
}

// layerTolerance allows for float32 sums of some hundred terms in another order.
const layerTolerance = 2e-5
