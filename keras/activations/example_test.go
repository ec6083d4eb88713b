package activations_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	fmt.Println(tf.Values[float32](activations.ReLU.Apply(tf.FromSlice([]float32{-1, 2}))))
	// Output: [0 2] <nil>
}
