package layers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A fusedCell is a step with the standard activations, and its gradient in the fewest ops.
type fusedCell struct {
	kept int // how many tensors of the state's shape forward keeps for backward
	// forward takes the share of the input and that of the state in the sums of all gates.
	forward func(addend, product, resetBias *tf.Tensor, state []*tf.Tensor) (next, kept []*tf.Tensor)
	// slopes takes the states and the kept tensors of several steps, as rows. It returns the
	// factors of the gradient, so that few ops are left which must go step by step.
	slopes func(state, kept []*tf.Tensor) []*tf.Tensor
	// backward takes the gradient of the next state, one step's slopes, and the recurrent kernel transposed.
	backward func(ofNext, slopes []*tf.Tensor, recurrent *tf.Tensor) (ofProduct *tf.Tensor, ofState []*tf.Tensor)
	// ofAddend is nil if the two shares are simply added. It takes the rows of several steps.
	ofAddend func(ofOutput, ofProduct *tf.Tensor, slopes []*tf.Tensor) *tf.Tensor
}

var fusedSimple = &fusedCell{
	kept: 1,
	forward: func(addend, product, _ *tf.Tensor, _ []*tf.Tensor) (next, kept []*tf.Tensor) {
		h := product.Add(addend).Tanh()
		return []*tf.Tensor{h}, []*tf.Tensor{h}
	},
	slopes: func(_, kept []*tf.Tensor) []*tf.Tensor { return kept },
	backward: func(ofNext, slopes []*tf.Tensor, recurrent *tf.Tensor) (ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		ofProduct = op.TanhGrad(slopes[0], ofNext[0])
		return ofProduct, []*tf.Tensor{ofProduct.MatMul(recurrent)}
	},
}

var fusedLSTM = &fusedCell{
	kept: 5,
	forward: func(addend, product, _ *tf.Tensor, state []*tf.Tensor) (next, kept []*tf.Tensor) {
		sums := product.Add(addend).Split(4, 1)
		input, forget, candidate, output := op.Sigmoid(sums[0]), op.Sigmoid(sums[1]), sums[2].Tanh(), op.Sigmoid(sums[3])
		memory := forget.Mul(state[1]).Add(input.Mul(candidate))
		shown := memory.Tanh()
		return []*tf.Tensor{output.Mul(shown), memory}, []*tf.Tensor{input, forget, candidate, output, shown}
	},
	slopes: func(state, kept []*tf.Tensor) []*tf.Tensor {
		input, forget, candidate, output, shown := kept[0], kept[1], kept[2], kept[3], kept[4]
		gates := tf.Concat(1, op.SigmoidGrad(input, candidate), op.SigmoidGrad(forget, state[1]), op.TanhGrad(candidate, input), op.SigmoidGrad(output, shown))
		return []*tf.Tensor{gates, op.TanhGrad(shown, output), forget}
	},
	backward: func(ofNext, slopes []*tf.Tensor, recurrent *tf.Tensor) (ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		gates, memory, forget := slopes[0], slopes[1], slopes[2]
		ofMemory := ofNext[0].Mul(memory).Add(ofNext[1])
		ofProduct = tf.Concat(1, ofMemory, ofMemory, ofMemory, ofNext[0]).Mul(gates)
		return ofProduct, []*tf.Tensor{ofProduct.MatMul(recurrent), ofMemory.Mul(forget)}
	},
}

// fusedGRU resets after the product.
var fusedGRU = &fusedCell{
	kept: 5,
	forward: func(addend, product, resetBias *tf.Tensor, state []*tf.Tensor) (next, kept []*tf.Tensor) {
		ofInput, ofState := addend.Split(3, 1), op.BiasAdd(product, resetBias).Split(3, 1)
		update, reset := op.Sigmoid(ofInput[0].Add(ofState[0])), op.Sigmoid(ofInput[1].Add(ofState[1]))
		candidate := reset.Mul(ofState[2]).Add(ofInput[2]).Tanh()
		gap := state[0].Sub(candidate)
		return []*tf.Tensor{update.Mul(gap).Add(candidate)}, []*tf.Tensor{update, reset, candidate, gap, ofState[2]}
	},
	slopes: func(_, kept []*tf.Tensor) []*tf.Tensor {
		update, reset, candidate, gap, beforeReset := kept[0], kept[1], kept[2], kept[3], kept[4]
		ofCandidate := op.TanhGrad(candidate, update.OnesLike().Sub(update))
		gates := tf.Concat(1, op.SigmoidGrad(update, gap), op.SigmoidGrad(reset, ofCandidate.Mul(beforeReset)), ofCandidate.Mul(reset))
		return []*tf.Tensor{gates, update, ofCandidate}
	},
	backward: func(ofNext, slopes []*tf.Tensor, recurrent *tf.Tensor) (ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		gates, update := slopes[0], slopes[1]
		ofProduct = tf.Concat(1, ofNext[0], ofNext[0], ofNext[0]).Mul(gates)
		return ofProduct, []*tf.Tensor{ofProduct.MatMul(recurrent).Add(ofNext[0].Mul(update))}
	},
	ofAddend: func(ofOutput, ofProduct *tf.Tensor, slopes []*tf.Tensor) *tf.Tensor {
		ofUpdateAndReset := ofProduct.Slice(tf.Ellipsis, tf.Span(0, 2*ofOutput.Shape()[1]))
		return tf.Concat(1, ofUpdateAndReset, ofOutput.Mul(slopes[2]))
	},
}
