package nn_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

func Example() {
	images := tf.Ones(tf.Float32, 8, 28, 28, 1)
	kernel := tf.Ones(tf.Float32, 3, 3, 1, 16)
	features := nn.ReLU(nn.Conv(images, kernel, nn.ConvOptions{Padding: nn.Same}))
	pooled := nn.MaxPool(features, nn.PoolOptions{Window: []int{2}})
	fmt.Println([]int(pooled.Shape()), pooled.Err())
	// Output: [8 14 14 16] <nil>
}

func ExampleConv_causal() {
	sequence := tf.FromSlice([]float32{1, 2, 3, 4, 5}, 1, 5, 1)
	kernel := tf.Ones(tf.Float32, 2, 1, 1)
	sums := nn.Conv(sequence, kernel, nn.ConvOptions{Padding: nn.Causal, Dilations: []int{2}})
	fmt.Println(tf.Values[float32](sums))
	// Output: [1 2 4 6 8] <nil>
}
