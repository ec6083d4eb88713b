package agreement

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// forEachPublished runs a subtest for each published model that has such a file.
func forEachPublished(t *testing.T, pattern string, test func(t *testing.T, path string, cases []string)) {
	standin.Require(t)
	paths, err := filepath.Glob(filepath.Join(reference.Model(t, "."), "*", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no model has %s: %v", pattern, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			standin.AnswerFlags(t, true)
			cases, err := filepath.Glob(filepath.Join(filepath.Dir(path), "cases", "*", "request.json"))
			succeed(t, err)
			test(t, path, cases)
		})
	}
}

// readRequest loads a model, and returns the signature that a REST request names, with its inputs.
func readRequest(t *testing.T, model, path string) (*saving.Signature, tf.Named) {
	signature, err := fixture.LoadSavedModel(t, model, saving.LoadOptions{}).Signature(filepath.Base(filepath.Dir(path)))
	succeed(t, err)
	request, err := tensorjson.ParsePredict(fixture.ReadFile(t, path), func(string) ([]tf.Spec, error) { return signature.Inputs(), nil }, tensorjson.Options{})
	succeed(t, err)
	return signature, request.Inputs
}

func TestPublishedModelsAreServedOnStandIn(t *testing.T) {
	forEachPublished(t, "model", func(t *testing.T, dir string, cases []string) {
		url, _ := serveOnLoopback(t, servingtest.NewManager(t, serving.Options{Batching: &serving.Batching{}}, serving.ModelConfig{Name: "m", Path: dir}))
		for _, request := range cases {
			status, text := servingtest.Send(url+"/v1/models/m:predict", string(fixture.ReadFile(t, request)))
			if status == http.StatusOK {
				continue
			}
			signature, inputs := readRequest(t, dir, request)
			_, err := signature.Predict(t.Context(), inputs)
			standin.PythonFailsToo(t, errors.Join(err, fmt.Errorf("status %d: %s", status, text)), dir, signature.Key(), inputs)
		}
	})
}

func TestPublishedGraphsRunOnStandIn(t *testing.T) {
	forEachPublished(t, "frozen.pb", func(t *testing.T, path string, cases []string) {
		signature, inputs := readRequest(t, path, cases[0])
		succeed(t, expect.ErrorOf(signature.Predict(t.Context(), inputs)))
	})
}

func TestPublishedKerasFilesOnStandIn(t *testing.T) {
	forEachPublished(t, "model.*", func(t *testing.T, path string, _ []string) {
		for _, xla := range []bool{false, true} {
			model, err := keras.Load(t.Context(), path)
			succeed(t, err)
			inputs, outputs := model.Specs()
			standin.Drill(t, standin.Mode{XLA: xla}, standin.Subject{
				Model: model, Compile: keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.MeanSquaredError{}},
				X: layerInputs(floatBatch(4, inputs[0].Shape[1])), Y: layerInputs(floatBatch(4, outputs[0].Shape[1])),
			})
		}
	})
}

// These are a model whose layers run a SavedModel, and a SavedModel of Keras 2.
func TestModelsFromSavedModelsOnStandIn(t *testing.T) {
	standin.Require(t)
	dir := filepath.Join(unpackRelease(t, "2.15.0"), "hub")
	for name, outputs := range map[string]int{"model.h5": 2, "module": 3} {
		model, err := keras.LoadWith(t.Context(), filepath.Join(dir, name), keras.LoadOptions{SavedModels: map[string]string{"": filepath.Join(dir, "module")}, NoCompile: true})
		succeed(t, err)
		standin.Drill(t, standin.Mode{}, standin.Subject{
			Model: model, Compile: keras.CompileOptions{Optimizer: &optimizers.Adam{}, Loss: losses.MeanSquaredError{}},
			X: layerInputs(floatBatch(4, 3)), Y: layerInputs(floatBatch(4, outputs)), NoFile: true,
		})
	}
}

func TestZooOnStandIn(t *testing.T) {
	standin.Require(t)
	for _, c := range countedModels {
		for _, mode := range standin.Modes[:2] { // Their weights are float32.
			t.Run(c.name+"/"+mode.String(), func(t *testing.T) {
				model, err := c.build()
				succeed(t, err)
				standin.Drill(t, mode, standin.Subject{Model: model, Compile: classifierOptions(), X: layerInputs(c.x(4)), Y: layerInputs(idBatch(2, 4))})
			})
		}
	}
}

// Python writes these, and runs them on the stand-in first.
func TestConditionsAndLoopsOfPythonOnStandIn(t *testing.T) {
	standin.Require(t)
	var inputs tf.Named
	dir := t.TempDir()
	reference.Run(t, "testdata/control_flow_on_gpu.py", "export", map[string]string{"path": dir}, &inputs)
	for _, session := range []bool{false, true} {
		model := fixture.LoadSavedModel(t, dir, saving.LoadOptions{Session: session})
		for name, x := range inputs {
			signature, err := model.Signature(name)
			succeed(t, err)
			if _, err := signature.Predict(t.Context(), tf.Named{"x": x}); err != nil {
				t.Errorf("%s, in a session %v: %v", name, session, err)
			}
		}
	}
}

func TestBranchesUseTheHostOnStandIn(t *testing.T) {
	standin.Require(t)
	body := func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
		rows := x.DynamicDim(0)
		branch := func(s *tf.Scope) []*tf.Tensor {
			text := op.AsString(rows.Add(1).In(s))
			return []*tf.Tensor{op.StringLength(text).Add(rows)}
		}
		y, err := tf.Cond(s, rows.Greater(1), branch, branch)
		if err != nil {
			return tf.Failed(err)
		}
		return y[0]
	}
	dir := filepath.Join(t.TempDir(), "model")
	succeed(t, servingtest.Export(t.Context(), dir, tf.Float32, tf.Shape{tf.Unknown}, map[string]servingtest.Body{saving.DefaultSignature: body}))
	if strings.Contains(string(fixture.ReadFile(t, filepath.Join(dir, "saved_model.pb"))), "_lower_using_switch_merge") {
		t.Error("the export shows how a GPU runs it")
	}
	for _, session := range []bool{false, true} {
		outputs, err := fixture.LoadSavedModel(t, dir, saving.LoadOptions{Session: session}).Predict(t.Context(), tf.Named{"x": floatBatch(9)})
		succeed(t, err)
		reference.Near(t, "the length of 10, plus 9", outputs["y"], tf.Scalar[int32](11), 0)
	}
}
