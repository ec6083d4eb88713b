package layers

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

func isOnGPU(v *tf.Variable) bool { return strings.HasPrefix(v.Device(), "GPU:") }

// usesCuDNN leaves out the traces for inference that may be exported.
func (g *gatedCell) usesCuDNN(c *Call, in sequence) bool {
	allowed := (g.kind == lstmKind || g.resetsAfter) && g.hasDefaultActivations() && g.window == nil && g.bias != nil && g.set.RecurrentDropout == 0
	local := (*engine.Scope)(c.Scope()).Local() && (c.Scope().Tracing() || !in.x.IsSymbolic())
	return allowed && !in.noCuDNN && !in.unroll && !compiling(c.Scope()) && c.DType() != tf.BFloat16 && (c.Training() || local) && g.onGPU()
}

func (g *gatedCell) runCuDNN(c *Call, in sequence) sequenceResult {
	x := g.dropInputs(c, in.x)
	lengths := tf.Fill(tf.ShapeOf(sizeOf(x, 1)), sizeOf(x, 0), tf.Int32)
	var p packing
	if in.mask != nil {
		p = newPacking(in.mask)
		x, lengths = p.pack(x), p.lengths.Maximum(1)
	}
	mode, memory := "gru", tf.Zeros(c.DType())
	if g.kind == lstmKind {
		mode, memory = "lstm", in.state[1].ExpandDims(0)
	}
	outputs, h, memory, _, _ := op.CudnnRNNV3(c.Scope(), x, in.state[0].ExpandDims(0), memory, g.cuDNNWeights(c), lengths, op.CudnnRNNV3RnnMode(mode))
	state := xslices.Map([]*tf.Tensor{h, memory}[:len(in.state)], func(x *tf.Tensor) *tf.Tensor { return x.Squeeze(0) })
	if in.mask != nil {
		return p.unpack(in, mergeSteps(outputs), state)
	}
	return sequenceResult{outputs: outputs, last: state[0].In(nil), state: state}
}

// cuDNNWeights is one vector: each gate's kernel transposed, then the recurrent
// kernels likewise, then each gate's bias for the input, then for the state.
func (g *gatedCell) cuDNNWeights(c *Call) *tf.Tensor {
	order, biases := []int{0, 1, 2, 3}, c.Read(g.bias)
	if g.kind == lstmKind {
		biases = tf.Stack(0, biases.ZerosLike(), biases)
	} else {
		order = []int{1, 0, 2} // cuDNN has the reset gate first
	}
	var parts []*tf.Tensor
	for _, weight := range slices.Concat([]*tf.Tensor{c.Read(g.kernel).Transpose(1, 0), c.Read(g.recurrent).Transpose(1, 0)}, biases.Unstack(0)) {
		parts = append(parts, weight.Reshape(len(order), -1).Gather(order, 0).Reshape(-1))
	}
	return tf.Concat(0, parts...)
}
