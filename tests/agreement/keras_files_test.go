package agreement

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/nn"
)

const kerasFilesScript = "testdata/keras_files.py"

// gateLayer is the twin of Gate in the script.
type gateLayer struct {
	layers.Base
	Gain float64 `keras:"gain"`

	shift *tf.Variable
	inner *layers.Dense
}

func (l *gateLayer) Build(b *layers.Builder) error {
	l.shift, l.inner = b.Weight("shift", tf.Shape{b.Dim(0, -1)}, layers.WeightOptions{}), &layers.Dense{Units: b.Dim(0, -1)}
	b.Sublayer("inner", l.inner)
	return nil
}

func (l *gateLayer) Call(c *layers.Call, in []*tf.Tensor) ([]*tf.Tensor, error) {
	return []*tf.Tensor{in[0].Mul(c.Apply(l.inner, in[0]).Sigmoid()).Mul(l.Gain).Add(c.Read(l.shift))}, nil
}

func loadKerasFile(t *testing.T, path string) *keras.Model {
	t.Helper()
	model, err := keras.Load(t.Context(), path)
	succeed(t, err)
	t.Cleanup(func() { _ = model.Close() })
	return model
}

// trainOneEpoch trains as the script does.
func trainOneEpoch(t *testing.T, model *keras.Model, x, y []*tf.Tensor) {
	t.Helper()
	_, err := model.Fit(t.Context(), data.FromTensors(slices.Concat(x, y)...), keras.FitOptions{BatchSize: 4, NoShuffle: true, Progress: io.Discard})
	succeed(t, err)
}

func TestTrainingGoesOnFromPythonsFilesAndBack(t *testing.T) {
	for _, c := range []struct {
		version                  int
		build, optimizer, format string
	}{
		{3, "sequential", "Adam", ".keras"}, {3, "nested", "RMSprop", ".keras"}, {3, "frozen", "Nadam", ".keras"},
		{3, "attention", "Adagrad", ".keras"}, {3, "shared_across_models", "Adam", ".keras"}, {3, "partly_unfrozen", "Adamax", ".keras"},
		{3, "deferred", "Adafactor", ".keras"}, {3, "keyed", "", ".keras"}, {3, "policies", "SGD", ".keras"}, {3, "operators", "SGD", ".keras"},
		{3, "registered", "Adam", ".keras"}, {3, "nested", "Adam", ".h5"}, {3, "keyed", "", ".h5"},
		{2, "sequential", "Adam", ".h5"}, {2, "nested", "legacy.Adam", ".hdf5"}, {2, "frozen", "legacy.RMSprop", ".h5"}, {2, "tf_ops", "SGD", ".h5"},
		{2, "recurrent", "RMSprop", ".h5"}, {2, "nested", "Adam", ".keras"}, {2, "recurrent", "Adagrad", ".keras"},
	} {
		t.Run(fmt.Sprintf("%s%s of Keras %d", c.build, c.format, c.version), func(t *testing.T) {
			succeed(t, layers.Register("tests>Gate", &gateLayer{}))
			dir := t.TempDir()
			path, weights, back := filepath.Join(dir, "model"+c.format), filepath.Join(dir, "model.weights.h5"), filepath.Join(dir, "back.keras")
			if c.version == 2 && c.format != ".keras" {
				weights = filepath.Join(dir, "legacy-weights.h5")
			}
			var want struct {
				X, Y        []*tf.Tensor
				Predictions [3][]*tf.Tensor
			}
			reference.Call(t, kerasFilesScript, "write", map[string]any{
				"build": c.build, "version": c.version, "optimizer": c.optimizer, "paths": []string{path, weights},
			}, &want)

			model := loadKerasFile(t, path)
			reference.NearEach(t, "as loaded", fixture.PredictAll(t, model, want.X), want.Predictions[0], 1e-5)
			trainOneEpoch(t, model, want.X, want.Y)
			reference.NearEach(t, "after an epoch in Go", fixture.PredictAll(t, model, want.X), want.Predictions[1], 1e-4)

			succeed(t, model.Save(t.Context(), back))
			var resumed []*tf.Tensor
			reference.Call(t, kerasFilesScript, "resume", map[string]any{"path": back, "x": want.X, "y": want.Y}, &resumed)
			reference.NearEach(t, "after another in Python", resumed, want.Predictions[2], 1e-4)

			succeed(t, model.LoadWeights(t.Context(), weights))
			reference.NearEach(t, "with the first weights again", fixture.PredictAll(t, model, want.X), want.Predictions[0], 1e-5)
		})
	}
}

// plainOpsModel has ops that become several calls of keras.ops, so that Python lists its layers in another order.
func plainOpsModel() (*keras.Model, error) {
	x := keras.Input(3, 4)
	dense := func(x *tf.Tensor) *tf.Tensor { return layers.Apply(&layers.Dense{Units: 4}, x) }
	g, h := dense(x).Tanh(), dense(x).SquaredDifference(0.5)
	parts := []*tf.Tensor{
		g.Mul(0.5).Add([]float32{1, 2, 3, 4}), h.Div(g.Abs().Add(1)), tf.Where(g.Greater(0), g, 0.25), g.Clip(-0.2, 0.3), tf.AddN(g, g, g),
		g.Slice(tf.All, tf.At(-1), tf.All.Step(-2)), g.Slice(tf.Ellipsis, tf.NewAxis, tf.Span(1, 3)), g.Sum(1, tf.KeepDims), g.Variance(2),
		g.MatMul(g.Transpose(0, 2, 1)), g.MatMul(tf.Ones(tf.Float32, 4, 2)), tf.Einsum("bij,bkj->bik", g, g), tf.Stack(1, g, g).Max(1),
		g.ExpandDims(1).Squeeze(1), g.Tile(1, 2, 1), g.Reverse(1, 2), g.Pad([][2]int{{0, 0}, {1, 0}, {0, 1}}, tf.PadOptions{Value: 2}),
		g.Split(2, 2)[1], g.SplitSizes([]int{-1, 1}, 2)[0], g.Unstack(1)[2], g.Gather([]int{2, 0}, 1), g.ArgMax(2).OneHot(4, tf.Float32),
		g.CumSum(1), g.Norm(2), g.Roll(1, 2), g.StopGradient().Round(), nn.Softmax(g, 1), nn.LeakyReLU(g, 0.1), nn.GELU(g), nn.SiLU(g),
		nn.L2Normalize(g, -1), g.ReshapeTo(tf.ShapeOf(g.DynamicDim(0), 6, 2)),
	}
	for i, part := range parts {
		if part.Err() != nil {
			return nil, part.Err()
		}
		parts[i] = layers.Apply(&layers.Flatten{}, part)
	}
	a, b := dense(x).Neg().Neg().Mean(1), dense(x).SquaredDifference(1).SquaredDifference(1).Mean(1)
	return keras.Functional([]*tf.Tensor{x}, []*tf.Tensor{tf.Concat(1, parts...), a.Add(b)})
}

func TestPositionsOfAComputedLengthAreSaved(t *testing.T) {
	model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
		ids := keras.InputWith(keras.InputOptions{DType: tf.Int32}, tf.Unknown)
		length, table := ids.DynamicDim(1), reference.Normal(1, tf.Float32, 8, 2)
		x := layers.Apply(&layers.Embedding{InputDim: 5, OutputDim: 2}, ids)
		x = x.Add(layers.Apply(&layers.Embedding{InputDim: 8, OutputDim: 2}, tf.Range(0, length, 1)))
		x = x.Add(table.Slice(tf.To(length))).Mul(table.Slice(tf.NewAxis, tf.From(length.Neg()), tf.All))
		return keras.Functional([]*tf.Tensor{ids}, []*tf.Tensor{
			x, x.Slice(tf.All, tf.At(length.Sub(1))), x.Slice(tf.Ellipsis, tf.Span(1, length.Add(9)).Step(2), tf.NewAxis, tf.At(1)),
		})
	})
	checkExportAndSave(t, model, []*tf.Tensor{tf.FromSlice([]int32{1, 4, 0, 2, 3, 3, 1, 0, 2, 4}, 2, 5)})
}

func TestPythonGoesOnFromAModelBuiltInGo(t *testing.T) {
	model, _ := fixture.SeededModel(t, plainOpsModel)
	succeed(t, model.Compile(keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 0.01, AMSGrad: true}, Loss: losses.MeanSquaredError{},
		Outputs: []keras.OutputOptions{{LossWeight: new(2.0)}, {Loss: losses.Huber{}}},
	}))
	x := []*tf.Tensor{reference.Normal(1, tf.Float32, 6, 3, 4)}
	var y []*tf.Tensor
	for _, output := range fixture.PredictAll(t, model, x) {
		y = append(y, reference.Normal(2, tf.Float32, output.Shape()...))
	}
	path, weights := filepath.Join(t.TempDir(), "new", "model.keras"), filepath.Join(t.TempDir(), "model.weights.h5")
	trainOneEpoch(t, model, x, y)
	succeed(t, model.Save(t.Context(), path))
	trainOneEpoch(t, model, x, y)
	succeed(t, model.SaveWeights(t.Context(), weights))

	var resumed []*tf.Tensor
	reference.Call(t, kerasFilesScript, "resume", map[string]any{"path": path, "x": x, "y": y}, &resumed)
	reference.NearEach(t, "Python from the archive", resumed, fixture.PredictAll(t, model, x), 1e-4)
	loaded := loadKerasFile(t, path)
	trainOneEpoch(t, loaded, x, y)
	reference.NearEach(t, "Go from the archive", fixture.PredictAll(t, loaded, x), fixture.PredictAll(t, model, x), 1e-5)

	trainOneEpoch(t, model, x, y)
	reference.Call(t, kerasFilesScript, "resume", map[string]any{"path": path, "weights": weights, "x": x, "y": y}, &resumed)
	reference.NearEach(t, "Python from the weights", resumed, fixture.PredictAll(t, model, x), 1e-4)
}

func TestEveryLayerPassesThroughAFileBothWays(t *testing.T) {
	seen := map[string]bool{}
	forEachLayerCase(t, func(t *testing.T, c layerCase) {
		class, x := layers.ClassName(c.Layer), c.feeds()
		masked := slices.ContainsFunc(c.In, func(x *tf.Tensor) bool { return layers.MaskOf(x) != nil })
		if masked || seen[class] && !reference.Full() {
			return // a file has no place for a mask that comes from outside the model
		}
		seen[class] = true
		model := layerModel(t, c, c.Layer)
		succeed(t, model.Initialize(1))
		ours, theirs := filepath.Join(t.TempDir(), "go.keras"), filepath.Join(t.TempDir(), "python.keras")
		succeed(t, model.Save(t.Context(), ours))
		want := fixture.PredictAll(t, model, x)
		var got []*tf.Tensor
		reference.Call(t, kerasFilesScript, "resave", map[string]any{"path": ours, "x": x, "out": theirs}, &got)
		reference.NearEach(t, "in Python", got, want, 1e-4)
		reference.NearEach(t, "back in Go", fixture.PredictAll(t, loadKerasFile(t, theirs), x), want, 1e-6)
	})
}

func TestWhatCannotRunHereIsNamed(t *testing.T) {
	for kind, words := range map[string][]string{
		"lambda": {`"culprit"`, "LoadOptions.Lambdas"}, "class": {`"culprit"`, "Mystery", "Register"}, "setting": {`"culprit"`, "quantization_config"},
		"activation": {`"culprit"`, "square", "Register"}, "operation": {`"argpartition`, "not implemented"},
	} {
		path := filepath.Join(t.TempDir(), kind+".keras")
		reference.Call(t, kerasFilesScript, "write_refused", map[string]any{"kind": kind, "path": path}, nil)
		_, err := keras.Load(t.Context(), path)
		for _, word := range append(words, path) {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("%s: got %v, want an error with %s", kind, err, word)
			}
		}
	}
}

func TestApplicationsAgreeWithPythonAndFineTune(t *testing.T) {
	sizes := map[string]int{"MobileNetV2": 32}
	if reference.Full() {
		sizes = map[string]int{"MobileNetV2": 64, "ResNet50": 64, "EfficientNetB0": 64, "DenseNet121": 64, "Xception": 71}
	}
	for name, size := range sizes {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "model.keras")
			var want struct{ X, Y *tf.Tensor }
			reference.Call(t, kerasFilesScript, "write_application", map[string]any{"name": name, "size": size, "path": path}, &want)
			if spread, err := tf.Value[float32](want.Y.Std(0).Min()); err != nil || spread < 0.005 {
				t.Fatalf("the outputs hardly depend on the image: %v, %v", spread, err)
			}
			whole := loadKerasFile(t, path)
			reference.Near(t, "logits", fixture.PredictAll(t, whole, []*tf.Tensor{want.X})[0], want.Y, 1e-4)
			t.Run("on LiteRT", func(t *testing.T) {
				needLiteRT(t)
				lowered := loadKerasFile(t, path)
				succeed(t, lowered.SetEngine(saving.LiteRT, 0))
				reference.Near(t, "logits", fixture.PredictAll(t, lowered, []*tf.Tensor{want.X})[0], want.Y, 1e-4)
			})

			all := whole.Layers()
			pooled := all[len(all)-2]
			base, err := keras.Functional(whole.Inputs(), []*tf.Tensor{whole.LayerOutput(layers.BaseOf(pooled).Name)})
			succeed(t, err)
			base.Frozen = true
			model, _ := fixture.SeededModel(t, func() (*keras.Model, error) {
				return keras.Sequential(keras.Input(size, size, 3), base, &layers.Dense{Units: 2})
			})
			before := fixture.Digest(t, base.Variables())
			succeed(t, model.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.SparseCategoricalCrossentropy{FromLogits: true}}))
			labels := tf.FromSlice([]int32{0, 1, 1, 0, 1, 0, 0, 1})
			history, err := model.Fit(t.Context(), data.FromTensors(want.X, labels), keras.FitOptions{Epochs: 15, Progress: io.Discard})
			succeed(t, err)
			if loss := history.Series("loss"); loss[14] >= loss[0] || fixture.Digest(t, base.Variables()) != before {
				t.Errorf("want a falling loss and an unchanged base, got the losses %v", loss)
			}
		})
	}
}
