package keras_test

import (
	"cmp"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// methodsOf returns a call of each method that runs or changes a model. They take no context of the Fit that calls them.
func methodsOf(t *testing.T, model *keras.Model, ds *data.Dataset) map[string]func() error {
	ctx, dir := t.Context(), t.TempDir()
	return map[string]func() error{
		"Fit":      func() error { return errorOf(model.Fit(ctx, ds, keras.FitOptions{Progress: io.Discard})) },
		"Evaluate": func() error { return errorOf(model.Evaluate(ctx, ds, keras.EvaluateOptions{})) },
		"Predict":  func() error { return errorOf(model.PredictDataset(ctx, ds, keras.PredictOptions{})) },
		"Weights": func() error {
			weights, err := model.Weights()
			return cmp.Or(err, model.SetWeights(weights))
		},
		"Initialize": func() error { return model.Initialize(1) },
		"Save": func() error {
			return cmp.Or(model.Save(ctx, dir+"/m.keras"), model.LoadWeights(ctx, dir+"/m.keras"))
		},
		"Export":  func() error { return model.ExportWith(ctx, dir+"/export", keras.ExportOptions{InferenceOnly: true}) },
		"Compile": func() error { return model.Compile(keras.CompileOptions{Loss: losses.MeanSquaredError{}}) },
		"MoveTo":  func() error { return model.MoveTo("CPU:0") },
		"Close":   model.Close,
	}
}

func TestCallsFromInsideFitWorkOrSayWhyNot(t *testing.T) {
	x := tf.Ones(tf.Float32, 2, 1)
	ds := data.FromTensors(x, x)
	inStep := map[string]string{"Fit": "cannot call Fit", "Compile": "cannot call it", "MoveTo": "cannot call it", "Close": "cannot call it"}
	for place, refused := range map[string]map[string]string{
		"callback":    {"Fit": "cannot call Fit", "Compile": "compiled again", "Close": "was closed"},
		"traced step": inStep,
		"eager step":  inStep,
	} {
		for name := range methodsOf(t, nil, nil) {
			model := regression(t, keras.Input(1), &layers.Dense{Units: 1})
			call, options := methodsOf(t, model, ds)[name], keras.FitOptions{Progress: io.Discard}
			if place == "callback" {
				options.Callbacks = []callbacks.Callback{callbacks.Hooks{StepEnd: func(context.Context, *callbacks.Run) error { return call() }}}
			} else {
				check(t, model.Compile(keras.CompileOptions{
					Loss: losses.MeanSquaredError{}, Eager: place == "eager step",
					TrainStep: func(step *keras.Step) error { return cmp.Or(call(), step.Log("loss", step.Inputs[0])) },
				}))
			}
			_, err := model.Fit(t.Context(), ds, options)
			if want := refused[name]; (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s in a %s: got the error %v, want %q", name, place, err, want)
			}
		}
	}
}

func TestATestStepCannotCallEvaluate(t *testing.T) {
	model := regression(t, keras.Input(1), &layers.Dense{Units: 1})
	evaluate := methodsOf(t, model, data.FromTensors(tf.Ones(tf.Float32, 2, 1)))["Evaluate"]
	check(t, model.Compile(keras.CompileOptions{TestStep: func(*keras.Step) error { return evaluate() }}))
	if err := evaluate(); err == nil || !strings.Contains(err.Error(), "cannot call Evaluate") {
		t.Errorf("got %v", err)
	}
}
