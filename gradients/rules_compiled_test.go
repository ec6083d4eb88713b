package gradients

import (
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Only XLA runs the op.
func TestApproxTopKHasTheGradientOfTopK(t *testing.T) {
	x := (&draws{}).single(5, 3)
	traced := tf.NewFunction(func(s *tf.Scope, in tensors) (tensors, error) {
		return gradientsOf(func(_ *tf.Scope, in tensors) *tf.Tensor {
			values, _ := op.ApproxTopK(in[0], 2, op.ApproxTopKReductionDimension(0))
			return values.Exp().Sum()
		}, s, in, []int{0})
	}, tf.FunctionOptions{XLA: true})
	defer traced.Close()
	got, err := traced.Call(nil, x)
	if err != nil {
		t.Fatal(err)
	}
	top, _ := x.Transpose().TopK(2)
	reference.Near(t, "gradient", got[0], tf.Where(x.GreaterEqual(top.Min(1)), x.Exp(), 0), 1e-5)
}

// These kernels need a GPU. A trace shows that each rule gives its kernel inputs that TensorFlow's shape checks accept.
func TestRulesOfGPUKernelsAreTraced(t *testing.T) {
	recurrent := []tf.Shape{{4, 2, 3}, {1, 2, 5}, {1, 2, 5}, {200}}
	for want, nodes := range map[string][]*engine.Node{
		"CudnnRNNBackprop": backwardNodes(t, func(in tensors) *tf.Tensor {
			y, _, _, _ := op.CudnnRNN(in[0].Scope(), in[0], in[1], in[2], in[3])
			return y
		}, recurrent...),
		"CudnnRNNBackpropV2": backwardNodes(t, func(in tensors) *tf.Tensor {
			y, _, _, _, _ := op.CudnnRNNV2(in[0].Scope(), in[0], in[1], in[2], in[3])
			return y
		}, recurrent...),
		"Mul": backwardNodes(t, func(in tensors) *tf.Tensor {
			loss, _ := op.CTCLossV2(in[0], longs(0, 0, 1, 0).Reshape(2, 2), tf.FromSlice([]int32{1, 2}), tf.FromSlice([]int32{4, 4}))
			return loss
		}, recurrent[0]),
	} {
		at := slices.IndexFunc(nodes, func(n *engine.Node) bool { return n.Op == want })
		if at < 0 || !tf.Shape(nodes[at].Outputs[0].Shape()).Equal(recurrent[0]) {
			t.Errorf("the gradient has no %s of the input's shape", want)
		}
	}
}
