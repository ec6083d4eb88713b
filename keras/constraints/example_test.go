package constraints_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	values, err := tf.Values[float32](constraints.MaxNorm{Max: 1}.Constrain(tf.FromSlice([]float32{3, 4})))
	fmt.Printf("%.2f %v\n", values, err)
	// Output: [0.60 0.80] <nil>
}
