package agreement

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const recurrentScript = "testdata/recurrent.py"

// paddedTokens has padding last, first and in the middle.
func paddedTokens() *tf.Tensor {
	return tf.FromSlice([]int32{3, 1, 4, 0, 0, 0, 0, 2, 6, 5, 1, 0, 0, 3, 2, 4, 4, 1, 5, 6}, 4, 5)
}

// leakyCell is a cell as users write them. Its output is not its state.
type leakyCell struct {
	layers.Base
	dense layers.Layer
}

func (l *leakyCell) StateSizes() []int { return []int{3} }
func (l *leakyCell) OutputSize() int   { return 1 }

func (l *leakyCell) Build(b *layers.Builder) error {
	l.dense = &layers.Dense{Units: 3}
	b.Sublayer("dense", l.dense, b.Inputs()[0])
	return nil
}

func (l *leakyCell) Call(c *layers.Call, in []*tf.Tensor) ([]*tf.Tensor, error) {
	state := c.Apply(l.dense, in[0]).Add(in[1].Mul(0.5)).Tanh()
	return []*tf.Tensor{state.Sum(1, tf.KeepDims), state}, nil
}

// penaltyGradients returns a layer's output, its weights' gradients, and those of the first ones' squares.
func penaltyGradients(s *tf.Scope, layer layers.Layer, x *tf.Tensor) ([]*tf.Tensor, error) {
	outer := gradients.NewTape(s)
	defer outer.Close()
	inner := gradients.NewTape(outer.Scope())
	defer inner.Close()
	results := []*tf.Tensor{layers.NewCall(inner.Scope(), true).Apply(layer, x)}
	weights, target := gradients.Variables(layers.BaseOf(layer).TrainableVariables()), results[0].Square().Sum()
	for _, tape := range []*gradients.Tape{inner, outer} {
		grads, err := tape.Gradient(target, weights...)
		if err != nil {
			return nil, err
		}
		var squares []*tf.Tensor
		for _, g := range grads {
			results, squares = append(results, g.Dense()), append(squares, g.Dense().Square().Mean())
		}
		target = tf.AddN(squares...)
	}
	return results, nil
}

func TestRecurrentLayersHaveGradientsOfGradientsAtAnyLength(t *testing.T) {
	x, mask := floatBatch(3, 10, 2), stepMask("1100000000", "0111111111", "1001000100")
	for name, layer := range map[string]layers.Layer{
		"lstm":     &layers.LSTM{Units: 3},
		"gru":      &layers.GRU{Units: 3, ReturnSequences: true},
		"own cell": &layers.Bidirectional{Layer: &layers.RNN{Cell: &leakyCell{}, ReturnSequences: true}},
	} {
		t.Run(name, func(t *testing.T) {
			defer layer.Close()
			succeed(t, layers.Build(layer, x.Spec()))
			succeed(t, layers.BaseOf(layer).Initialize(1))
			weights, err := layers.BaseOf(layer).Weights()
			succeed(t, err)
			var want []*tf.Tensor
			reference.Call(t, recurrentScript, "penalty_gradients", map[string]any{"name": name, "weights": weights, "x": x, "mask": mask}, &want)
			got, err := penaltyGradients(nil, layer, layers.WithMask(x, mask))
			succeed(t, err)
			reference.NearEach(t, "eager", got, want, layerTolerance)

			for mode, steps := range map[string]int{"known length": 10, "unknown length": tf.Unknown} {
				traced := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
					return penaltyGradients(s, layer, layers.WithMask(in[0], in[1]))
				}, tf.FunctionOptions{Inputs: []tf.Spec{
					{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, steps, 2}}, {DType: tf.Bool, Shape: tf.Shape{tf.Unknown, steps}},
				}})
				got, err := traced.Call(nil, x, mask)
				succeed(t, err)
				reference.NearEach(t, mode, got, want, layerTolerance)
				succeed(t, traced.Close())
			}
		})
	}
}

// tracedGradientOps counts, by type, the ops of a trace of a loss and its gradients, with those in its loops and branches.
func tracedGradientOps(t *testing.T, model *keras.Model, x tf.Spec, loss func(*tf.Tensor) *tf.Tensor) (ops map[string]int, total int) {
	t.Helper()
	trace, err := engine.Trace("step", bridge.UnwrapSpecs([]tf.Spec{x}), func(s *engine.Scope, in []*engine.Tensor) ([]*engine.Tensor, error) {
		tape := gradients.NewTape((*tf.Scope)(s))
		defer tape.Close()
		y := layers.NewCall(tape.Scope(), true).Apply(model, (*tf.Tensor)(in[0]))
		grads, err := tape.Gradient(loss(y), gradients.Variables(model.TrainableVariables())...)
		var values []*tf.Tensor
		for _, g := range grads {
			values = append(values, g.Values)
		}
		return bridge.Unwrap(values), err
	})
	succeed(t, err)
	functions, err := trace.Library()
	succeed(t, err)
	ops = map[string]int{}
	for _, function := range functions {
		for _, node := range function.GetNodeDef() {
			if node.GetOp() != "Const" {
				ops[node.GetOp()]++
				total++
			}
		}
	}
	return ops, total
}

// A file of Keras 3.16 loses masks as that version does, also after a second save. Our own keeps them.
func TestRecurrentModelsPassBothWaysWithTheirMasks(t *testing.T) {
	dir, x := t.TempDir(), paddedTokens()
	theirs, again, ours := filepath.Join(dir, "theirs.keras"), filepath.Join(dir, "again.keras"), filepath.Join(dir, "ours.keras")
	predict := func(model *keras.Model) *tf.Tensor {
		y, err := model.Predict(t.Context(), x)
		succeed(t, err)
		return y
	}
	load := func(path string) *keras.Model {
		model, err := keras.Load(t.Context(), path)
		succeed(t, err)
		t.Cleanup(func() { succeed(t, model.Close()) })
		return model
	}
	var want, got *tf.Tensor
	reference.Call(t, recurrentScript, "save_translator", map[string]any{"path": theirs, "x": x}, &want)
	model := load(theirs)
	reference.Near(t, "loaded", predict(model), want, layerTolerance)
	succeed(t, model.Save(t.Context(), again))
	reference.Near(t, "loaded again", predict(load(again)), want, layerTolerance)
	reference.Call(t, recurrentScript, "predict", map[string]any{"path": again, "x": x, "keep_masks": false}, &got)
	reference.Near(t, "back in Python", got, want, layerTolerance)

	model, _ = fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, tf.Unknown),
			&layers.Embedding{InputDim: 7, OutputDim: 3, MaskZero: true},
			&layers.Bidirectional{Layer: &layers.GRU{Units: 2, ReturnSequences: true}},
			&layers.TimeDistributed{Layer: &layers.Dense{Units: 3}},
			&layers.LSTM{Units: 2},
		)
	})
	want = predict(model)
	succeed(t, model.Save(t.Context(), ours))
	reference.Near(t, "our own", predict(load(ours)), want, layerTolerance)
	reference.Call(t, recurrentScript, "predict", map[string]any{"path": ours, "x": x, "keep_masks": true}, &got)
	reference.Near(t, "our own in Python", got, want, layerTolerance)
}

func TestPythonTrainsAndConvertsAnExportedLSTM(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) { return zoo.LSTM(5, 4) })
	dir, x := filepath.Join(t.TempDir(), "model"), paddedTokens()
	succeed(t, model.Export(t.Context(), dir))
	want, err := model.Predict(t.Context(), x)
	succeed(t, err)
	var python struct {
		Outputs  []*tf.Tensor
		Improved bool
	}
	reference.Call(t, recurrentScript, "consume_export", map[string]any{"path": dir, "x": x}, &python)
	reference.NearEach(t, "output", python.Outputs, []*tf.Tensor{want, want}, float32Rounding)
	if !python.Improved {
		t.Error("a gradient step in Python did not lower the loss")
	}
}

// One tensor is a batch's label and the next batch's input.
func TestFitLeavesTheTensorsOfAGeneratorReadable(t *testing.T) {
	model, initial := fixture.SeededModel(t, func() (*keras.Model, error) {
		lstm := func(units int) layers.Layer { return &layers.LSTM{Units: units, Stateful: true, ReturnSequences: true} }
		return keras.Sequential(keras.InputWith(keras.InputOptions{BatchSize: 64}, 32, 1), lstm(1), lstm(32), lstm(1))
	})
	batch := func(i int) *tf.Tensor { return reference.Normal(int64(i), tf.Float32, 64, 32, 1) }
	series := []*tf.Tensor{batch(0), batch(1), batch(2)}
	generator := data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
		for i := 1; i < len(series) && yield([]*tf.Tensor{series[i-1], series[i]}, nil); i++ {
		}
	})
	var want []*tf.Tensor
	reference.Call(t, recurrentScript, "fit_stateful", map[string]any{"weights": initial, "series": series}, &want)
	eagerlyAndTraced(t, func(t *testing.T, eager bool) {
		succeed(t, model.SetWeights(initial))
		succeed(t, model.ResetState())
		succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.SGD{LearningRate: 0.5}, Loss: losses.MeanSquaredError{}, Eager: eager}))
		_, err := model.Fit(t.Context(), generator, keras.FitOptions{Epochs: 2, Progress: io.Discard})
		succeed(t, err)
		reference.NearEach(t, "weight", fixture.Weights(t, model), want, float32Rounding)
		for i, x := range series {
			reference.Near(t, "the generator's tensor", x, batch(i), 0)
		}
	})
}
