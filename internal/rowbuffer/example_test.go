package rowbuffer_test

import (
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/internal/rowbuffer"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	b := rowbuffer.Buffer{Row: []tf.Spec{{DType: tf.Int32, Shape: tf.Shape{2}}}}
	defer b.Close()
	for i := range int32(3) {
		if err := b.Append([]*tf.Tensor{tf.FromSlice([]int32{i, -i})}, 1); err != nil {
			log.Fatal(err)
		}
	}
	tensors, err := b.Tensors()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensors[0].Shape())
	fmt.Println(tf.Values[int32](tensors[0]))
	// Output:
	// [3, 2]
	// [0 0 1 -1 2 -2] <nil>
}
