package optimizers

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// RMSprop divides each gradient by the root of a moving average of its square.
type RMSprop struct {
	Common
	LearningRate Rate    `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Rho          float64 `keras:"rho,default=0.9,min=0,max=1"`          // 0.9 by default
	Momentum     float64 `keras:"momentum,min=0,max=1"`
	Epsilon      float64 `keras:"epsilon,default=1e-7,min=0"` // 1e-7 by default
	Centered     bool    `keras:"centered"`                   // divides by the standard deviation instead
}

// Init implements [Optimizer].
func (o *RMSprop) Init(state *State) (Update, error) {
	velocities := state.AddSlots("velocity", 0)
	var momenta, means Slots
	if o.Momentum > 0 {
		momenta = state.AddSlots("momentum", 0)
	} else {
		momenta = state.addScratch()
	}
	if o.Centered {
		means = state.AddSlots("average_gradient", 0)
	}
	return func(step *Step) error {
		s, rate := step.Scope, step.LearningRate
		rho, momentum, epsilon := step.scalar(o.Rho), step.scalar(o.Momentum), step.scalar(o.Epsilon)
		return step.each(func(w *tf.Variable, g gradient) error {
			switch {
			case !step.fuses(g):
				return o.updateUnfused(step, w, g, velocities[w], momenta[w], means[w])
			case o.Centered:
				return op.ResourceApplyCenteredRMSProp(s, w.Handle(s), means[w].Handle(s), velocities[w].Handle(s),
					momenta[w].Handle(s), rate, rho, momentum, epsilon, g.Values)
			}
			return op.ResourceApplyRMSProp(s, w.Handle(s), velocities[w].Handle(s), momenta[w].Handle(s),
				rate, rho, momentum, epsilon, g.Values)
		})
	}, nil
}

func (o *RMSprop) updateUnfused(step *Step, w *tf.Variable, g gradient, velocity, momentum, mean *tf.Variable) error {
	s := step.Scope
	variance := step.average(velocity, o.Rho, g.squared())
	if o.Centered {
		variance = variance.Sub(step.average(mean, o.Rho, g).Square())
	}
	change := g.Values.Mul(step.LearningRate).Mul(g.rowsOf(variance).Add(o.Epsilon).Rsqrt())
	if o.Momentum == 0 {
		return step.subtract(w, g.with(change))
	}
	return w.AssignSub(s, step.set(momentum, momentum.Read(s).Mul(o.Momentum).Add(g.with(change).Dense())))
}

// Adadelta scales each gradient by the ratio of recent changes to recent gradients.
type Adadelta struct {
	Common
	LearningRate Rate    `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Rho          float64 `keras:"rho,default=0.95,min=0,max=1"`         // 0.95 by default
	Epsilon      float64 `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
}

// Init implements [Optimizer].
func (o *Adadelta) Init(state *State) (Update, error) {
	squares, changes := state.addPairs("accumulated_grad", 0, "accumulated_delta_var")
	return func(step *Step) error {
		s, rho, epsilon := step.Scope, step.scalar(o.Rho), step.scalar(o.Epsilon)
		return step.each(func(w *tf.Variable, g gradient) error {
			if step.fuses(g) {
				return op.ResourceApplyAdadelta(s, w.Handle(s), squares[w].Handle(s), changes[w].Handle(s),
					step.LearningRate, rho, epsilon, g.Values)
			}
			ratio := changes[w].Read(s).Add(epsilon).Div(step.average(squares[w], o.Rho, g.squared()).Add(epsilon))
			change := g.Values.Mul(g.rowsOf(ratio).Sqrt())
			if err := step.average(changes[w], o.Rho, g.with(change.Square())).Err(); err != nil {
				return err
			}
			return step.subtract(w, g.with(change.Mul(step.LearningRate)))
		})
	}, nil
}
