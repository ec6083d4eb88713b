package saving_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "model")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	w, err := tf.NewVariable(tf.FromSlice([]float32{2, 3}, 2, 1), tf.VariableOptions{Name: "w"})
	if err != nil {
		log.Fatal(err)
	}
	serve := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].MatMul(w.Read(s))}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 2}}}})
	err = saving.Export(ctx, dir, saving.Module{Signatures: map[string]saving.Endpoint{
		saving.DefaultSignature: {Function: serve, Outputs: []string{"y"}},
	}})
	if err != nil {
		log.Fatal(err)
	}

	model, err := saving.Load(ctx, dir)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	outputs, err := model.Predict(ctx, tf.Named{"x": tf.FromSlice([]float32{1, 1, 10, 0}, 2, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](outputs["y"]))
	// Output: [5 20] <nil>
}

func ExampleSession_Run() {
	ctx := context.Background()
	session, err := saving.LoadGraph(ctx, "testdata/accumulator.pbtxt")
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	feeds := tf.Named{"x": tf.Ones(tf.Float32, 2000)}
	if _, err := session.Run(ctx, feeds, nil, "reset"); err != nil {
		log.Fatal(err)
	}
	results, err := session.Run(ctx, feeds, []string{"add:0"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Value[float32](results[0].Mean()))
	// Output: 2 <nil>
}
