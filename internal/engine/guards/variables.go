package guards

import (
	"fmt"

	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
)

// Kernels that work on a variable in place read its memory as the dtype that
// they were given, and abort if it has another.
func init() {
	for op, traits := range opinfo.All() {
		if traits.InPlace {
			protect(variablesHaveTheDType, op)
		}
	}
}

func variablesHaveTheDType(n Call) error {
	want := n.Type("dtype")
	if want == 0 {
		want = n.Type("T")
	}
	for i, input := range n.Inputs {
		if held, ok := input.Held(); ok && held.DType != want {
			return fmt.Errorf("the variable given as %s holds %v, not %v", n.inputName(i), held.DType, want)
		}
	}
	return nil
}
