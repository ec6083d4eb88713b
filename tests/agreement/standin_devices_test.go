package agreement

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestVariablesKnowTheirDeviceOnStandIn(t *testing.T) {
	standin.Require(t)
	for initial, want := range map[*tf.Tensor][2]string{
		tf.Scalar[float32](1): {"GPU:0", "GPU:1"}, tf.Scalar[int64](1): {"GPU:0", "GPU:1"},
		tf.Scalar[int32](1): {"CPU:0", "CPU:0"}, tf.Scalar("a"): {"CPU:0", "CPU:0"},
	} {
		v, err := tf.NewVariable(initial, tf.VariableOptions{})
		succeed(t, err)
		before := v.Device()
		succeed(t, v.MoveTo("GPU:1"))
		if got := [2]string{before, v.Device()}; got != want {
			t.Errorf("a variable of %v is on %s, before and after a move; want %s", v.DType(), got, want)
		}
		reference.Near(t, "the value", v.Read(nil), initial, 0)
		succeed(t, v.Close())
	}
}

func TestXLAUsesVariablesOfTheHostOnStandIn(t *testing.T) {
	standin.Require(t)
	count, err := tf.NewVariable(tf.Scalar[int32](1), tf.VariableOptions{})
	succeed(t, err)
	weight, err := tf.NewVariable(tf.Scalar[float32](1), tf.VariableOptions{})
	succeed(t, err)
	inner := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(weight.Read(s)).Mul(count.Read(s).Cast(tf.Float32))}, count.AssignAdd(s, 1)
	}, tf.FunctionOptions{XLA: true})
	defer inner.Close()
	outer := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return inner.Call(s, in...) }, tf.FunctionOptions{})
	defer outer.Close()
	for _, f := range []*tf.Function{inner, outer} {
		succeed(t, expect.ErrorOf(f.Call(nil, floatBatch(3))))
	}
	reference.Near(t, "the count", count.Read(nil), tf.Scalar[int32](3), 0)
}

func TestInferenceUsesCuDNNOnStandIn(t *testing.T) {
	standin.Require(t)
	ctx, c := t.Context(), countedModels[2]
	model, dir := c.compiled(t), filepath.Join(t.TempDir(), "model")
	counts := standin.Count(t, func() {
		succeed(t, expect.ErrorOf(model.Evaluate(ctx, c.data(countedBatch), keras.EvaluateOptions{})))
		succeed(t, expect.ErrorOf(model.Predict(ctx, c.x(countedBatch))))
	})
	if counts.RecurrentCalls != 2 {
		t.Errorf("Evaluate and Predict call cuDNN %d times, want once each", counts.RecurrentCalls)
	}
	succeed(t, model.Export(ctx, dir))
	if bytes.Contains(fixture.ReadFile(t, filepath.Join(dir, "saved_model.pb")), []byte("CudnnRNN")) {
		t.Error("the export needs a GPU")
	}
}

func TestModelsMoveToTheSecondGPUOnStandIn(t *testing.T) {
	standin.Require(t)
	for _, c := range countedModels {
		t.Run(c.name, func(t *testing.T) {
			ctx, model, dir := t.Context(), c.compiled(t), filepath.Join(t.TempDir(), "model")
			succeed(t, model.Export(ctx, dir))
			saved := fixture.LoadSavedModel(t, dir, saving.LoadOptions{})
			succeed(t, model.MoveTo("GPU:1"))
			succeed(t, saved.MoveTo("GPU:1"))
			inputs, _ := model.Specs()
			for name, pass := range map[string]func(rows int) error{
				"Fit": func(rows int) error { return expect.ErrorOf(model.Fit(ctx, c.data(rows), standin.Quietly)) },
				"Evaluate": func(rows int) error {
					return expect.ErrorOf(model.Evaluate(ctx, c.data(rows), keras.EvaluateOptions{}))
				},
				"Predict": func(rows int) error { return expect.ErrorOf(model.Predict(ctx, c.x(rows))) },
				"export":  func(rows int) error { return expect.ErrorOf(saved.Predict(ctx, tf.Named{inputs[0].Name: c.x(rows)})) },
			} {
				succeed(t, pass(2*countedBatch))
				counts := standin.Count(t, func() { succeed(t, pass(2*countedBatch)) })
				if counts.Launches[0] > 0 || counts.Launches[1] == 0 || counts.PeerCopies > 0 {
					t.Errorf("%s: want all work on the second GPU, got %+v", name, counts)
				}
			}
		})
	}
}

func TestTwoGPUsShareTrainingOnStandIn(t *testing.T) {
	standin.Require(t)
	options := standin.Quietly
	options.Distribute.Devices = []string{"GPU:0", "GPU:1"}
	for _, c := range countedModels {
		for _, policy := range []layers.Policy{layers.Float32, layers.MixedFloat16} {
			t.Run(c.name+"/"+string(policy), func(t *testing.T) {
				standin.AnswerFlags(t, true)
				model := c.compiled(t)
				model.Policy, options.Validation = policy, c.data(countedBatch)
				succeed(t, model.Compile(classifierOptions()))
				counts := standin.Count(t, func() { succeed(t, expect.ErrorOf(model.Fit(t.Context(), c.data(2*countedBatch), options))) })
				if counts.Launches[0] == 0 || counts.Launches[1] == 0 || counts.PeerCopies == 0 {
					t.Errorf("want work on both GPUs and copies between them, got %+v", counts)
				}
			})
		}
	}
}
