package api

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// stubLibrary compiles C source into a shared library.
func stubLibrary(t *testing.T, source string) string {
	dir := t.TempDir()
	succeed(t, os.WriteFile(filepath.Join(dir, "stub.c"), []byte(source), 0o600))
	commandOutput(t, dir, nil, "cc", "-shared", "-fPIC", "-o", "stub.so", "stub.c")
	return filepath.Join(dir, "stub.so")
}

func TestABadLibraryGivesOneMessageThatSaysWhatToDo(t *testing.T) {
	stub := func(source string) func(*testing.T) string {
		return func(t *testing.T) string { return stubLibrary(t, source) }
	}
	for _, c := range []struct {
		name    string
		library func(*testing.T) string
		cause   string
	}{
		{"none", func(*testing.T) string { return "" }, "not installed"},
		{"misspelled", func(t *testing.T) string { return filepath.Join(t.TempDir(), "lib.so") }, "no such file"},
		{"text", func(*testing.T) string { return "install_test.go" }, "cannot load"},
		{"foreign", stub(`int other;`), "is not TensorFlow's C library"},
		{"old", stub(`const char* TF_Version(void) { return "2.9.1"; }`), "is TensorFlow 2.9.1, and 2.18 or later"},
		{"partial", stub(`const char* TF_Version(void) { return "2.100.0-rc1"; }`), "lacks the function"},
	} {
		t.Run(c.name, func(t *testing.T) {
			given, here := subprocess.Rerun(t, func() []string { return []string{c.library(t)} })
			if !here {
				return
			}
			t.Setenv("TFGOPHER_LIB", given[0])
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", "")
			for name, err := range firstCalls() {
				if err == nil {
					t.Fatalf("%s worked", name)
				}
				if message := err.Error(); !strings.Contains(message, c.cause) || strings.Count(message, "`tfgopher install") != 1 || strings.Contains(message, "\n") {
					t.Errorf("%s: want one line with %q and the cure, got %q", name, c.cause, message)
				}
			}
		})
	}
}

// firstCalls returns the errors of the calls with which a program may first need the library.
func firstCalls() map[string]error {
	return map[string]error{
		"Version":     expect.ErrorOf(tf.Version()),
		"Devices":     expect.ErrorOf(tf.Devices()),
		"an op":       tf.Scalar[float32](1).Add(1).Err(),
		"strings":     tf.Scalar("text").Reshape(1).Err(),
		"NewVariable": expect.ErrorOf(tf.NewVariable(tf.Scalar[float32](1), tf.VariableOptions{})),
		"Sequential":  expect.ErrorOf(keras.Sequential(keras.Input(2), &layers.Dense{Units: 1})),
		"Load":        expect.ErrorOf(saving.Load(context.Background(), "../../examples/service/model")),
	}
}

func TestBuildingWithoutCgoSaysWhatToDo(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", modulePath+"/cgo/libtf")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); !failed {
		t.Fatalf("the build ended with %v", err)
	}
	if text := string(output); strings.Count(text, ".go:") != 1 || !strings.Contains(text, "install_a_C_compiler_and_set_CGO_ENABLED_to_1") {
		t.Errorf("want one error, with the cure, got:\n%s", text)
	}
}

func TestOurPrototypesMatchTensorFlowsHeaders(t *testing.T) {
	if _, err := exec.LookPath("c++"); err != nil {
		t.Skip("it needs a C++ compiler")
	}
	installed := commandOutput(t, ".", nil, reference.Python(t), "-c",
		"import importlib.util; print(importlib.util.find_spec('tensorflow').origin)")
	commandOutput(t, ".", nil, "c++", "-std=c++17", "-fsyntax-only",
		"-I", "../../cgo/libtf", "-isystem", filepath.Join(filepath.Dir(installed), "include"), "testdata/prototypes.cc")
}
