package gradients_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	x := tf.FromSlice([]float32{1, 2, 3, 4}, 2, 2)
	y := tf.FromSlice([]float32{1, 1}, 2, 1)
	w, err := tf.NewVariable(tf.Zeros(tf.Float32, 2, 1), tf.VariableOptions{Name: "w"})
	if err != nil {
		log.Fatal(err)
	}

	tape := gradients.NewTape(tf.NewScope(context.Background()))
	defer tape.Close()
	s := tape.Scope()
	loss := x.MatMul(w.Read(s)).Sub(y).Square().Mean()
	grads, err := tape.Gradient(loss, w)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(grads[0].Values)
	// Output: float32[2, 1] [[-4] [-6]]
}

func ExampleTape_Gradient_secondOrder() {
	outer := gradients.NewTape(nil)
	x := outer.Watch(tf.Scalar(3.0))
	inner := gradients.NewTape(outer.Scope())
	same := inner.Watch(x)
	slope, err := inner.Gradient(same.Pow(3), same)
	if err != nil {
		log.Fatal(err)
	}
	curvature, err := outer.Gradient(slope[0].Values, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slope[0].Values, curvature[0].Values)
	// Output: float64[] 27 float64[] 18
}
