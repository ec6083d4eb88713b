package agreement

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// In training, these layers have a kernel or a gradient of their own in place of Keras's plain ops.
func TestFusedNormalizationsHaveGradientsOfGradientsAlsoUnderXLA(t *testing.T) {
	x := reference.Normal(1, tf.Float32, 3, 2, 2, 2)
	for name, norm := range map[string]layers.Layer{
		"BatchNormalization": &layers.BatchNormalization{},
		"LayerNormalization": &layers.LayerNormalization{},
	} {
		t.Run(name, func(t *testing.T) {
			model, weights := fixture.SeededModel(t, func() (*keras.Model, error) {
				return keras.Sequential(keras.Input(2, 2, 2),
					&layers.Dense{Units: 4, Activation: activations.Tanh}, norm, &layers.Dense{Units: 1, Activation: activations.Sigmoid})
			})
			ops, _ := tracedGradientOps(t, model, x.Spec(), func(y *tf.Tensor) *tf.Tensor { return y.Sum() })
			if name == "BatchNormalization" && ops["FusedBatchNormGradV3"] != 1 {
				t.Fatalf("the fused kernel is not among %v", ops)
			}
			var want []*tf.Tensor
			reference.Call(t, recurrentScript, "normalized_penalty_gradients", map[string]any{"name": name, "weights": weights, "x": x}, &want)
			body := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return penaltyGradients(s, model, in[0]) }
			got, err := body(nil, []*tf.Tensor{x})
			succeed(t, err)
			reference.NearEach(t, "eager", got, want, layerTolerance)
			for mode, xla := range map[string]bool{"traced": false, "XLA": true} {
				traced := tf.NewFunction(body, tf.FunctionOptions{XLA: xla})
				got, err := traced.Call(nil, x)
				succeed(t, err)
				reference.NearEach(t, mode, got, want, layerTolerance)
				succeed(t, traced.Close())
			}
		})
	}
}
