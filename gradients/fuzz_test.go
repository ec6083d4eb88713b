package gradients_test

import (
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

// FuzzEinsum tries equations, which a model's file can hold. A product is linear
// in each operand, so the operand times its gradient sums to what the product does.
func FuzzEinsum(f *testing.F) {
	f.Add("bij,bjk->bik", "223,232")
	f.Add("...ii, j...", "133,22")
	f.Add("a...b,bc,c->...a", "2123,31,1")
	f.Add("bij,bjk->bik", "220,232") // The kernel lets a size of 0 match any other.
	f.Add("...ii", "103")
	f.Fuzz(func(t *testing.T, equation, shapes string) {
		if len(shapes) > 10 {
			return
		}
		tape := gradients.NewTape(nil)
		defer tape.Close()
		var operands []*tf.Tensor
		for shape := range strings.SplitSeq(shapes, ",") {
			dims := []int{}
			for _, digit := range []byte(shape) {
				dims = append(dims, int(digit%4))
			}
			operands = append(operands, tape.Watch(reference.Normal(int64(len(operands)), tf.Float64, dims...)))
		}
		total := tf.Einsum(equation, operands...).Sum()
		if total.Err() != nil {
			return
		}
		for _, x := range operands {
			gradient := must(tape.Gradient(total, x))(t)[0].Values
			if !gradient.Shape().Equal(x.Shape()) {
				t.Fatalf("the gradient of %v has the shape %v", x.Shape(), gradient.Shape())
			}
			reference.Near(t, "the sum", gradient.Mul(x).Sum(), total, 1e-9)
		}
	})
}
