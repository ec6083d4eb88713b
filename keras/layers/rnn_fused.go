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
	// backward takes the gradient of the next state, and the recurrent kernel transposed.
	// It returns one tensor twice if the two shares are simply added.
	backward func(ofNext, state, kept []*tf.Tensor, recurrent *tf.Tensor) (ofAddend, ofProduct *tf.Tensor, ofState []*tf.Tensor)
}

var fusedSimple = &fusedCell{
	kept: 1,
	forward: func(addend, product, _ *tf.Tensor, _ []*tf.Tensor) (next, kept []*tf.Tensor) {
		h := product.Add(addend).Tanh()
		return []*tf.Tensor{h}, []*tf.Tensor{h}
	},
	backward: func(ofNext, _, kept []*tf.Tensor, recurrent *tf.Tensor) (ofAddend, ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		ofSum := op.TanhGrad(kept[0], ofNext[0])
		return ofSum, ofSum, []*tf.Tensor{ofSum.MatMul(recurrent)}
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
	backward: func(ofNext, state, kept []*tf.Tensor, recurrent *tf.Tensor) (ofAddend, ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		input, forget, candidate, output, shown := kept[0], kept[1], kept[2], kept[3], kept[4]
		ofMemory := op.TanhGrad(shown, ofNext[0].Mul(output)).Add(ofNext[1])
		ofSums := tf.Concat(1, op.SigmoidGrad(input, ofMemory.Mul(candidate)), op.SigmoidGrad(forget, ofMemory.Mul(state[1])),
			op.TanhGrad(candidate, ofMemory.Mul(input)), op.SigmoidGrad(output, ofNext[0].Mul(shown)))
		return ofSums, ofSums, []*tf.Tensor{ofSums.MatMul(recurrent), ofMemory.Mul(forget)}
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
	backward: func(ofNext, _, kept []*tf.Tensor, recurrent *tf.Tensor) (ofAddend, ofProduct *tf.Tensor, ofState []*tf.Tensor) {
		update, reset, candidate, gap, beforeReset := kept[0], kept[1], kept[2], kept[3], kept[4]
		passed := ofNext[0].Mul(update)
		ofCandidate := op.TanhGrad(candidate, ofNext[0].Sub(passed))
		ofUpdate, ofReset := op.SigmoidGrad(update, ofNext[0].Mul(gap)), op.SigmoidGrad(reset, ofCandidate.Mul(beforeReset))
		ofProduct = tf.Concat(1, ofUpdate, ofReset, ofCandidate.Mul(reset))
		return tf.Concat(1, ofUpdate, ofReset, ofCandidate), ofProduct, []*tf.Tensor{ofProduct.MatMul(recurrent).Add(passed)}
	},
}
