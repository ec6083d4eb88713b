package keras_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

// A predictor is a Keras model or one signature of a SavedModel.
type predictor interface {
	Inputs() []tf.Spec
	Outputs() []tf.Spec
	Predict(ctx context.Context, inputs tf.Named) (tf.Named, error)
}

var _ predictor = (*saving.Signature)(nil)

func ExampleModel_Signature() {
	model, err := keras.Sequential(keras.Input(2), &layers.ReLU{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	var signature predictor = model.Signature()
	outputs, err := signature.Predict(context.Background(), tf.Named{"input": tf.FromSlice([]float32{-1, 3}, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](outputs["output"]))
	// Output: [0 3] <nil>
}

func TestSignatureGoesByNames(t *testing.T) {
	b, a := keras.InputWith(keras.InputOptions{Name: "b"}, 1), keras.InputWith(keras.InputOptions{Name: "a"}, 1)
	model, err := keras.Functional([]*tf.Tensor{b, a}, []*tf.Tensor{a.Sub(b), a.Add(b)})
	expect.NoError(t, err)
	defer model.Close()
	signature, column := model.Signature(), func(x float32) *tf.Tensor { return tf.FromSlice([]float32{x}, 1, 1) }
	outputs, err := signature.Predict(t.Context(), tf.Named{"a": column(5), "b": column(2)})
	expect.NoError(t, err)
	for i, want := range []float32{3, 7} {
		name := signature.Outputs()[i].Name
		if got, err := tf.Values[float32](outputs[name]); err != nil || got[0] != want {
			t.Errorf("output %q is %v, %v; want %v", name, got, err, want)
		}
	}
	for _, inputs := range []tf.Named{{"a": column(5), "c": column(2)}, {"a": column(5), "b": column(2), "c": column(2)}} {
		_, err = signature.Predict(t.Context(), inputs)
		expect.Error(t, err, `["b" "a"]`, `"c"`)
	}
}
