package optimizers

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Nadam is [Adam] with Nesterov momentum.
type Nadam struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        *float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64  `keras:"beta_2,default=0.999,min=0,max=1"`     // 0.999 by default
	Epsilon      float64  `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
	_            struct{} `keras:"schedule_decay,only=0.004,omitzero"`
}

// Init implements [Optimizer].
func (o *Nadam) Init(state *State) (Update, error) {
	momenta, velocities := state.addPairs("momentum", 0, "velocity")
	dtype := tf.Float32
	if len(state.weights) > 0 {
		dtype = state.weights[0].DType()
	}
	product := state.Add("momentum_product", tf.Constant(1.0, dtype))
	return func(step *Step) error {
		s := step.Scope
		warmed := func(number *tf.Tensor) *tf.Tensor {
			return maths.From(1, step.scalar(0.96).Pow(number).Mul(0.5)).Mul(*o.Beta1)
		}
		now, next, all := warmed(step.Number), warmed(step.Number.Add(1)), product.Read(s)
		if step.first {
			all = step.set(product, all.Mul(now.Cast(dtype)))
		}
		all = all.Cast(step.dtype)
		ofMomentum := next.Div(maths.From(1, all.Mul(next))).Mul(step.LearningRate)
		ofGradient := maths.From(1, now).Div(maths.From(1, all)).Mul(step.LearningRate)
		biasCorrection := step.biasCorrection(o.Beta2)
		return step.each(func(w *tf.Variable, g gradient) error {
			ahead := step.average(momenta[w], *o.Beta1, g).Mul(ofMomentum).Add(g.with(g.Values.Mul(ofGradient)).Dense())
			spread := step.average(velocities[w], o.Beta2, g.squared()).Div(biasCorrection).Sqrt()
			return w.AssignSub(s, ahead.Div(spread.Add(o.Epsilon)))
		})
	}, nil
}

// Lamb is [Adam] with each weight's step scaled to that weight's norm.
type Lamb struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        *float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64  `keras:"beta_2,default=0.999,min=0,max=1"`     // 0.999 by default
	Epsilon      float64  `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
}

// Init implements [Optimizer].
func (o *Lamb) Init(state *State) (Update, error) {
	momenta, velocities := state.addPairs("momentum", 0, "velocity")
	return func(step *Step) error {
		unbiased1, unbiased2 := step.biasCorrection(*o.Beta1), step.biasCorrection(o.Beta2)
		return step.each(func(w *tf.Variable, g gradient) error {
			spread := step.average(velocities[w], o.Beta2, g.squared()).Div(unbiased2).Sqrt()
			change := step.average(momenta[w], *o.Beta1, g).Div(unbiased1).Div(spread.Add(o.Epsilon))
			size, length := w.Read(step.Scope).Norm(), change.Norm()
			trust := tf.Where(size.Minimum(length).Greater(0), size.Div(length), 1)
			return w.AssignSub(step.Scope, change.Mul(trust.Mul(step.LearningRate)))
		})
	}, nil
}

// ScheduleFreeAdamW averages its iterates instead of decaying its learning rate.
type ScheduleFreeAdamW struct {
	Common
	LearningRate Rate    `keras:"learning_rate,default=0.0025,alias=lr"` // 0.0025 by default
	Beta1        float64 `keras:"beta_1,default=0.9,min=0,max=1"`        // 0.9 by default
	Beta2        float64 `keras:"beta_2,default=0.999,min=0,max=1"`      // 0.999 by default
	Epsilon      float64 `keras:"epsilon,default=1e-8,min=0"`            // 1e-8 by default
	WarmupSteps  int     `keras:"warmup_steps,min=0"`
}

// Init implements [Optimizer].
func (o *ScheduleFreeAdamW) Init(state *State) (Update, error) {
	iterates, velocities := Slots{}, Slots{}
	for _, w := range state.weights {
		iterates[w], velocities[w] = state.addColocated(w, "momentum", w.Read(nil)), state.addSlot(w, "velocity", 0)
	}
	return func(step *Step) error {
		s, rate := step.Scope, step.LearningRate
		if o.WarmupSteps > 0 {
			rate = rate.Mul(step.Number.Div(o.WarmupSteps).Minimum(1))
		}
		biasCorrection := step.biasCorrection(o.Beta2)
		return step.each(func(w *tf.Variable, g gradient) error {
			spread := step.average(velocities[w], o.Beta2, g.squared()).Div(biasCorrection).Sqrt()
			iterate := step.set(iterates[w], iterates[w].Read(s).Sub(g.Dense().Mul(rate).Div(spread.Add(o.Epsilon))))
			// Keras on TensorFlow splits w by the iterate after its step, and so Beta1 cancels.
			return w.AssignAdd(s, iterate.Sub(w.Read(s)).Div(step.Number))
		})
	}, nil
}
