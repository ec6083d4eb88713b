package gradients_test

import (
	"fmt"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// The fault that this guards against depends on how threads share the work, so it repeats.
func TestAStridedPointwiseConvolutionIsAProductOfThePixelsItSees(t *testing.T) {
	for _, c := range []struct{ batch, height, width, in, out, stride int }{
		{2, 8, 6, 3, 2, 2}, {2, 12, 9, 3, 2, 3}, {2, 7, 5, 8, 8, 2}, {4, 8, 8, 16, 32, 2}, {1, 14, 14, 64, 24, 2},
	} {
		in := list{reference.Normal(1, tf.Float32, c.batch, c.height, c.width, c.in), reference.Normal(2, tf.Float32, 1, 1, c.in, c.out).Mul(0.1)}
		differentiate := func(convolve func(x, w *tf.Tensor) *tf.Tensor) func(*tf.Scope, list) (list, error) {
			return func(s *tf.Scope, in list) (list, error) {
				tape := gradients.NewTape(s)
				x, w := tape.Watch(in[0]), tape.Watch(in[1])
				y := convolve(x, w)
				grads, err := tape.Gradient(y.Sin(), x, w)
				if err != nil {
					return nil, err
				}
				return list{y, grads[0].Values, grads[1].Values}, nil
			}
		}
		want := must(differentiate(func(x, w *tf.Tensor) *tf.Tensor {
			return x.Slice(tf.All, tf.All.Step(c.stride), tf.All.Step(c.stride)).MatMul(w)
		})(nil, in))(t)
		eager := differentiate(func(x, w *tf.Tensor) *tf.Tensor { return nn.Conv(x, w, nn.ConvOptions{Strides: []int{c.stride}}) })
		traced := tf.NewFunction(eager, tf.FunctionOptions{})
		for range 10 {
			for _, got := range []list{must(eager(nil, in))(t), must(traced.Call(nil, in...))(t)} {
				for i := range want {
					reference.Near(t, fmt.Sprint(c, " result ", i), got[i], want[i], 1e-4)
				}
			}
		}
	}
}
