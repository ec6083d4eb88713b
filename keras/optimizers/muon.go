package optimizers

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

// Muon makes the momentum of each matrix orthogonal before it steps. Other
// weights, and those excluded, take the steps of [AdamW].
type Muon struct {
	Common
	LearningRate Rate     `keras:"learning_rate,default=0.001,alias=lr"`      // 0.001 by default
	WeightDecay  *float64 `keras:"weight_decay,default=0.004,min=0,nullzero"` // 0.004 by default
	Momentum     *float64 `keras:"momentum,default=0.95,min=0,max=1"`         // 0.95 by default
	NoNesterov   bool     `keras:"nesterov,not"`
	// RMSRate times the root of a matrix's longer side scales its step. Zero leaves it unscaled.
	RMSRate *float64 `keras:"rms_rate,default=0.2,min=0,nullzero"` // 0.2 by default

	// The Newton-Schulz iteration: its length, and its coefficients.
	Iterations int     `keras:"ns_steps,default=5,min=1,max=100"` // 5 by default
	A          float64 `keras:"muon_a,default=3.4445"`            // 3.4445 by default
	B          float64 `keras:"muon_b,default=-4.775"`            // -4.775 by default
	C          float64 `keras:"muon_c,default=2.0315"`            // 2.0315 by default

	// Exclude holds regular expressions for the names of matrices to leave to AdamW.
	Exclude []string `keras:"exclude_layers,default=[]"`
	// IncludeEmbeddings treats weights with "embedding" in their name like other matrices.
	IncludeEmbeddings bool `keras:"exclude_embeddings,not"`

	AdamRateRatio   float64  `keras:"adam_lr_ratio,default=1,min=0"`                  // 1 by default
	AdamBeta1       *float64 `keras:"adam_beta_1,default=0.9,min=0,max=1"`            // 0.9 by default
	AdamBeta2       float64  `keras:"adam_beta_2,default=0.999,min=0,max=1"`          // 0.999 by default
	AdamWeightDecay *float64 `keras:"adam_weight_decay,default=0.004,min=0,nullzero"` // 0.004 by default
	Epsilon         float64  `keras:"epsilon,default=1e-7,min=0"`                     // 1e-7 by default
}

// Init implements [Optimizer].
func (o *Muon) Init(state *State) (Update, error) {
	if o.Common.WeightDecay != 0 {
		return nil, invalid("set Muon.WeightDecay instead of Common.WeightDecay")
	}
	var patterns []*regexp.Regexp
	for _, text := range o.Exclude {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, invalid("Muon.Exclude: %v", err)
		}
		patterns = append(patterns, pattern)
	}
	momenta, velocities := Slots{}, Slots{}
	for _, w := range state.weights {
		momenta[w] = state.addSlot(w, "momentum", 0)
		if w.Shape().Rank() != 2 || !o.IncludeEmbeddings && strings.Contains(strings.ToLower(w.Name()), "embedding") ||
			slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(w.Name()) }) {
			velocities[w] = state.addSlot(w, "velocity", 0)
		}
	}
	state.decay = func(w *tf.Variable) float64 {
		if velocities[w] != nil {
			return *o.AdamWeightDecay
		}
		return *o.WeightDecay
	}
	return func(step *Step) error {
		adam := newAdamKernel(step, step.LearningRate.Mul(o.AdamRateRatio), *o.AdamBeta1, o.AdamBeta2, o.Epsilon)
		return step.each(func(w *tf.Variable, g gradient) error {
			if velocities[w] != nil {
				return adam.apply(w, g, momenta[w], velocities[w], nil)
			}
			return o.updateMatrix(step, w, g.Dense(), momenta[w])
		})
	}, nil
}

func (o *Muon) updateMatrix(step *Step, w *tf.Variable, g *tf.Tensor, momentum *tf.Variable) error {
	direction := step.set(momentum, momentum.Read(step.Scope).Mul(*o.Momentum).Add(g))
	if !o.NoNesterov {
		direction = direction.Mul(*o.Momentum).Add(g)
	}
	rate, shape := step.LearningRate, w.Shape()
	if *o.RMSRate != 0 {
		rate = rate.Mul(*o.RMSRate * math.Sqrt(float64(slices.Max(shape))))
	}
	if shape[0] > shape[1] {
		direction = o.orthogonalize(direction.Transpose(1, 0)).Transpose(1, 0)
	} else {
		direction = o.orthogonalize(direction)
	}
	return w.AssignSub(step.Scope, direction.Mul(rate))
}

func (o *Muon) orthogonalize(wide *tf.Tensor) *tf.Tensor {
	x := wide.Div(wide.Norm().Add(1e-7))
	for range o.Iterations {
		gram := x.MatMul(x.Transpose(1, 0))
		x = x.Mul(o.A).Add(gram.Mul(o.B).Add(gram.Mul(o.C).MatMul(gram)).MatMul(x))
	}
	return x
}
