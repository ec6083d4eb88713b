package agreement

import (
	"errors"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const (
	modelTrainingScript = "testdata/model_training.py"
	float32Rounding     = 1e-5
)

// eagerlyAndTraced runs a subtest in each mode.
func eagerlyAndTraced(t *testing.T, test func(t *testing.T, eager bool)) {
	t.Run("eager", func(t *testing.T) { test(t, true) })
	t.Run("traced", func(t *testing.T) { test(t, false) })
}

// outputAndGradients returns the model's output in training mode, then the gradients of a loss of it.
func outputAndGradients(t *testing.T, model *keras.Model, eager bool, x *tf.Tensor, loss func(*tf.Tensor) *tf.Tensor) (*tf.Tensor, []*tf.Tensor) {
	t.Helper()
	body := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		tape := gradients.NewTape(s)
		defer tape.Close()
		results := []*tf.Tensor{layers.NewCall(tape.Scope(), true).Apply(model, in[0])}
		grads, err := tape.Gradient(loss(results[0]), gradients.Variables(model.TrainableVariables())...)
		for _, g := range grads {
			results = append(results, g.Dense())
		}
		return results, err
	}
	if !eager {
		traced := tf.NewFunction(body, tf.FunctionOptions{})
		defer traced.Close()
		body = func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return traced.Call(s, in...) }
	}
	results, err := body(nil, []*tf.Tensor{x})
	succeed(t, err)
	return results[0], results[1:]
}

type kerasTenSteps struct {
	Output               *tf.Tensor
	Gradients, Weights   []*tf.Tensor
	Loss, SelfDifference float64
}

// Among millions of inputs to a ReLU, one is often so near 0 that rounding picks its side, and
// which one depends on the CPU. Keras then lands 1e-3 from itself if its weights start one bit
// off. A fault shows from every start, so such a model must agree in full from one of these.
const kinkedStarts = 16

func TestModelsAgreeWithKerasOverTenSteps(t *testing.T) {
	const batch, rows = 4, 40
	side := 16
	if reference.Full() {
		side = 256
	}
	classes := reference.Uniform(2, tf.Int32, 0, 10, rows)
	tokens := reference.Uniform(3, tf.Int32, 0, 5, rows, 5)
	images := reference.Uniform(1, tf.Float32, 0, 1, rows, side, side, 1)
	fromLogits := losses.SparseCategoricalCrossentropy{FromLogits: true}
	for _, c := range []struct {
		name, parameters string
		build            func() (*keras.Model, error)
		optimizer        func() optimizers.Optimizer
		loss             losses.Loss
		x, y             *tf.Tensor
		kinked           bool
	}{
		{"MLP", "101,770", zoo.MLP, func() optimizers.Optimizer { return &optimizers.Adam{} },
			fromLogits, reference.Normal(1, tf.Float32, rows, 784), classes, false},
		{"CNN", "1,158", zoo.CNN, func() optimizers.Optimizer { return &optimizers.SGD{Momentum: 0.9} },
			losses.CategoricalCrossentropy{}, reference.Normal(1, tf.Float32, rows, 12, 12, 1), classes.OneHot(10, tf.Float32), false},
		{"ResNet", "223,242", func() (*keras.Model, error) { return zoo.ResNet(0) }, func() optimizers.Optimizer { return &optimizers.RMSprop{} },
			fromLogits, reference.Normal(1, tf.Float32, rows, 32, 32, 3), classes, true},
		{"UNet", "1,940,817", func() (*keras.Model, error) { return zoo.UNet(side, 0) }, func() optimizers.Optimizer { return &optimizers.Adam{} },
			losses.BinaryCrossentropy{}, images, images.Greater(0.7).Cast(tf.Float32), true},
		{"LSTM", "40,154", func() (*keras.Model, error) { return zoo.LSTM(5, 4) }, func() optimizers.Optimizer { return &optimizers.Adam{} },
			fromLogits, tokens, classes.Mod(2), false},
		{"GRU", "40,130", func() (*keras.Model, error) { return zoo.GRU(5, 4) }, func() optimizers.Optimizer { return &optimizers.Adam{} },
			fromLogits, tokens, classes.Mod(2), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			model, _ := fixture.SeededModel(t, c.build)
			if summary := model.Summary(); !strings.Contains(summary, " "+c.parameters+"\n") {
				t.Errorf("want %s parameters in\n%s", c.parameters, summary)
			}
			wants := map[int64]*kerasTenSteps{}
			startFrom := func(t *testing.T, seed int64) *kerasTenSteps {
				succeed(t, model.Initialize(seed))
				if wants[seed] == nil {
					wants[seed] = &kerasTenSteps{}
					reference.Call(t, modelTrainingScript, "ten_steps", map[string]any{"name": c.name, "weights": fixture.Weights(t, model), "x": c.x, "y": c.y, "batch": batch}, wants[seed])
				}
				return wants[seed]
			}
			eagerlyAndTraced(t, func(t *testing.T, eager bool) {
				first := startFrom(t, 1)
				output, grads := outputAndGradients(t, model, eager, c.x.Slice(tf.To(batch)), func(output *tf.Tensor) *tf.Tensor {
					return losses.Compute(c.loss, c.y.Slice(tf.To(batch)), output, nil, nil)
				})
				reference.Near(t, "output", output, first.Output, float32Rounding)
				reference.NearEach(t, "gradient", grads, first.Gradients, float32Rounding)

				for seed := int64(1); ; seed++ {
					want := startFrom(t, seed)
					succeed(t, model.Compile(keras.CompileOptions{Optimizer: c.optimizer(), Loss: c.loss, Eager: eager}))
					history, err := model.Fit(t.Context(), data.FromTensors(c.x, c.y), keras.FitOptions{BatchSize: batch, NoShuffle: true, Progress: io.Discard})
					succeed(t, err)
					tolerance := max(float32Rounding, 10*want.SelfDifference)
					err = errors.Join(
						reference.CompareEach("weight", fixture.Weights(t, model), want.Weights, tolerance),
						reference.Compare(tf.Scalar(history.Logs[0]["loss"]), tf.Scalar(want.Loss), tolerance))
					if err == nil {
						return
					}
					t.Logf("from seed %d, where Keras differs from itself by %.2g: %v", seed, want.SelfDifference, err)
					if !c.kinked || seed == kinkedStarts {
						t.FailNow()
					}
				}
			})
		})
	}
}

// kerasFit is the outcome of two epochs in Keras, in batches of 4.
type kerasFit struct {
	History map[string][]float64
	Weights []*tf.Tensor
	Layers  []string
}

func (want kerasFit) compare(t *testing.T, model *keras.Model, ds *data.Dataset, options keras.FitOptions) {
	t.Helper()
	options.Epochs, options.BatchSize, options.NoShuffle, options.Progress = 2, 4, true, io.Discard
	history, err := model.Fit(t.Context(), ds, options)
	succeed(t, err)
	if got, want := slices.Sorted(maps.Keys(history.Logs[0])), slices.Sorted(maps.Keys(want.History)); !slices.Equal(got, want) {
		t.Fatalf("got the logs %q, want %q", got, want)
	}
	for name, values := range want.History {
		if got := history.Series(name); !slices.EqualFunc(got, values, func(a, b float64) bool { return math.Abs(a-b) <= float32Rounding }) {
			t.Errorf("%s: got %v, want %v", name, got, values)
		}
	}
	reference.NearEach(t, "weight", fixture.Weights(t, model), want.Weights, float32Rounding)
}

// branchingModel has two inputs and outputs, a mask, a nested model used twice, plain ops, penalties, a constraint and a frozen layer.
func branchingModel() (*keras.Model, error) {
	encoder, err := keras.Sequential(keras.Input(3), &layers.Dense{Units: 3, Activation: activations.Tanh, KernelRegularizer: regularizers.L2{Factor: 0.1}})
	if err != nil {
		return nil, err
	}
	encoder.Name = "encoder"
	tokens, features := keras.InputWith(keras.InputOptions{DType: tf.Int32}, 5), keras.Input(3)
	steps := layers.Apply(&layers.Embedding{InputDim: 7, OutputDim: 4, MaskZero: true}, tokens)
	steps = layers.Apply(&layers.BatchNormalization{}, steps)
	tags := layers.Apply(&layers.Dense{Base: layers.Base{Name: "tags"}, Units: 3, Activation: activations.Softmax}, steps)
	x := layers.Apply(encoder, layers.Apply(encoder, features).Mul(0.5).Add(features))
	seeded := initializers.GlorotUniform{Seed: new(int64(1))} // Initialize leaves a frozen layer alone.
	x = layers.Apply(&layers.Dense{Base: layers.Base{Name: "frozen", Frozen: true}, Units: 3, KernelInitializer: seeded}, x)
	x = layers.Apply(&layers.Dense{
		Base: layers.Base{Name: "bounded", ActivityRegularizer: regularizers.L1{Factor: 0.05}}, Units: 2, KernelConstraint: constraints.NonNeg{},
	}, x)
	score := layers.Apply(&layers.Dense{Base: layers.Base{Name: "score"}, Units: 1}, x)
	return keras.Functional([]*tf.Tensor{tokens, features}, []*tf.Tensor{tags, score})
}

func TestLogsOfABranchingModelEqualKerasLogs(t *testing.T) {
	const rows = 20 // 14 to train on and 6 to validate, so that both end in a short batch
	tokens, features := reference.Uniform(1, tf.Int32, 0, 4, rows, 5), reference.Normal(2, tf.Float32, rows, 3)
	tags, score := reference.Uniform(3, tf.Int32, 0, 3, rows, 5), reference.Normal(4, tf.Float32, rows)
	tagWeights, scoreWeights := reference.Uniform(5, tf.Float32, 0, 2, rows, 5), reference.Uniform(6, tf.Float32, 0, 2, rows)
	model, initial := fixture.SeededModel(t, branchingModel)
	var want kerasFit
	reference.Call(t, modelTrainingScript, "branching", map[string]any{
		"weights": initial, "tokens": tokens, "features": features, "tags": tags, "score": score, "tag_weights": tagWeights, "score_weights": scoreWeights,
	}, &want)
	for i, name := range slices.DeleteFunc(want.Layers, func(name string) bool { return strings.HasPrefix(name, "input_layer") }) {
		if layer, err := model.Layer(name); err != nil || layer != model.Layers()[i] {
			t.Errorf("layer %d is not %s: %v", i, name, err)
		}
	}
	for mode, options := range map[string]keras.CompileOptions{"eager": {Eager: true}, "traced": {}, "XLA": {XLA: true}} {
		t.Run(mode, func(t *testing.T) {
			accuracy := []metrics.Metric{&metrics.Accuracy{}}
			options.Optimizer = &optimizers.SGD{LearningRate: 0.1}
			options.Outputs = []keras.OutputOptions{
				{Loss: losses.SparseCategoricalCrossentropy{}, Metrics: accuracy, WeightedMetrics: accuracy},
				{Loss: losses.MeanSquaredError{}, LossWeight: new(0.3), Metrics: []metrics.Metric{&metrics.MeanAbsoluteError{}}},
			}
			succeed(t, model.SetWeights(initial))
			succeed(t, model.Compile(options))
			want.compare(t, model, data.FromTensors(tokens, features, tags, score, tagWeights, scoreWeights), keras.FitOptions{ValidationSplit: 0.3})
		})
	}
}

func TestClassWeightsActAsInKeras(t *testing.T) {
	x, y := reference.Normal(1, tf.Float32, 10, 3), reference.Uniform(2, tf.Int64, 0, 3, 10)
	model, initial := fixture.SeededModel(t, func() (*keras.Model, error) {
		return keras.Sequential(keras.Input(3), &layers.Dense{Units: 3, Activation: activations.Softmax})
	})
	var want kerasFit
	reference.Call(t, modelTrainingScript, "class_weighted", map[string]any{"weights": initial, "x": x, "y": y}, &want)
	whole := data.FromTensors(x, y)
	for _, ds := range []*data.Dataset{whole, whole.Take(10)} {
		succeed(t, model.SetWeights(initial))
		succeed(t, model.Compile(keras.CompileOptions{
			Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{}, WeightedMetrics: []metrics.Metric{&metrics.Accuracy{}},
		}))
		want.compare(t, model, ds, keras.FitOptions{ClassWeights: map[int]float64{0: 3, 1: 0.5}, Validation: whole})
	}
}

func TestPythonRunsAnExportedModel(t *testing.T) {
	model, _ := fixture.SeededModel(t, zoo.CNN)
	dir := filepath.Join(t.TempDir(), "model")
	succeed(t, model.Export(t.Context(), dir))
	x := reference.Normal(1, tf.Float32, 37, 12, 12, 1)
	want, err := model.Predict(t.Context(), x)
	succeed(t, err)
	var got struct {
		Outputs  []*tf.Tensor
		Improved bool
	}
	reference.Call(t, modelTrainingScript, "consume_export", map[string]any{"path": dir, "x": x}, &got)
	reference.NearEach(t, "load, TFSMLayer, TFLite:", got.Outputs, []*tf.Tensor{want, want, want}, float32Rounding)
	if !got.Improved {
		t.Error("a gradient step in Python did not lower the loss")
	}
}
