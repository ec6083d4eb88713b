package data_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func Example_pipeline() {
	x := tf.FromSlice([]float32{1, 2, 3, 4, 5})
	squares := data.FromTensors(x).Batch(2).Map(func(_ *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
		return []*tf.Tensor{batch[0].Square()}, nil
	})
	for batch, err := range squares.Prefetch(1).All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tf.Values[float32](batch[0]))
	}
	// Output:
	// [1 4] <nil>
	// [9 16] <nil>
	// [25] <nil>
}

func ExampleParseExamples() {
	record, err := data.Example{"size": {Floats: []float32{1.5, 2}}}.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	parsed, err := data.ParseExamples(tf.Scalar(string(record)), []data.Field{
		{Name: "size", DType: tf.Float32, Shape: tf.Shape{2}},
		{Name: "label", DType: tf.Int64, Default: -1},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tf.Values[float32](parsed[0]))
	fmt.Println(tf.Value[int64](parsed[1]))
	// Output:
	// [1.5 2] <nil>
	// -1 <nil>
}
