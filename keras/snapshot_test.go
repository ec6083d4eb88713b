package keras_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// twins outputs the difference of two weights, which are equal between steps.
type twins struct {
	layers.Base
	first, second *tf.Variable
}

func (l *twins) Build(b *layers.Builder) error {
	options := layers.WeightOptions{Initializer: initializers.Zeros{}}
	l.first, l.second = b.Weight("first", tf.Shape{1}, options), b.Weight("second", tf.Shape{1}, options)
	return nil
}

func (l *twins) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	// A gathered weight stays a variable in an export for inference, and the other becomes a constant.
	second := l.second.Gather(c.Scope(), tf.FromSlice([]int32{0}))
	return []*tf.Tensor{inputs[0].Mul(c.Read(l.first).Sub(second))}, nil
}

// step adds 1 to each weight, and spends most of its time between the two.
func (l *twins) step(step *keras.Step) error {
	s := step.Scope()
	err := l.first.AssignAdd(s, []float32{1})
	square := l.first.Read(s).Mul(0).BroadcastTo([]int{200, 200})
	return errors.Join(err, l.second.AssignAdd(s, square.MatMul(square).Sum().Add([]float32{1})))
}

// keepFitting trains a model until the test ends, and returns once it has begun.
func keepFitting(t *testing.T, model *keras.Model) {
	begun, ended := make(chan struct{}), make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	hooks := callbacks.Hooks{EpochEnd: func(context.Context, *callbacks.Run) error { begin(); return nil }}
	go func() {
		defer close(ended)
		defer begin()
		_, err := model.Fit(t.Context(), data.FromTensors(tf.Ones(tf.Float32, 16, 1)), keras.FitOptions{
			Epochs: math.MaxInt, BatchSize: 1, Progress: io.Discard, Callbacks: []callbacks.Callback{hooks},
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-ended })
	<-begun
}

func TestSnapshotsOfLayersThatOtherModelsTrain(t *testing.T) {
	for _, eager := range []bool{false, true} {
		t.Run(fmt.Sprint("eager=", eager), func(t *testing.T) {
			layer, idle := &twins{}, &twins{}
			inner := regression(t, keras.Input(1), layer)
			// One model nests it and another shares its layer. They list their weights in opposite orders.
			for _, list := range [][]layers.Layer{{inner, idle}, {idle, layer}} {
				trained := regression(t, keras.Input(1), list...)
				check(t, trained.Compile(keras.CompileOptions{Eager: eager, TrainStep: func(step *keras.Step) error {
					return errors.Join(layer.step(step), idle.step(step))
				}}))
				keepFitting(t, trained)
			}
			for name, gap := range snapshotsOf(t, inner, layer) {
				for range 4 {
					if got := gap(); got != 0 {
						t.Errorf("%s mixes two steps: the weights differ by %v", name, got)
						break
					}
				}
			}
		})
	}
}

// snapshotsOf returns each way to read the layer's weights, as a function that gives their difference.
func snapshotsOf(t *testing.T, model *keras.Model, layer *twins) map[string]func() float32 {
	ctx, dir, x := t.Context(), t.TempDir(), tf.Ones(tf.Float32, 1, 1)
	difference := func(pair []*tf.Tensor, err error) float32 {
		check(t, err)
		return floats(t, pair[0].Sub(pair[1]))[0]
	}
	predicted := func(exportErr error) float32 {
		check(t, exportErr)
		loaded, err := saving.Load(ctx, dir+"/export")
		check(t, err)
		defer loaded.Close()
		outputs, err := loaded.Predict(ctx, tf.Named{"input": x})
		check(t, err)
		return floats(t, slices.Collect(maps.Values(outputs))...)[0]
	}
	own := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return layers.NewCall(s, false).ApplyWith(model, nil, in...)
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "input", DType: tf.Float32, Shape: tf.Shape{1, 1}}}})
	t.Cleanup(func() { _ = own.Close() })
	spare := &twins{}
	spareModel := regression(t, keras.Input(1), spare)
	return map[string]func() float32{
		"Weights":           func() float32 { return difference(model.Weights()) },
		"a layer's Weights": func() float32 { return difference(layer.Weights()) },
		"Predict": func() float32 {
			y, err := model.Predict(ctx, x)
			check(t, err)
			return floats(t, y)[0]
		},
		"Evaluate": func() float32 {
			logs, err := model.Evaluate(ctx, data.FromTensors(x, x.ZerosLike()), keras.EvaluateOptions{})
			check(t, err)
			return float32(logs["loss"])
		},
		"a traced function": func() float32 {
			y, err := own.Call(nil, x)
			check(t, err)
			return floats(t, y...)[0]
		},
		"SaveWeights": func() float32 {
			check(t, model.SaveWeights(ctx, dir+"/m.weights.h5"))
			check(t, spareModel.LoadWeights(ctx, dir+"/m.weights.h5"))
			return difference(spare.Weights())
		},
		"Export": func() float32 { return predicted(model.Export(ctx, dir+"/export")) },
		"an export for inference": func() float32 {
			return predicted(model.ExportWith(ctx, dir+"/export", keras.ExportOptions{InferenceOnly: true}))
		},
		"saving.Export": func() float32 {
			return predicted(saving.Export(ctx, dir+"/export", saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: own}}}))
		},
		"a checkpoint": func() float32 {
			check(t, saving.WriteCheckpoint(ctx, dir+"/checkpoint", map[string]*tf.Variable{"a": layer.first, "b": layer.second}))
			checkpoint, err := saving.OpenCheckpoint(ctx, dir+"/checkpoint")
			check(t, err)
			check(t, checkpoint.Restore(ctx, map[string]*tf.Variable{"a": spare.first, "b": spare.second}))
			return difference(spare.Weights())
		},
	}
}
