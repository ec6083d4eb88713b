package losses_test

import (
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	targets, predictions := tf.FromSlice([]float32{0, 0}, 2, 1), tf.FromSlice([]float32{1, 3}, 2, 1)
	weights := tf.FromSlice([]float32{1, 2})
	fmt.Println(tf.Value[float32](losses.Compute(losses.MeanSquaredError{}, targets, predictions, weights, nil)))
	// Output: 9.5 <nil>
}

func ExampleFunc() {
	pinball := losses.Func(func(yTrue, yPred *tf.Tensor) *tf.Tensor {
		miss := yTrue.Sub(yPred)
		return miss.Mul(0.75).Maximum(miss.Mul(-0.25)).Mean(-1)
	})
	fmt.Println(tf.Value[float32](losses.Compute(pinball, tf.Ones(tf.Float32, 2, 1), tf.Zeros(tf.Float32, 2, 1), nil, nil)))
	// Output: 0.75 <nil>
}

func ExampleMarshal() {
	text, err := losses.Marshal(losses.Huber{Delta: 2})
	if err != nil {
		log.Fatal(err)
	}
	back, err := losses.Unmarshal(text)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(back.(losses.Huber).Delta)
	// Output: 2
}
