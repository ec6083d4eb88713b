package op_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func Example() {
	x := tf.FromSlice([]float32{3, 9, 3, 5})
	values, indices := op.Unique(x, op.UniqueOutIdx(tf.Int64))
	fmt.Println(tf.Values[float32](values))
	fmt.Println(tf.Values[int64](indices))
	// Output:
	// [3 9 5] <nil>
	// [0 1 0 2] <nil>
}
