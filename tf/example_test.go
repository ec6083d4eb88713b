package tf_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/tf"
)

func Example() {
	x := tf.FromSlice([]float32{1, 2, 3, 4}, 2, 2)
	values, err := tf.Values[float32](x.MatMul(x).Mul(0.5).Sum())
	fmt.Println(values, err)
	// Output: [27] <nil>
}

func ExampleError() {
	x := tf.Ones(tf.Float32, 2, 3)
	err := x.MatMul(x).Sum().Err()
	if failure, ok := errors.AsType[*tf.Error](err); ok {
		fmt.Println(failure.Op, failure.Operands, errors.Is(err, tf.InvalidArgument))
	}
	// Output: MatMul [float32[2, 3] float32[2, 3]] true
}

func ExampleFunction() {
	total, err := tf.NewVariable(tf.Scalar[float32](0), tf.VariableOptions{Name: "total"})
	if err != nil {
		log.Fatal(err)
	}
	accumulate := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		err := total.AssignAdd(s, in[0].Sum())
		return []*tf.Tensor{total.Read(s)}, err
	}, tf.FunctionOptions{Inputs: []tf.Spec{{DType: tf.Float32, Shape: tf.Shape{tf.Unknown}}}})

	s := tf.NewScope(context.Background())
	fmt.Println(accumulate.Call(s, tf.FromSlice([]float32{1, 2})))
	fmt.Println(accumulate.Call(s, tf.FromSlice([]float32{3, 4, 5})))
	// Output:
	// [float32[] 3] <nil>
	// [float32[] 15] <nil>
}

func ExampleWhile() {
	grow := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return tf.While(s, in,
			func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Less(100) },
			func(_ *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return []*tf.Tensor{vars[0].Mul(2)} },
			tf.WhileOptions{})
	}, tf.FunctionOptions{})
	fmt.Println(grow.Call(nil, tf.Scalar[int32](3)))
	// Output: [int32[] 192] <nil>
}

func ExampleScan() {
	runningSum := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		_, sums, err := tf.Scan(s, []*tf.Tensor{tf.Scalar[int32](0)}, in,
			func(_ *tf.Scope, state, x []*tf.Tensor) (next, y []*tf.Tensor) {
				sum := []*tf.Tensor{state[0].Add(x[0])}
				return sum, sum
			}, tf.ScanOptions{})
		return sums, err
	}, tf.FunctionOptions{})
	fmt.Println(runningSum.Call(nil, tf.FromSlice([]int32{1, 2, 3, 4})))
	// Output: [int32[4] [1 3 6 10]] <nil>
}

func ExampleProfile() {
	x := tf.Ones(tf.Float32, 64, 64)
	cube := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{in[0].MatMul(in[0]).MatMul(in[0])}, nil
	}, tf.FunctionOptions{})
	times, err := tf.Profile(context.Background(), func(ctx context.Context) error {
		_, err := cube.Call(tf.NewScope(ctx), x)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range times { // fmt.Print(times) gives a table
		fmt.Println(t.Calls, t.Op, t.Operands)
	}
	// Output: 2 MatMul float32[64, 64], float32[64, 64]
}

func ExampleTidy() {
	x := tf.Ones(tf.Float32, 100, 100)
	var product, kept *tf.Tensor
	results, err := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		product = x.In(s).MatMul(x)
		kept = product.Detach()
		return []*tf.Tensor{product.Mean()}, nil
	})
	fmt.Println(results[0], err)
	fmt.Println("freed:", product.Err() != nil, "kept:", kept.Err() == nil)
	// Output:
	// float32[] 100 <nil>
	// freed: true kept: true
}
