package agreement

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/zoo"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func loadOn(t *testing.T, path string, options saving.LoadOptions) *saving.Model {
	t.Helper()
	m, err := saving.LoadWith(t.Context(), path, options)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// madeUpInputs has so many rows, and is nil if an input is not of numbers.
func madeUpInputs(specs []tf.Spec, rows int) tf.Named {
	inputs := tf.Named{}
	for i, spec := range specs {
		if !spec.DType.IsFloat() && !spec.DType.IsInteger() {
			return nil
		}
		dims := slices.Clone(spec.Shape)
		for axis, size := range dims {
			if size == tf.Unknown {
				dims[axis] = rows
			}
		}
		inputs[spec.Name] = reference.Uniform(int64(i), spec.DType, 0, 2, dims...)
	}
	return inputs
}

func TestPublishedModelsAgreeOnLiteRT(t *testing.T) {
	needLiteRT(t)
	for name, lowers := range map[string]bool{
		"basic_pitch": true, "half_plus_two_tf1": true, "half_plus_two_tf2": true, "matrix_half_plus_two": true,
		"counter": false, "mlnet_types": false, "rust_regression": false, "tfjs_multi_output": false,
	} {
		t.Run(name, func(t *testing.T) {
			path := reference.Model(t, name)
			if found, _ := filepath.Glob(filepath.Join(path, "*", "saved_model.pb")); len(found) > 0 {
				path = filepath.Dir(found[0])
			}
			plain, lowered := loadOn(t, path, saving.LoadOptions{Engine: saving.TensorFlow}), loadOn(t, path, saving.LoadOptions{Engine: saving.LiteRT})
			count := 0
			for i, sig := range lowered.Signatures() {
				inputs := madeUpInputs(sig.Inputs(), 2)
				if inputs == nil || sig.Err() != nil {
					continue
				}
				placement, err := sig.Prepare(t.Context(), inputs)
				expect.NoError(t, err)
				t.Log(sig.Key(), ": ", placement)
				count += placement.LiteRT
				want, wantErr := plain.Signatures()[i].Predict(t.Context(), inputs)
				got, err := sig.Predict(t.Context(), inputs)
				if (err == nil) != (wantErr == nil) {
					t.Fatalf("got %v, want %v", err, wantErr)
				}
				for key := range want {
					reference.Near(t, key, got[key], want[key], 1e-4)
				}
			}
			if lowers && count == 0 {
				t.Error("nothing is lowered")
			}
		})
	}
}

func TestPublishedKerasFilesAgreeOnLiteRT(t *testing.T) {
	needLiteRT(t)
	for name, file := range map[string]string{"keras_hand_keypoints": "model.h5", "keras_omlt": "model.keras"} {
		model, err := keras.LoadWith(t.Context(), filepath.Join(reference.Model(t, name), file), keras.LoadOptions{NoCompile: true})
		expect.NoError(t, err)
		defer model.Close()
		inputs := madeUpInputs(model.Signature().Inputs(), 2)
		want, err := model.Signature().Predict(t.Context(), inputs) // A first call is TensorFlow's.
		expect.NoError(t, err)
		if placement, err := model.Signature().Prepare(t.Context(), inputs); err != nil || placement.String() != "LiteRT" {
			t.Errorf("%s runs on %v: %v", name, placement, err)
		}
		got, err := model.Signature().Predict(t.Context(), inputs)
		expect.NoError(t, err)
		reference.Near(t, name, got["output"], want["output"], layerTolerance)
	}
}

func TestPythonRunsAnExportedTFLiteFile(t *testing.T) {
	model, err := zoo.Transformer(8, 0.1)
	expect.NoError(t, err)
	defer model.Close()
	specs, _ := model.Specs()
	inputs, file := madeUpInputs(specs, 1), filepath.Join(t.TempDir(), "model.tflite")
	want, err := model.PredictNamed(t.Context(), inputs)
	expect.NoError(t, err)
	expect.NoError(t, model.ExportTFLite(t.Context(), file, saving.TFLiteOptions{}))
	var got tf.Named
	reference.Call(t, "testdata/engines.py", "run_tflite", map[string]any{"path": file, "inputs": inputs}, &got)
	compareLayerResults(t, "Python", got, want)
}

func TestWholeModelsAgreeOnEachEngineAndAsTFLiteFiles(t *testing.T) {
	needLiteRT(t)
	for name, build := range map[string]func() (*keras.Model, error){
		"MLP": zoo.MLP, "CNN": zoo.CNN,
		"ResNet":      func() (*keras.Model, error) { return zoo.ResNet(0.1) },
		"U-Net":       func() (*keras.Model, error) { return zoo.UNet(16, 0.1) },
		"Transformer": func() (*keras.Model, error) { return zoo.Transformer(8, 0.1) },
	} {
		t.Run(name, func(t *testing.T) {
			model, err := build()
			expect.NoError(t, err)
			defer model.Close()
			specs, _ := model.Specs()
			inputs, file := madeUpInputs(specs, 3), filepath.Join(t.TempDir(), "model.tflite")
			expect.NoError(t, model.SetEngine(saving.TensorFlow, 0))
			want, err := model.PredictNamed(t.Context(), inputs)
			expect.NoError(t, err)
			for quantize, tolerance := range map[tf.DType]float64{0: layerTolerance, tf.Int8: 0.05} {
				expect.NoError(t, model.SetEngine(saving.LiteRT, quantize))
				if placement, err := model.Signature().Prepare(t.Context(), nil); err != nil || placement.LiteRT <= placement.TensorFlow {
					t.Errorf("it runs on %v: %v", placement, err)
				}
				got, err := model.PredictNamed(t.Context(), inputs)
				expect.NoError(t, err)
				shapes := map[string]tf.Shape{specs[0].Name: inputs[specs[0].Name].Shape()}
				expect.NoError(t, model.ExportTFLite(t.Context(), file, saving.TFLiteOptions{Shapes: shapes, Quantize: quantize}))
				fromFile, err := loadOn(t, file, saving.LoadOptions{}).Predict(t.Context(), inputs)
				expect.NoError(t, err)
				for key := range want {
					reference.Near(t, "predicted", got[key], want[key], tolerance)
					reference.Near(t, "exported", fromFile[key], want[key], tolerance)
					if quantize != 0 && name == "MLP" && reference.Compare(got[key], want[key], 1e-6) == nil {
						t.Error("quantizing changed nothing")
					}
				}
			}
		})
	}
}

func TestShapesSharePackedWeightsOnLiteRTAndCloseFreesThem(t *testing.T) {
	needLiteRT(t)
	packedFiles := func() int {
		var distinct []os.FileInfo
		files, _ := filepath.Glob("/proc/self/fd/*")
		for _, file := range files {
			target, _ := os.Readlink(file)
			info, err := os.Stat(file)
			isSame := func(other os.FileInfo) bool { return os.SameFile(info, other) }
			if err == nil && strings.Contains(target, "memfd:tfgopher-litert") && !slices.ContainsFunc(distinct, isSame) {
				distinct = append(distinct, info)
			}
		}
		return len(distinct)
	}
	for _, build := range []func() (*keras.Model, error){zoo.CNN, func() (*keras.Model, error) { return zoo.Transformer(8, 0) }} {
		before := packedFiles()
		model, err := build()
		expect.NoError(t, err)
		expect.NoError(t, model.SetEngine(saving.LiteRT, 0))
		for rows := 1; rows <= 6; rows++ {
			expect.NoError(t, expect.ErrorOf(model.Signature().Predict(t.Context(), madeUpInputs(model.Signature().Inputs(), rows))))
		}
		open := packedFiles() - before
		if expect.NoError(t, model.Close()); open > 1 || packedFiles() > before {
			t.Errorf("six shapes take %d files of packed weights, and %d are left", open, packedFiles()-before)
		}
	}
}

func TestASessionsVariablesStayLiveOnLiteRT(t *testing.T) {
	needLiteRT(t)
	model := loadOn(t, filepath.Join(reference.Model(t, "half_plus_two_tf1"), "model"), saving.LoadOptions{Engine: saving.LiteRT})
	session, err := model.Session()
	expect.NoError(t, err)
	for _, slope := range []float32{3, float32(math.NaN()), 5} {
		expect.NoError(t, expect.ErrorOf(session.Run(t.Context(), tf.Named{"a/initial_value": tf.Scalar(slope)}, nil, "a/Assign")))
		got, err := model.Predict(t.Context(), tf.Named{"x": tf.Ones(tf.Float32, 1, 1)})
		expect.NoError(t, err)
		reference.Near(t, "y", got["y"], tf.FromSlice([]float32{slope + 2}, 1, 1), 0)
	}
}

func TestANaNInAWeightComesThroughOnLiteRT(t *testing.T) {
	needLiteRT(t)
	weights, err := tf.NewVariable(tf.FromSlice([]float32{1, float32(math.NaN()), -1, float32(math.Inf(1))}, 1, 4), tf.VariableOptions{})
	expect.NoError(t, err)
	defer weights.Close()
	var results [][]*tf.Tensor
	for _, chosen := range []exec.Engine{exec.LiteRT, exec.TensorFlow} {
		outputs, err := onEngine(t, chosen, []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{1, 1}}}, func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{in[0].MatMul(weights.Read(s)).Tanh()}, nil
		}).Call(nil, bridge.Unwrap([]*tf.Tensor{tf.Ones(tf.Float32, 1, 1)}))
		expect.NoError(t, err)
		results = append(results, bridge.Wrap(outputs))
	}
	reference.NearEach(t, "LiteRT", results[0], results[1], layerTolerance)
}

func TestOnLiteRTAnErrorStaysAnError(t *testing.T) {
	needLiteRT(t)
	model, err := keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, tf.Unknown),
		&layers.Embedding{InputDim: 10, OutputDim: 4}, &layers.Conv1D{Filters: 2, Kernel: layers.Size{3}, Activation: activations.ReLU})
	expect.NoError(t, err)
	defer model.Close()
	dir := filepath.Join(t.TempDir(), "model")
	expect.NoError(t, model.Export(t.Context(), dir))
	plain, lowered := loadOn(t, dir, saving.LoadOptions{Engine: saving.TensorFlow}), loadOn(t, dir, saving.LoadOptions{Engine: saving.LiteRT})
	for _, ids := range [][]int32{{1, 2, 3}, {1, 2, 10}, {1, -20, 3}, {1, 2, math.MaxInt32}, {1, 2}, {1}} {
		inputs := tf.Named{"input": tf.FromSlice(ids, 1, len(ids))}
		_, want := plain.Predict(t.Context(), inputs)
		if _, got := lowered.Predict(t.Context(), inputs); (got == nil) != (want == nil) || errors.Is(got, tf.InvalidArgument) != errors.Is(want, tf.InvalidArgument) {
			t.Errorf("%v gives %v, want %v", ids, got, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lowered.Predict(ended, tf.Named{"input": tf.Zeros(tf.Int32, 1, 7)}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gives %v", err)
	}
	recurrent, err := zoo.LSTM(5, 4)
	expect.NoError(t, err)
	defer recurrent.Close()
	expect.Error(t, recurrent.ExportTFLite(t.Context(), filepath.Join(t.TempDir(), "m.tflite"), saving.TFLiteOptions{}), "LiteRT cannot run its")
}

func TestWeightsStayLiveOnLiteRTAndAutoWaitsUntilCompilingPays(t *testing.T) {
	needLiteRT(t)
	weights, err := tf.NewVariable(tf.Ones(tf.Float32, 4, 1), tf.VariableOptions{})
	expect.NoError(t, err)
	defer weights.Close()
	specs := []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 4}}}
	product := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].MatMul(weights.Read(s)).Max()}, nil
	}
	auto, lowered := onEngine(t, exec.Auto, specs, product), onEngine(t, exec.LiteRT, specs, product)
	row := bridge.Unwrap([]*tf.Tensor{tf.Ones(tf.Float32, 1, 4)})
	callsOnTensorFlow := func() int {
		for calls := range 10_000 {
			if _, took := auto.TryLiteRT(nil, row); took {
				return calls
			}
		}
		return 0
	}
	first := callsOnTensorFlow()
	for _, value := range []float32{2, 3} {
		expect.NoError(t, weights.Assign(nil, tf.Ones(tf.Float32, 4, 1).Mul(value)))
		var callers sync.WaitGroup
		for rows := range 40 { // More shapes than are kept.
			callers.Go(func() {
				got, err := lowered.Call(nil, bridge.Unwrap([]*tf.Tensor{tf.Ones(tf.Float32, 1+rows, 4)}))
				if err == nil {
					err = reference.Compare(bridge.Wrap(got)[0], tf.Scalar(4*value), 0)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
	}
	if second := callsOnTensorFlow(); first < 2 || second <= first {
		t.Errorf("LiteRT takes over after %d calls, and once that was lost to a write after %d", first, second)
	}
}
