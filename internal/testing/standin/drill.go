package standin

import (
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A Mode is a way to run a model.
type Mode struct {
	Policy layers.Policy
	XLA    bool
}

func (m Mode) String() string {
	if m.XLA {
		return string(m.Policy) + "+XLA"
	}
	return string(m.Policy)
}

// Modes are all of them, those with XLA last.
var Modes = []Mode{
	{layers.Float32, false}, {layers.MixedFloat16, false}, {layers.BFloat16, false},
	{layers.Float32, true}, {layers.MixedFloat16, true}, {layers.BFloat16, true},
}

// xlaShare is how many cases and policies share one turn under XLA, which takes seconds to compile.
const xlaShare = 32

// Picks reports whether a case of a large table runs in this mode. With TFGOPHER_TEST_FULL=1 each does.
func (m Mode) Picks(t *testing.T) bool {
	return !m.XLA || reference.Full() || crc32.ChecksumIEEE([]byte(t.Name()))%xlaShare == 0
}

// ForEachMode runs a subtest for each mode.
func ForEachMode(t *testing.T, test func(t *testing.T, mode Mode)) {
	t.Helper()
	Require(t)
	for _, mode := range Modes {
		t.Run(mode.String(), func(t *testing.T) { test(t, mode) })
	}
}

// A Subject is a model with a batch.
type Subject struct {
	Model      *keras.Model         // whose layers were built under the mode's policy; Drill closes it
	Compile    keras.CompileOptions // with no optimizer, it only predicts
	X          []*tf.Tensor
	Y          []*tf.Tensor // targets, and perhaps sample weights
	NoFile     bool         // a Keras file cannot hold the model, so nothing may fail
	OnlyTrains bool         // what is tested has no part in a prediction or an export
}

// Drill takes a model through prediction, fitting, evaluation, saving, exporting and loading.
// It may fail only under XLA, at a stage where Keras, on Python's GPU wheel and the same stand-in, does too.
func Drill(t *testing.T, mode Mode, s Subject) {
	t.Helper()
	defer s.Model.Close()
	ctx, dir := t.Context(), t.TempDir()
	file, export := filepath.Join(dir, "model.keras"), filepath.Join(dir, "export")
	s.Model.Policy, s.Compile.XLA = mode.Policy, mode.XLA
	expect.NoError(t, s.Model.Compile(s.Compile))
	inputs, batches := data.FromTensors(s.X...), data.FromTensors(slices.Concat(s.X, s.Y)...)

	stage := func(name string, run func() error) {
		t.Helper()
		AnswerFlags(t, true)
		err := run()
		if err == nil {
			return
		}
		var refusal string
		if mode.XLA && !s.NoFile {
			expect.NoError(t, s.Model.Save(ctx, file))
			reference.Run(t, Script(), "refusal", map[string]any{"path": file, "stage": name, "x": s.X, "y": s.Y}, &refusal)
		}
		report(t, name, err, refusal)
	}
	if !s.OnlyTrains {
		stage("predict", func() error { return expect.ErrorOf(s.Model.PredictDataset(ctx, inputs, keras.PredictOptions{})) })
	}
	if s.Compile.Optimizer != nil {
		stage("fit", func() error { return expect.ErrorOf(s.Model.Fit(ctx, batches, Quietly)) })
		stage("evaluate", func() error { return expect.ErrorOf(s.Model.Evaluate(ctx, batches, keras.EvaluateOptions{})) })
	}
	if mode.XLA {
		return // files are the same without it
	}
	if !s.NoFile {
		expect.NoError(t, s.Model.Save(ctx, file))
		loaded, err := keras.Load(ctx, file)
		expect.NoError(t, err)
		expect.NoError(t, loaded.Close())
	}
	if !s.OnlyTrains {
		s.predictFromExport(t, export)
	}
}

// Quietly are options of Fit for numbers that mean nothing.
var Quietly = keras.FitOptions{Progress: io.Discard, Logger: slog.New(slog.DiscardHandler)}

func (s Subject) predictFromExport(t *testing.T, dir string) {
	t.Helper()
	expect.NoError(t, s.Model.Export(t.Context(), dir))
	saved, err := saving.Load(t.Context(), dir)
	expect.NoError(t, err)
	defer saved.Close()
	specs, _ := s.Model.Specs()
	inputs := tf.Named{}
	for i, spec := range specs {
		inputs[spec.Name] = s.X[i].Cast(spec.DType)
	}
	AnswerFlags(t, true)
	if _, err := saved.Predict(t.Context(), inputs); err != nil {
		PythonFailsToo(t, err, dir, saving.DefaultSignature, inputs)
	}
}

// PythonFailsToo excuses the error of a SavedModel that needs values from kernels. It fails
// the test unless the error is about a value, and Python cannot run the signature either.
func PythonFailsToo(t *testing.T, err error, dir, signature string, inputs tf.Named) {
	t.Helper()
	var refusal string
	if errors.Is(err, tf.InvalidArgument) {
		reference.Run(t, Script(), "signature_refusal", map[string]any{"path": dir, "key": signature, "inputs": inputs}, &refusal)
	}
	report(t, "the SavedModel", err, refusal)
}

func report(t *testing.T, stage string, ours error, python string) {
	t.Helper()
	if python == "" {
		t.Errorf("%s: %.1500v", stage, ours)
	} else {
		t.Logf("%s: %.300v\nPython cannot either: %s", stage, ours, python)
	}
}

// Script returns the path of the control, which is Python's side of these tests.
func Script() string { return os.Getenv("STAND_IN_CONTROL") }
