package safetensors_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "weights")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	path := filepath.Join(dir, "model.safetensors")
	tensors := map[string]*tf.Tensor{"bias": tf.FromSlice([]float32{0.5, -2}, 2)}
	if err := safetensors.Write(ctx, path, tensors, safetensors.WriteOptions{FloatType: tf.BFloat16}); err != nil {
		log.Fatal(err)
	}

	file, err := safetensors.Open(ctx, path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	bias, err := file.Tensor(ctx, "bias")
	if err != nil {
		log.Fatal(err)
	}
	values, err := tf.Values[float32](bias.Cast(tf.Float32))
	fmt.Println(file.Names(), bias.DType(), values, err)
	// Output: [bias] bfloat16 [0.5 -2] <nil>
}
