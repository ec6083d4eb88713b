package pool_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/internal/engine/lite/pool"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

func Example() {
	g := &tflite.Subgraph{}
	anyLength := tflite.Tensor{Type: tflite.Uint8, Shape: []int{1}, ShapeSignature: []int{-1}}
	x, y := g.AddTensor(anyLength), g.AddTensor(anyLength)
	limit := g.AddTensor(tflite.Tensor{Type: tflite.Uint8, Data: []byte{5}})
	g.AddOperator(tflite.OpMinimum, nil, []int{x, limit}, y)
	g.Inputs, g.Outputs = []int{x}, []int{y}

	p, err := pool.New(&tflite.Model{Subgraphs: []*tflite.Subgraph{g}}, pool.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	err = p.Run(context.Background(), 0, []pool.Tensor{{Shape: []int{3}, Data: []byte{1, 9, 4}}}, func(outputs []pool.Tensor) error {
		fmt.Printf("%v %d\n", outputs[0].Shape, outputs[0].Data)
		return nil
	})
	fmt.Println(err)
	// Output:
	// [3] [1 5 4]
	// <nil>
}
