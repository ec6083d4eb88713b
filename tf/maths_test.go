package tf_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/tf"
)

// The values of the maths are compared with Python's in the package tests.

func TestMathsNamesTheCauseOfAMistake(t *testing.T) {
	x := tf.Ones(tf.Float32, 2, 3)
	ints := tf.Ones(tf.Int32, 2)
	for want, result := range map[string]*tf.Tensor{
		"use FloorDiv":                      ints.Div(2),
		"Variance needs floats":             ints.Variance(),
		"axis 2 is out of range":            x.SwapAxes(0, 2),
		"does not name each axis once":      x.Transpose(0, 0),
		"expected an integer scalar":        tf.ShapeOf(1, ints),
		"unknown parts":                     tf.Fill(tf.Shape{tf.Unknown}, 0, tf.Float32),
		"cannot have a Step":                x.Slice(tf.At(0).Step(2)),
		"must not be negative":              x.Pad([][2]int{{0, -1}, {}}, tf.PadOptions{}),
		"only PadConstant takes a Value":    x.Pad([][2]int{{}, {}}, tf.PadOptions{Mode: tf.PadReflect, Value: 1}),
		"does not match the leading axes":   x.BooleanMask(tf.Ones(tf.Bool, 1)),
		"has 2 operands, got 1":             tf.Einsum("ij,jk", x),
		"k must occur once":                 tf.Einsum("ij->k", x),
		"named twice":                       tf.Tensordot(x, x, []int{0, 0}, []int{0, 1}),
		"Split makes 1 to":                  x.Split(0, 0)[0],
		"evenly divide":                     x.Split(2, 1)[1],
		"Concat needs at least one":         tf.Concat(0),
		"must have the rank of the values ": x.TakeAlongAxis(ints, 0),
	} {
		if err := result.Err(); !errors.Is(err, tf.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid argument that says %q", err, want)
		}
	}
}

func TestMathsTracesWithAnUnknownRank(t *testing.T) {
	f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		x := in[0]
		positive := tf.Where(x.Greater(0), x, 0)
		return []*tf.Tensor{positive.Transpose().Reverse().Sort(-1).Slice(tf.At(0)).Sum()}, nil
	}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32}}})
	defer f.Close()
	out, err := f.Call(nil, tf.FromSlice([]float32{1, 2, -3, 4, 5, 6}, 2, 3))
	if err != nil {
		t.Fatal(err)
	}
	if sum, err := tf.Value[float32](out[0]); sum != 6 || err != nil {
		t.Errorf("got %v, %v, want 6", sum, err)
	}
}

func ExampleTensor_Slice() {
	x := tf.Range(0, 12, 1).Reshape(3, 4)
	fmt.Println(tf.Values[int32](x.Slice(tf.At(-1), tf.All.Step(-2))))
	// Output: [11 9] <nil>
}

func ExampleTensor_Sum() {
	counts := tf.FromSlice([]float32{1, 3, 2, 2}, 2, 2)
	fmt.Println(tf.Values[float32](counts.Div(counts.Sum(-1, tf.KeepDims))))
	// Output: [0.25 0.75 0.5 0.5] <nil>
}
