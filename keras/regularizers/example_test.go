package regularizers_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	fmt.Println(tf.Value[float32](regularizers.L2{Factor: 0.5}.Penalty(tf.FromSlice([]float32{3, 4}))))
	// Output: 12.5 <nil>
}
