package nn_test

import (
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

func TestCTCLossUnderXLAEqualsTheKernels(t *testing.T) {
	// Repeated labels, padding, and steps that do not count.
	labels := tf.FromSlice([]int32{0, 0, 2, 3, 2, 9, 0, 9, 9, 2, 0, 2}, 4, 3)
	labelLengths, steps := tf.FromSlice([]int32{3, 2, 1, 3}), tf.FromSlice([]int32{6, 4, 2, 3})
	withGradient := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		tape := gradients.NewTape(s)
		defer tape.Close()
		logits := tape.Watch(in[0])
		loss := nn.CTCLoss(labels, logits, labelLengths, steps, 1)
		grads, err := tape.Gradient(loss.Sum(), logits)
		if err != nil {
			return nil, err
		}
		return []*tf.Tensor{loss, grads[0].Dense()}, nil
	}
	logits := reference.Normal(1, tf.Float32, 4, 6, 4)
	want, err := withGradient(nil, []*tf.Tensor{logits})
	expect.NoError(t, err)
	compiled := tf.NewFunction(withGradient, tf.FunctionOptions{XLA: true})
	defer compiled.Close()
	got, err := compiled.Call(nil, logits)
	expect.NoError(t, err)
	reference.NearEach(t, "loss and gradient", got, want, 1e-5)
}
