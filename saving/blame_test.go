package saving_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func TestAFailureInsideASignatureNamesItsInput(t *testing.T) {
	lookUp := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{tf.Ones(tf.Float32, 10).Gather(in[0], 0).Mul(in[1])}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{
		{Name: "ids", DType: tf.Int32, Shape: tf.Shape{tf.Unknown}}, {Name: "weights", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}},
	}})
	dir := filepath.Join(t.TempDir(), "model")
	check(t, saving.Export(t.Context(), dir, saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: lookUp}}}))
	for _, session := range []bool{false, true} {
		model, err := saving.LoadWith(t.Context(), dir, saving.LoadOptions{Session: session})
		check(t, err)
		_, err = model.Predict(t.Context(), tf.Named{"ids": tf.FromSlice([]int32{3, 99}), "weights": tf.Ones(tf.Float32, 2)})
		expect.Error(t, err, `input "ids" (int32[2])`, "99")
		// A session does not say which op inside a function failed.
		if !errors.Is(err, tf.InvalidArgument) || !session && strings.Contains(err.Error(), "weights") {
			t.Errorf("got %v", err)
		}
		_, err = model.Predict(t.Context(), tf.Named{"ids": tf.FromSlice([]int32{3, 4}), "weights": tf.Ones(tf.Float32, 3)})
		expect.Error(t, err, `input "ids" (int32[2]) or "weights" (float32[3])`)
		check(t, model.Close())
	}
}
