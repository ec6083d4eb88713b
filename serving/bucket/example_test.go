package bucket_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/bucket"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "models")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	where := filepath.Join(dir, "1") // It could as well be "s3://models/double/1".

	double := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].Mul(2)}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{Name: "x", DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}})
	defer double.Close()
	err = bucket.Upload(ctx, where, func(ctx context.Context, path string) error {
		return saving.Export(ctx, path, saving.Module{Signatures: map[string]saving.Endpoint{saving.DefaultSignature: {Function: double}}})
	})
	if err != nil {
		log.Fatal(err)
	}

	local, err := bucket.Download(ctx, where)
	if err != nil {
		log.Fatal(err)
	}
	defer local.Close()
	model, err := saving.Load(ctx, local.Path)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	outputs, err := model.Predict(ctx, tf.Named{"x": tf.FromSlice([]float32{21})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](outputs["output_0"]))
	// Output: [42] <nil>
}
