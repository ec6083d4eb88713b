package tf

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine"
)

// A Random is a seeded stream of random tensors. Its place in the stream is a
// variable, so a traced function draws new numbers on each call, the same ones that
// it would draw eagerly, unless XLA compiles it. Draws from several goroutines at
// once may repeat each other.
type Random struct {
	_ compat.Growable

	state *Variable
}

// NewRandom returns a stream that is the same for the same seed.
func NewRandom(seed int64) (*Random, error) {
	state, err := NewVariable(FromSlice([]int64{seed, 0}), VariableOptions{Name: "seed_state", Frozen: true})
	if err != nil {
		return nil, err
	}
	return &Random{state: state}, nil
}

// State returns the variable that holds the seed and the number of draws, to be
// saved or restored.
func (r *Random) State() *Variable {
	if r == nil {
		return nil
	}
	return r.state
}

// Seed draws a seed for one of the stateless random ops of package op. It is
// a pair of Int64, or of Int32 in a function that XLA compiles, which takes no other.
func (r *Random) Seed(s *Scope) *Tensor {
	seed := r.State().Read(s)
	if err := r.State().AssignAdd(s, []int64{0, 1}); err != nil {
		return Failed(err)
	}
	if (*engine.Scope)(s).Compiling() {
		return seed.Mod(largestInt32Prime).Cast(Int32)
	}
	return seed
}

// largestInt32Prime folds a seed so that its high bits count too, which a cast would drop.
const largestInt32Prime = 1<<31 - 1

// Uniform draws floats from [0, 1). The shape is a []int, a [Shape] or an integer vector.
func (r *Random) Uniform(s *Scope, shape Operand, dtype DType) *Tensor {
	return rawStatelessRandomUniform(Constant(shape, 0), r.Seed(s), withAttr("dtype", dtype))
}

// Normal draws floats with mean 0 and standard deviation 1.
func (r *Random) Normal(s *Scope, shape Operand, dtype DType) *Tensor {
	return rawStatelessRandomNormal(Constant(shape, 0), r.Seed(s), withAttr("dtype", dtype))
}

// TruncatedNormal is like [Random.Normal], but draws again what lies beyond ±2.
func (r *Random) TruncatedNormal(s *Scope, shape Operand, dtype DType) *Tensor {
	return rawStatelessTruncatedNormal(Constant(shape, 0), r.Seed(s), withAttr("dtype", dtype))
}

// Integers draws Int32 or Int64 values from [low, high).
func (r *Random) Integers(s *Scope, shape, low, high Operand, dtype DType) *Tensor {
	return rawStatelessRandomUniformInt(Constant(shape, 0), r.Seed(s), Constant(low, dtype), Constant(high, dtype))
}

// Permutation draws an order of the int32 values from 0 to n-1.
func (r *Random) Permutation(s *Scope, n Operand) *Tensor {
	count := Constant(n, Int32)
	_, order := rawTopKV2(r.Uniform(s, rawReshape(count, Constant([]int{1}, 0)), Float64), count)
	return order
}
