package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
)

func TestEngineFlagsAndExportAsTFLite(t *testing.T) {
	if litert.Load() != nil || !runtime.HasOneDevice() {
		t.Skip("it needs LiteRT, and a CPU as the only device")
	}
	model, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 600})
	expect.NoError(t, err)
	defer model.Close()
	saved, file, scaler := filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "model.tflite"), exportScaler(t)
	expect.NoError(t, model.Export(t.Context(), saved))
	succeed(t, "", "export", saved, file, "--format=tflite", "--shape=input=3,2")
	for want, args := range map[string][]string{
		"engine      LiteRT\n":                   {"bench", saved, "--duration=1ms"},
		"engine      TensorFlow":                 {"bench", saved, "--duration=1ms", "--engine=tensorflow"},
		"drift       output: at most ":           {"bench", saved, "--duration=1ms", "--quantize=int8", "--json=-"},
		"LiteRT cannot take Mul":                 {"inspect", scaler, "--engine=litert"},
		"[3, 600]":                               {"inspect", file},
		"must be auto, tensorflow or litert":     {"predict", saved, "--engine=onnx"},
		"the only type is int8":                  {"predict", saved, "--quantize=int4"},
		"only LiteRT runs quantized weights":     {"bench", saved, "--quantize=int8", "--engine=tensorflow"},
		`input "input" is [?, 2], and cannot be`: {"export", saved, file, "--format=tflite", "--shape=input=3,5"},
	} {
		var printed strings.Builder
		if run(t.Context(), args, strings.NewReader(`{"inputs": [[1, 2]]}`), &printed, &printed); !strings.Contains(printed.String(), want) {
			t.Errorf("%q does not print %q:\n%s", args, want, &printed)
		}
	}
}
