package agreement

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const typeInferenceScript = "testdata/type_inference.py"

// nestedDice is the dice loss, with other rules for a batch whose targets are empty.
func nestedDice(yTrue, yPred *tf.Tensor) *tf.Tensor {
	choose := func(condition *tf.Tensor, then, otherwise func() *tf.Tensor) *tf.Tensor {
		results, err := tf.Cond(condition.Scope(), condition,
			func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{then()} }, func(*tf.Scope) []*tf.Tensor { return []*tf.Tensor{otherwise()} })
		if err != nil {
			return tf.Failed(err)
		}
		return results[0]
	}
	return choose(yTrue.Sum().Equal(0), func() *tf.Tensor {
		return choose(yPred.Max().Greater(0.5), func() *tf.Tensor { return yPred.Square().Mean() }, func() *tf.Tensor { return yPred.Mean().Mul(0.1) })
	}, func() *tf.Tensor {
		return yTrue.Mul(yPred).Sum().Mul(-2).Div(yTrue.Sum().Add(yPred.Sum())).Add(1)
	})
}

type typeInferenceCase struct {
	name  string
	build func() (*keras.Model, error)
	loss  losses.Loss
	x, y  *tf.Tensor
}

func typeInferenceCases() []typeInferenceCase {
	segmenter := func() (*keras.Model, error) {
		return keras.Sequential(keras.Input(3), &layers.Dense{Units: 2, Activation: activations.Sigmoid})
	}
	x := tf.Concat(0, floatBatch(4, 3), tf.Zeros(tf.Float32, 2, 3))
	y := tf.FromSlice([]float32{1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, 6, 2)
	return []typeInferenceCase{
		{"dice", segmenter, losses.Func(nestedDice), x, y},
		{"lstm", func() (*keras.Model, error) { return zoo.LSTM(5, 4) }, losses.SparseCategoricalCrossentropy{FromLogits: true},
			paddedTokens(), tf.FromSlice([]int32{0, 1, 1, 0})},
	}
}

// train returns the weights after one epoch.
func (c typeInferenceCase) train(t *testing.T, options keras.CompileOptions) (model *keras.Model, initial, trained []*tf.Tensor) {
	t.Helper()
	model, initial = fixture.SeededModel(t, c.build)
	options.Optimizer, options.Loss = &optimizers.SGD{LearningRate: 0.1}, c.loss
	succeed(t, model.Compile(options))
	_, err := model.Fit(t.Context(), data.FromTensors(c.x, c.y), keras.FitOptions{BatchSize: 2, NoShuffle: true, Progress: io.Discard})
	succeed(t, err)
	return model, initial, fixture.Weights(t, model)
}

func TestConditionsAndMasksTrainWithNothingOnStderr(t *testing.T) {
	if _, isChild := os.LookupEnv(subprocess.Variable); !isChild {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		var stderr bytes.Buffer
		child.Env, child.Stderr = append(os.Environ(), subprocess.Variable+"=", "TF_CPP_MIN_LOG_LEVEL=1"), &stderr
		if stdout, err := child.Output(); err != nil || stderr.Len() > 0 || !bytes.Contains(stdout, []byte("--- PASS: "+t.Name())) {
			t.Fatalf("%v\n%s\nstderr: %s", err, stdout, &stderr)
		}
		return
	}
	// Only a large step goes through the graph optimizer, and only a long one has a loop.
	sized := func(steps, units int) typeInferenceCase {
		c := typeInferenceCases()[1]
		c.build, c.x = func() (*keras.Model, error) { return zoo.LSTM(steps, units) }, c.x.Tile(1, steps/5)
		return c
	}
	for _, c := range append(typeInferenceCases(), sized(40, 384), sized(300, 4)) {
		model, _, _ := c.train(t, keras.CompileOptions{})
		want, err := model.Predict(t.Context(), c.x)
		succeed(t, err)
		dir := filepath.Join(t.TempDir(), "model")
		succeed(t, model.Export(t.Context(), dir))
		got, err := fixture.LoadSavedModel(t, dir, saving.LoadOptions{}).Predict(t.Context(), tf.Named{"input": c.x})
		succeed(t, err)
		reference.Near(t, c.name, got["output"], want, float32Rounding)
	}
}

func TestConditionsAndMasksTrainAsInKerasAndUnderXLA(t *testing.T) {
	for _, c := range typeInferenceCases() {
		t.Run(c.name, func(t *testing.T) {
			model, initial, traced := c.train(t, keras.CompileOptions{})
			var python struct {
				Weights []*tf.Tensor
				Ops     []string
			}
			reference.Call(t, typeInferenceScript, "train", map[string]any{"name": c.name, "weights": initial, "x": c.x, "y": c.y}, &python)
			reference.NearEach(t, "traced", traced, python.Weights, float32Rounding)
			_, _, compiled := c.train(t, keras.CompileOptions{XLA: true})
			reference.NearEach(t, "compiled", compiled, python.Weights, float32Rounding)

			// Optionals are what type inference fails on.
			if c.name == "dice" && !strings.Contains(strings.Join(python.Ops, " "), "OptionalFromValue") {
				t.Errorf("the control has no optionals: %v", python.Ops)
			}
			ops, _ := tracedGradientOps(t, model, c.x.Spec(), func(y *tf.Tensor) *tf.Tensor { return losses.Compute(c.loss, c.y.In(y.Scope()), y, nil, nil) })
			refuseOptionals(t, ops)
		})
	}
}

func refuseOptionals(t *testing.T, ops map[string]int) {
	t.Helper()
	for op := range ops {
		if strings.HasPrefix(op, "Optional") {
			t.Errorf("the gradient has %s", op)
		}
	}
}

func TestTheGradientOfNestedConditionsSavesAndLoads(t *testing.T) {
	c := typeInferenceCases()[0]
	spec := tf.Shape{2, 2}
	slope := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		tape := gradients.NewTape(s)
		defer tape.Close()
		yPred := tape.Watch(in[1])
		grads, err := tape.Gradient(nestedDice(in[0], yPred), yPred)
		if err != nil {
			return nil, err
		}
		return []*tf.Tensor{grads[0].Dense()}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "y_true", DType: tf.Float32, Shape: spec}, {Name: "y_pred", DType: tf.Float32, Shape: spec}}})
	defer slope.Close()
	dir := filepath.Join(t.TempDir(), "model")
	succeed(t, saving.Export(t.Context(), dir, saving.Module{
		Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: slope, Outputs: []string{"slope"}}},
	}))
	summaries, err := saving.Inspect(t.Context(), dir)
	succeed(t, err)
	refuseOptionals(t, summaries[0].Ops)
	saved := fixture.LoadSavedModel(t, dir, saving.LoadOptions{})
	for batch, yTrue := range c.y.Split(3, 0) {
		yPred := reference.Uniform(1, tf.Float32, 0, 0.4, 2, 2).Add(0.5 * float64(batch%2))
		got, err := saved.Predict(t.Context(), tf.Named{"y_true": yTrue, "y_pred": yPred})
		succeed(t, err)
		var want *tf.Tensor
		reference.Call(t, typeInferenceScript, "slope", map[string]any{"y_true": yTrue, "y_pred": yPred}, &want)
		reference.Near(t, "gradient", got["slope"], want, float32Rounding)
	}
}
