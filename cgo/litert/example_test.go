package litert_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/cgo/litert"
)

func ExampleNewModel() {
	_, err := litert.NewModel([]byte("This is not a model."))
	fmt.Println(litert.Load(), err != nil)
	// Output: <nil> true
}
