package initializers_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	fmt.Println(tf.Values[float32](initializers.Identity{Gain: 3}.Initialize(0, tf.Shape{2, 2}, tf.Float32)))
	// Output: [3 0 0 3] <nil>
}
