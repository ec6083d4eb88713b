package libtf_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

func Example() {
	const uint8Type = 4
	eager, err := libtf.NewContext(nil)
	if err != nil {
		log.Fatal(err)
	}
	op := eager.NewOp()
	defer op.Delete()

	op.Reset("AddV2", "")
	op.AddData(uint8Type, []int{3}, []byte{1, 2, 3})
	op.AddData(uint8Type, nil, []byte{10})
	results, err := op.Execute(context.Background(), libtf.ExecuteOptions{Outputs: 1, CopyLimit: 1024})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d %d\n", results[0].Dims, results[0].Data)
	// Output: [3] [11 12 13]
}
