// Command firstmodel writes the SavedModel that the service embeds. It is a rule of
// thumb: 5 minutes, and 3 for each kilometre, and 2 for each stop. A model that Python
// exported with the same signature would do as well.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: firstmodel FOLDER")
	}
	rates, ratesErr := tf.NewVariable(tf.FromSlice([]float32{3, 2}), tf.VariableOptions{Name: "rates"})
	base, baseErr := tf.NewVariable(tf.Scalar[float32](5), tf.VariableOptions{Name: "base"})
	if err := errors.Join(ratesErr, baseErr); err != nil {
		log.Fatal(err)
	}
	estimate := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(rates.Read(s)).Sum(1).Add(base.Read(s))}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "order", DType: tf.Float32, Shape: tf.Shape{tf.Unknown, 2}}}})
	if err := saving.Export(context.Background(), os.Args[1], saving.Module{Signatures: map[string]saving.Endpoint{
		saving.DefaultSignature: {Function: estimate, Outputs: []string{"minutes"}},
	}}); err != nil {
		log.Fatal(err)
	}
}
