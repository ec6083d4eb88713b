package saving_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func trainable(m *saving.Model) []*tf.Variable {
	return slices.DeleteFunc(m.Variables(), func(v *tf.Variable) bool { return !v.Trainable() })
}

// descend takes one step of plain gradient descent on the squared error.
func descend(s *tf.Scope, m *saving.Model, x, y *tf.Tensor, rate float64) error {
	weights := trainable(m)
	tape := gradients.NewTape(s)
	defer tape.Close()
	sig := must(m.Signature(""))
	outputs, err := sig.Call(tape.Scope(), tf.Named{sig.Inputs()[0].Name: x})
	if err != nil {
		return err
	}
	grads, err := tape.Gradient(outputs[sig.Outputs()[0].Name].Sub(y).Square().Mean(), gradients.Variables(weights)...)
	for i := 0; err == nil && i < len(grads); i++ {
		err = weights[i].AssignSub(s, grads[i].Dense().Mul(rate))
	}
	return err
}

func TestFineTuningGivesPythonsWeights(t *testing.T) {
	const steps, rate = 10, 0.1
	x, y := reference.Normal(1, tf.Float32, 4, 5, 3), reference.Normal(2, tf.Float32, 4, 2)
	for _, kind := range []string{"keras", "module"} {
		path := filepath.Join(t.TempDir(), kind)
		var want struct {
			Weights    tf.Named
			Prediction *tf.Tensor
		}
		reference.Call(t, "testdata/produce.py", "fine_tuned", map[string]any{"path": path, "kind": kind, "x": x, "y": y, "steps": steps, "rate": rate}, &want)
		for _, mode := range []string{"eager", "traced"} {
			t.Run(kind+"/"+mode, func(t *testing.T) {
				m := load(t, path, saving.LoadOptions{})
				step := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return nil, descend(s, m, in[0], y, rate) }
				if mode == "traced" {
					f := tf.NewFunction(step, tf.FunctionOptions{Inputs: []tf.Spec{rows("", tf.Float32, 5, 3)}})
					defer f.Close()
					step = func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return f.Call(s, in...) }
				}
				for range steps {
					_, err := step(tf.NewScope(t.Context()), []*tf.Tensor{x})
					check(t, err)
				}
				got := tf.Named{}
				for _, v := range trainable(m) {
					got[v.Name()] = v.Read(nil)
				}
				wantOutputs(t, "weights", got, want.Weights)
				inputs, prediction := tf.Named{"x": x}, tf.Named{"output_0": want.Prediction}
				wantOutputs(t, "Predict", predict(t, m, "", inputs), prediction)
				if mode == "traced" {
					dir := exportAgain(t, m)
					bothWays(t, dir, func(t *testing.T, m *saving.Model) {
						wantOutputs(t, "loaded again", predict(t, m, "", inputs), prediction)
					})
					wantOutputs(t, "Python", consume(t, "in_python", dir, inputs), prediction)
					wantSameNextStep(t, dir, x)
				}
			})
		}
	}
}

// wantSameNextStep checks that Python and Go go on training the model in dir alike.
func wantSameNextStep(t *testing.T, dir string, x *tf.Tensor) {
	t.Helper()
	const outputs = 8 // Python's loss is their sum, and ours their mean.
	var want []*tf.Tensor
	reference.Call(t, "testdata/consume.py", "after_step", map[string]any{"path": dir, "inputs": tf.Named{"x": x}, "output": "output_0", "rate": 0.5}, &want)
	m := load(t, dir, saving.LoadOptions{})
	check(t, descend(nil, m, x, tf.Scalar[float32](0), 0.5*outputs))
	for i, v := range trainable(m) {
		reference.Near(t, v.Name(), v.Read(nil), want[i], 1e-5)
	}
}

func TestPublishedLSTMLearns(t *testing.T) {
	m := load(t, filepath.Join(reference.Model(t, "tfnet_lstm"), "model"), saving.LoadOptions{})
	sig := must(m.Signature(""))
	in, out := sig.Inputs()[0], sig.Outputs()[0]
	x := reference.Uniform(1, in.DType, 0, 1, append([]int{2}, in.Shape[1:]...)...)
	loss := func() float32 {
		return must(tf.Value[float32](predict(t, m, "", tf.Named{in.Name: x})[out.Name].Square().Mean()))
	}
	before := loss()
	check(t, descend(nil, m, x, tf.Scalar[float32](0), 0.1))
	if after := loss(); after >= before {
		t.Errorf("the loss went from %v to %v", before, after)
	}
}

func TestModelThatCannotBeDifferentiatedSaysWhy(t *testing.T) {
	m := load(t, filepath.Join(reference.Model(t, "half_plus_two_tf1"), "model"), saving.LoadOptions{})
	wantError(t, descend(nil, m, floats(1), floats(1), 0.1), "TensorFlow 1", "cannot be traced or differentiated")
}
