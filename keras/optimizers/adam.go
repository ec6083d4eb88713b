package optimizers

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Adam divides a moving average of the gradient by the root of one of its square.
type Adam struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        *float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64  `keras:"beta_2,default=0.999,min=0,max=1"`     // 0.999 by default
	Epsilon      float64  `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
	AMSGrad      bool     `keras:"amsgrad"`                              // divides by the largest such root so far
}

// Init implements [Optimizer].
func (o *Adam) Init(state *State) (Update, error) {
	momenta, velocities := state.addPairs("momentum", 0, "velocity")
	var peaks Slots
	if o.AMSGrad {
		peaks = state.AddSlots("velocity_hat", 0)
	}
	return func(step *Step) error {
		kernel := newAdamKernel(step, step.LearningRate, *o.Beta1, o.Beta2, o.Epsilon)
		return step.each(func(w *tf.Variable, g gradient) error {
			return kernel.apply(w, g, momenta[w], velocities[w], peaks[w])
		})
	}, nil
}

// adamKernel holds the scalars of one step.
type adamKernel struct {
	step                                        *Step
	beta1, beta2                                float64
	rate, keep1, keep2, power1, power2, epsilon *tf.Tensor
}

func newAdamKernel(step *Step, rate *tf.Tensor, beta1, beta2, epsilon float64) adamKernel {
	keep1, keep2 := step.scalar(beta1), step.scalar(beta2)
	return adamKernel{
		step: step, beta1: beta1, beta2: beta2, rate: rate, keep1: keep1, keep2: keep2,
		power1: keep1.Pow(step.Number), power2: keep2.Pow(step.Number), epsilon: step.scalar(epsilon),
	}
}

// apply updates one weight. Peak is nil without AMSGrad.
func (k adamKernel) apply(w *tf.Variable, g gradient, momentum, velocity, peak *tf.Variable) error {
	s, values := k.step.Scope, g.Values
	// XLA lacks the op for AMSGrad.
	if !k.step.hasFusedOps() || peak != nil && (*engine.Scope)(s).Compiling() {
		return k.applyUnfused(w, g, momentum, velocity, peak)
	}
	if g.sparse() {
		// The rows go into the averages first. With a gradient of zeros, the
		// kernel then decays those and moves all of w, in one pass.
		var err error
		if k.beta1 == 0 {
			err, k.keep1 = momentum.Assign(s, g.Dense()), k.step.scalar(1)
		} else {
			err = k.step.addRows(momentum, g.Indices, values.Mul(1/k.beta1-1))
		}
		if err == nil {
			err = k.step.addRows(velocity, g.Indices, values.Square().Mul(1/k.beta2-1))
		}
		if err != nil {
			return err
		}
		values = k.step.scalar(0).In(s).BroadcastTo([]int(w.Shape()))
	}
	if peak != nil {
		return op.ResourceApplyAdamWithAmsgrad(s, w.Handle(s), momentum.Handle(s), velocity.Handle(s), peak.Handle(s),
			k.power1, k.power2, k.rate, k.keep1, k.keep2, k.epsilon, values)
	}
	return op.ResourceApplyAdam(s, w.Handle(s), momentum.Handle(s), velocity.Handle(s),
		k.power1, k.power2, k.rate, k.keep1, k.keep2, k.epsilon, values)
}

func (k adamKernel) applyUnfused(w *tf.Variable, g gradient, momentum, velocity, peak *tf.Variable) error {
	step, s := k.step, k.step.Scope
	mean, square := step.average(momentum, k.beta1, g), step.average(velocity, k.beta2, g.squared())
	if peak != nil {
		square = step.set(peak, peak.Read(s).Maximum(square))
	}
	rate := k.rate.Mul(step.biasCorrection(k.beta2).Sqrt()).Div(step.biasCorrection(k.beta1))
	return w.AssignSub(s, mean.Mul(rate).Div(square.Sqrt().Add(k.epsilon)))
}

// AdamW is [Adam] with weight decay by default.
type AdamW struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        *float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64  `keras:"beta_2,default=0.999,min=0,max=1"`     // 0.999 by default
	Epsilon      float64  `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
	WeightDecay  *float64 `keras:"weight_decay,default=0.004,min=0"`     // 0.004 by default
	AMSGrad      bool     `keras:"amsgrad"`
}

// Init implements [Optimizer].
func (o *AdamW) Init(state *State) (Update, error) {
	if o.Common.WeightDecay != 0 {
		return nil, invalid("set AdamW.WeightDecay instead of Common.WeightDecay")
	}
	decay := *o.WeightDecay
	state.decay = func(*tf.Variable) float64 { return decay }
	return (&Adam{Beta1: o.Beta1, Beta2: o.Beta2, Epsilon: o.Epsilon, AMSGrad: o.AMSGrad}).Init(state)
}

// Adamax is [Adam] with a decaying maximum in place of the root mean square.
type Adamax struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta1        *float64 `keras:"beta_1,default=0.9,min=0,max=1"`       // 0.9 by default
	Beta2        float64  `keras:"beta_2,default=0.999,min=0,max=1"`     // 0.999 by default
	Epsilon      float64  `keras:"epsilon,default=1e-7,min=0"`           // 1e-7 by default
}

// Init implements [Optimizer].
func (o *Adamax) Init(state *State) (Update, error) {
	momenta, norms := state.addPairs("momentum", 0, "norm")
	return func(step *Step) error {
		s, k := step.Scope, newAdamKernel(step, step.LearningRate, *o.Beta1, o.Beta2, o.Epsilon)
		return step.each(func(w *tf.Variable, g gradient) error {
			if step.fuses(g) {
				return op.ResourceApplyAdaMax(s, w.Handle(s), momenta[w].Handle(s), norms[w].Handle(s),
					k.power1, k.rate, k.keep1, k.keep2, k.epsilon, g.Values)
			}
			momentum := step.average(momenta[w], k.beta1, g)
			norm := step.set(norms[w], norms[w].Read(s).Mul(k.beta2).Maximum(g.with(g.Values.Abs()).Dense()))
			return w.AssignSub(s, momentum.Mul(k.rate.Div(step.biasCorrection(k.beta1))).Div(norm.Add(k.epsilon)))
		})
	}, nil
}
