package kernels_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/cgo/kernels"
)

func ExampleRegister() {
	fmt.Println(kernels.Register())
	// Output: <nil>
}
