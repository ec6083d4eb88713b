package tftest_test

import (
	"fmt"

	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

func ExampleCompare() {
	got, want := tf.FromSlice([]float32{1, 2, 3.5, 4}, 2, 2), tf.FromSlice([]float32{1, 2.001, 3, 4}, 2, 2)
	fmt.Println(tftest.Compare(got, want, tftest.Tolerance{Absolute: 0.01}))
	// Output: 1 of 4 values of float32[2, 2] differ; the worst, at [1 0], is 3.5, want 3
}

func ExampleEquateTensors() {
	got := tf.Named{"root": tf.Scalar(2.0).Sqrt()}
	want := tf.Named{"root": tf.Scalar(1.4142)}
	fmt.Println(cmp.Equal(got, want, tftest.EquateTensors(tftest.Tolerance{Relative: 1e-4})))
	// Output: true
}
