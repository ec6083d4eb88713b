package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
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

func TestWithoutLiteRTPredictionsRunOnTensorFlow(t *testing.T) {
	paths, alone := subprocess.Rerun(t, func() []string {
		located, err := redist.Locate()
		expect.NoError(t, err)
		parts, err := filepath.Glob(filepath.Join(filepath.Dir(located.Path), "libtensorflow*"))
		expect.NoError(t, err)
		bare := t.TempDir()
		for _, part := range parts {
			// A symbolic link would be followed to the install, where LiteRT is.
			if err := os.Link(part, filepath.Join(bare, filepath.Base(part))); err != nil {
				t.Skipf("it needs hard links to the library in the temporary folder: %v", err)
			}
		}
		model, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 600})
		expect.NoError(t, err)
		defer model.Close()
		saved, file := filepath.Join(t.TempDir(), "model"), filepath.Join(t.TempDir(), "model.tflite")
		expect.NoError(t, model.Export(t.Context(), saved))
		succeed(t, "", "export", saved, file, "--format=tflite")
		return []string{saved, file, bare}
	})
	if !alone {
		return
	}
	saved, file := paths[0], paths[1]
	t.Setenv("TFGOPHER_LIB", paths[2])
	if out := succeed(t, "", "bench", saved, "--duration=1ms"); !strings.Contains(out, "engine      TensorFlow") {
		t.Errorf("the engine is not TensorFlow:\n%s", out)
	}
	if out := succeed(t, "", "doctor"); !strings.Contains(out, "absent, so predictions run on TensorFlow alone") {
		t.Errorf("the report does not say that LiteRT is absent:\n%s", out)
	}
	for _, args := range [][]string{{"predict", file}, {"predict", saved, "--engine=litert"}, {"predict", saved, "--quantize=int8"}} {
		var printed strings.Builder
		status := run(t.Context(), append(args, "--json=-"), strings.NewReader(`{"inputs": [[1, 2]]}`), &printed, &printed)
		if status == 0 || !strings.Contains(printed.String(), "tfgopher install") {
			t.Errorf("%q gave the status %d and no cure:\n%.300s", args, status, &printed)
		}
	}
}
