package client_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/client"
	"github.com/tfgopher/tfgopher/tf"
)

func TestPublishedModelsAnswerAsInTheProcess(t *testing.T) {
	for _, name := range []string{"half_plus_two_tf1", "half_plus_two_tf2", "matrix_half_plus_two", "mlnet_types", "tfjs_multi_output"} {
		t.Run(name, func(t *testing.T) {
			m := servingtest.NewManager(t, serving.Options{Engine: saving.TensorFlow}, serving.ModelConfig{Name: "m", Path: filepath.Join(reference.Model(t, name), "model")})
			local, err := m.Signature(serving.Target{Model: "m"}, "")
			check(t, err)
			inputs := tf.Named{}
			for _, spec := range local.Inputs() {
				inputs[spec.Name] = tf.Ones(spec.DType, xslices.Map(spec.Shape, func(dim int) int { return max(dim, 1) })...)
			}
			want, err := local.Predict(t.Context(), inputs)
			check(t, err)
			overBoth(t, m, client.Options{}, func(t *testing.T, c *client.Client) {
				remote := signatureOf(t, c, latest, "")
				if got, want := fmt.Sprint(remote.Inputs(), remote.Outputs()), fmt.Sprint(local.Inputs(), local.Outputs()); got != want {
					t.Errorf("the signature is %s, want %s", got, want)
				}
				got, err := remote.Predict(t.Context(), inputs)
				check(t, err)
				for name := range want {
					wantSame(t, got[name], want[name])
				}
			})
		})
	}
}
