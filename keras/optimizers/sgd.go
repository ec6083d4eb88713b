package optimizers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// SGD is gradient descent, with momentum if that is set.
type SGD struct {
	Common
	LearningRate Rate    `keras:"learning_rate,default=0.01,alias=lr"` // 0.01 by default
	Momentum     float64 `keras:"momentum,min=0,max=1"`
	Nesterov     bool    `keras:"nesterov"`
}

// Init implements [Optimizer].
func (o *SGD) Init(state *State) (Update, error) {
	if o.Momentum == 0 {
		return plainSGD, nil
	}
	momenta := state.AddSlots("momentum", 0)
	return func(step *Step) error {
		s, momentum := step.Scope, step.scalar(o.Momentum)
		return step.each(func(w *tf.Variable, g gradient) error {
			if g = g.dense(); step.fuses(g) {
				return op.ResourceApplyKerasMomentum(s, w.Handle(s), momenta[w].Handle(s), step.LearningRate, g.Values, momentum,
					op.ResourceApplyKerasMomentumUseNesterov(o.Nesterov))
			}
			push := g.Values.Mul(step.LearningRate)
			velocity := step.set(momenta[w], momenta[w].Read(s).Mul(momentum).Sub(push))
			if o.Nesterov {
				velocity = velocity.Mul(momentum).Sub(push)
			}
			return w.AssignAdd(s, velocity)
		})
	}, nil
}

func plainSGD(step *Step) error {
	s := step.Scope
	return step.each(func(w *tf.Variable, g gradient) error {
		if !step.fuses(g) {
			return step.subtract(w, g.with(g.Values.Mul(step.LearningRate)))
		}
		return op.ResourceApplyGradientDescent(s, w.Handle(s), step.LearningRate, g.Values)
	})
}

// Lion moves each weight by the learning rate, against the sign of its momentum.
type Lion struct {
	Common
	LearningRate Rate    `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64 `keras:"beta_2,default=0.99,min=0,max=1"`      // 0.99 by default
}

// Init implements [Optimizer].
func (o *Lion) Init(state *State) (Update, error) {
	momenta := state.AddSlots("momentum", 0)
	return func(step *Step) error {
		return step.each(func(w *tf.Variable, g gradient) error {
			dense := g.Dense()
			direction := momenta[w].Read(step.Scope).Mul(o.Beta1).Add(dense.Mul(1 - o.Beta1)).Sign()
			if err := step.average(momenta[w], o.Beta2, g).Err(); err != nil {
				return err
			}
			return w.AssignSub(step.Scope, direction.Mul(step.LearningRate))
		})
	}, nil
}
