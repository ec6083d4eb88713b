package tflite_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

func Example() {
	g := &tflite.Subgraph{}
	rows := tflite.Tensor{Type: tflite.Float32, Shape: []int{1, 10}, ShapeSignature: []int{-1, 10}}
	g.Inputs, g.Outputs = []int{g.AddTensor(rows)}, []int{g.AddTensor(rows)}
	g.AddOperator(tflite.OpSoftmax, &tflite.SoftmaxOptions{Beta: 1}, g.Inputs, g.Outputs...)

	var file bytes.Buffer
	if err := (&tflite.Model{Subgraphs: []*tflite.Subgraph{g}}).Write(&file); err != nil {
		log.Fatal(err)
	}
	model, err := tflite.Read(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	op := model.Subgraphs[0].Operators[0]
	fmt.Println(op.Code, op.Options)
	// Output: SOFTMAX &{1}
}
