package optimizers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Adagrad divides each gradient by the root of the sum of all its squares so far.
type Adagrad struct {
	Common
	LearningRate       Rate     `keras:"learning_rate,default=0.001,alias=lr"`        // 0.001 by default
	InitialAccumulator *float64 `keras:"initial_accumulator_value,default=0.1,min=0"` // 0.1 by default
	Epsilon            float64  `keras:"epsilon,default=1e-7,min=0"`                  // 1e-7 by default
}

// Init implements [Optimizer].
func (o *Adagrad) Init(state *State) (Update, error) {
	sums := state.AddSlots("accumulator", *o.InitialAccumulator)
	// The fused kernels add epsilon outside the root, and Keras inside.
	return func(step *Step) error {
		s := step.Scope
		return step.each(func(w *tf.Variable, g gradient) error {
			change := func(sum *tf.Tensor) *tf.Tensor {
				return g.Values.Mul(step.LearningRate).Mul(sum.Add(o.Epsilon).Rsqrt())
			}
			if !g.sparse() {
				return w.AssignSub(s, change(step.set(sums[w], sums[w].Read(s).Add(g.squared().Dense()))))
			}
			if err := op.ResourceScatterAdd(s, sums[w].Handle(s), g.Indices, g.Values.Square()); err != nil {
				return err
			}
			return op.ResourceScatterSub(s, w.Handle(s), g.Indices, change(sums[w].Gather(s, g.Indices)))
		})
	}, nil
}

// Ftrl is "follow the regularized leader", for wide models with sparse inputs.
type Ftrl struct {
	Common
	LearningRate       Rate     `keras:"learning_rate,default=0.001,alias=lr"`        // 0.001 by default
	LearningRatePower  *float64 `keras:"learning_rate_power,default=-0.5,max=0"`      // -0.5 by default
	InitialAccumulator *float64 `keras:"initial_accumulator_value,default=0.1,min=0"` // 0.1 by default
	L1                 float64  `keras:"l1_regularization_strength,min=0"`
	L2                 float64  `keras:"l2_regularization_strength,min=0"`
	L2Shrinkage        float64  `keras:"l2_shrinkage_regularization_strength,min=0"`
	Beta               float64  `keras:"beta"`
}

// Init implements [Optimizer].
func (o *Ftrl) Init(state *State) (Update, error) {
	sums, linears := state.addPairs("accumulator", *o.InitialAccumulator, "linear")
	return func(step *Step) error {
		s, rate := step.Scope, step.LearningRate
		ridge := step.scalar(o.Beta).Div(rate).Add(2 * o.L2)
		stiffness := func(sum *tf.Tensor) *tf.Tensor { return sum.Pow(-*o.LearningRatePower).Div(rate) }
		l1, l2, shrinkage, power := step.scalar(o.L1), ridge.Div(2), step.scalar(o.L2Shrinkage), step.scalar(*o.LearningRatePower)
		return step.each(func(w *tf.Variable, g gradient) error {
			if step.fuses(g) {
				return op.ResourceApplyFtrlV2(s, w.Handle(s), sums[w].Handle(s), linears[w].Handle(s), g.Values, rate, l1, l2, shrinkage, power)
			}
			sum := sums[w].Read(s)
			before, after := stiffness(sum), stiffness(step.set(sums[w], sum.Add(g.squared().Dense())))
			pull := before.Sub(after).Add(2 * o.L2Shrinkage).Mul(w.Read(s))
			linear := step.set(linears[w], linears[w].Read(s).Add(g.Dense().Add(pull)))
			return w.Assign(s, linear.Clip(-o.L1, o.L1).Sub(linear).Div(after.Add(ridge)))
		})
	}, nil
}
