package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// succeed runs the command, and returns its standard output.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr); status != 0 || stderr.Len() > 0 {
		t.Fatalf("%q gave the status %d and %q", args, status, &stderr)
	}
	return stdout.String()
}

// sameJSON compares decoded JSON, with a tolerance for numbers.
func sameJSON(got, want any, tolerance float64) bool {
	a, b := reflect.ValueOf(got), reflect.ValueOf(want)
	if a.Kind() != b.Kind() {
		return false
	}
	switch want := want.(type) {
	case float64:
		return math.Abs(a.Float()-want) <= tolerance*(1+math.Abs(want))
	case []any:
		for i := range min(a.Len(), len(want)) {
			if !sameJSON(got.([]any)[i], want[i], tolerance) {
				return false
			}
		}
	case map[string]any:
		for key, value := range want {
			if !sameJSON(got.(map[string]any)[key], value, tolerance) {
				return false
			}
		}
	default:
		return got == want
	}
	return a.Len() == b.Len()
}

func TestPublishedModelsGiveTheirAnswers(t *testing.T) {
	models := map[string]string{"frozen_lstm": "frozen.pb", "keras_hand_keypoints": "model.h5", "keras_omlt": "model.keras"}
	for name := range strings.FieldsSeq(`basic_pitch counter guesslang half_plus_two_tf1 half_plus_two_tf2 matrix_half_plus_two
		mlnet_strings mlnet_types rust_regression tfjs_multi_output tfnet_lstm tfx_keras`) {
		models[name] = "model"
	}
	for name, file := range models {
		t.Run(name, func(t *testing.T) {
			folder := reference.Model(t, name)
			model := filepath.Join(folder, file)
			cases, _ := filepath.Glob(filepath.Join(folder, "cases", "*"))
			if len(cases) == 0 {
				t.Fatal("there are no cases")
			}
			tolerance := 1e-5
			if name == "basic_pitch" {
				tolerance = 1e-4 // Python 2.21 itself is 2e-5 from these answers of 2.19.
			}
			engines := []string{"auto"}
			if litert.Load() == nil {
				engines = append(engines, "litert")
			}
			for i, c := range slices.Repeat(cases, len(engines)) {
				engine := engines[i/len(cases)]
				answer := succeed(t, "", "predict", model, "--engine", engine, "--json", filepath.Join(c, "request.json"))
				expected, err := os.ReadFile(filepath.Join(c, "expected.json"))
				var got, want any
				if err != nil || json.Unmarshal(expected, &want) != nil || json.Unmarshal([]byte(answer), &got) != nil || !sameJSON(got, want, tolerance) {
					t.Errorf("%s on %s: got %.300s, want %.300s (%v)", filepath.Base(c), engine, answer, expected, err)
				}
			}
			if listing := succeed(t, "", "inspect", model); !strings.Contains(listing, "Signature "+filepath.Base(cases[0])) {
				t.Errorf("inspect lacks a signature:\n%s", listing)
			}
		})
	}
}

// exportScaler writes a model that multiplies rows of two int32 by (2, 3).
func exportScaler(t *testing.T) string {
	t.Helper()
	scale, err := tf.NewVariable(tf.FromSlice([]int32{2, 3}), tf.VariableOptions{Name: "scale"})
	if err != nil {
		t.Fatal(err)
	}
	endpoint := func(outputs ...string) saving.Endpoint {
		return saving.Endpoint{Outputs: outputs, Function: tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{in[0].Mul(scale.Read(s)), in[0]}[:len(outputs)], nil
		}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Int32, Shape: tf.Shape{tf.Unknown, 2}}}})}
	}
	dir := filepath.Join(t.TempDir(), "model")
	module := saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: endpoint("y"), "both": endpoint("y", "same")}}
	if err := saving.Export(t.Context(), dir, module); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPredictCommand(t *testing.T) {
	model, dir := exportScaler(t), t.TempDir()
	array := func(name string, value *tf.Tensor) string {
		path := filepath.Join(dir, name)
		if err := data.WriteNPY(path, value); err != nil {
			t.Fatal(err)
		}
		return path
	}
	x, y := array("x.npy", tf.FromSlice([]int64{1, 2, 3, 4}, 2, 2)), filepath.Join(dir, "y.npy")
	if stdout := succeed(t, "", "predict", model, "--x", x, "--out", y); stdout != "" {
		t.Errorf("printed %q", stdout)
	}
	got, err := data.ReadNPY(y)
	if err != nil {
		t.Fatal(err)
	}
	reference.Near(t, "y", got, tf.FromSlice([]int32{2, 6, 6, 12}, 2, 2), 0)
	answer := succeed(t, `{"inputs": [[1, 2]]}`, "predict", model, "--json", "-", "--signature", "both")
	if answer = strings.Join(strings.Fields(answer), ""); answer != `{"outputs":{"same":[[1,2]],"y":[[2,6]]}}` {
		t.Errorf("got %s", answer)
	}

	for want, args := range map[string][]string{
		"either --json":           {model},
		"does not exist":          {model, "--json", filepath.Join(dir, "absent.json")},
		"is a NumPy .npy file":    {model, "--json", x},
		`"both", "serve"`:         {model, "--x", x, "--signature", "other"},
		`["same" "y"]`:            {model, "--x", x, "--out", y, "--signature", "both"},
		"cannot hold":             {model, "--x", array("half.npy", tf.FromSlice([]float32{0.5, 1}, 1, 2))},
		"must be int32":           {model, "--x", array("flat.npy", tf.FromSlice([]int32{1, 2, 3}))},
		`tag sets are "serve"`:    {model, "--x", x, "--tags", "train"},
		"expected a SavedModel's": {x, "--x", x},
		"absent.so":               {model, "--x", x, "--op-library", filepath.Join(dir, "absent.so")},
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), append([]string{"predict"}, args...), nil, &stdout, &stderr)
		if status != 1 || stdout.Len() > 0 || strings.Count(stderr.String(), "\n") != 1 || !strings.Contains(stderr.String(), want) {
			t.Errorf("got %d, %q, %q; want one message with %q", status, &stdout, &stderr, want)
		}
	}
}

func TestInspectCommand(t *testing.T) {
	model := exportScaler(t)
	var got struct{ Graphs []graphJSON }
	if err := json.Unmarshal([]byte(succeed(t, "", "inspect", "--json", model)), &got); err != nil {
		t.Fatal(err)
	}
	graph := got.Graphs[0]
	if want := (specJSON{Name: "x", DType: "int32", Shape: []int{-1, 2}}); !reflect.DeepEqual(graph.Signatures["both"].Inputs["x"], want) {
		t.Errorf("got the signatures %v, want the input %v", graph.Signatures, want)
	}
	if want := []specJSON{{Name: "scale", DType: "int32", Shape: []int{2}}}; !reflect.DeepEqual(graph.Variables, want) || graph.Ops["Mul"] != 2 {
		t.Errorf("got the variables %v and the ops %v", graph.Variables, graph.Ops)
	}
	listing := strings.Join(strings.Fields(succeed(t, "", "inspect", model)), " ")
	for _, want := range []string{"Tags: serve", "Signature both input x int32", "Variables: 1, with 2 elements scale int32", "Mul 2"} {
		if !strings.Contains(listing, want) {
			t.Errorf("%q is not in %q", want, listing)
		}
	}
}

func TestPredictPrintsValidJSONIfAsked(t *testing.T) {
	model := filepath.Join(t.TempDir(), "model")
	if err := servingtest.Scale(2, 1)(t.Context(), model); err != nil {
		t.Fatal(err)
	}
	for form, want := range map[string]string{"": "NaN,-Infinity", "null": "null,null", "string": `"NaN","-Infinity"`} {
		if got := succeed(t, `{"inputs": [null, "-Infinity", 1]}`, "predict", model, "--json", "-", "--nonfinite="+form); got != `{"outputs":{"y":[`+want+",2.0]}}\n" {
			t.Errorf("the form %q gives %s", form, got)
		}
	}
}
