package optimizers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Adafactor estimates a matrix's squared gradients from their row and column means.
type Adafactor struct {
	Common
	LearningRate  Rate    `keras:"learning_rate,default=0.001,alias=lr"` // 0.001 by default
	Beta2Decay    float64 `keras:"beta_2_decay,default=-0.8"`            // -0.8 by default
	Epsilon1      float64 `keras:"epsilon_1,default=1e-30,min=0"`        // 1e-30 by default
	Epsilon2      float64 `keras:"epsilon_2,default=0.001,min=0"`        // 0.001 by default
	ClipThreshold float64 `keras:"clip_threshold,default=1,min=0"`       // 1 by default
	// Keras bounds the rate by 1/sqrt(step) whatever this says.
	_ struct{} `keras:"relative_step,ignore"`
}

// Init implements [Optimizer].
func (o *Adafactor) Init(state *State) (Update, error) {
	rows, columns, velocities := Slots{}, Slots{}, Slots{}
	for _, w := range state.weights {
		if shape, rank := w.Shape(), w.Shape().Rank(); rank >= 2 {
			rows[w] = state.addColocated(w, "rows", tf.Zeros(w.DType(), shape[:rank-1]...))
			columns[w] = state.addColocated(w, "columns", tf.Zeros(w.DType(), slices.Concat(shape[:rank-2], shape[rank-1:])...))
		} else { // files hold two unused variables here
			state.Add(w.Name()+"/rows", tf.Scalar(int32(0)))
			state.Add(w.Name()+"/columns", tf.Scalar(int32(0)))
		}
		velocities[w] = state.addSlot(w, "velocity", 0)
	}
	return func(step *Step) error {
		s := step.Scope
		rate := step.LearningRate.Minimum(step.Number.Rsqrt())
		keep := maths.From(1, step.Number.Pow(o.Beta2Decay))
		take := maths.From(1, keep)
		average := func(v *tf.Variable, x *tf.Tensor) *tf.Tensor {
			return step.set(v, v.Read(s).Mul(keep).Add(x.Mul(take)))
		}
		return step.each(func(w *tf.Variable, g gradient) error {
			squared := g.squared().Dense()
			velocity := squared.Add(o.Epsilon1)
			if rows[w] == nil {
				velocity = average(velocities[w], velocity)
			} else {
				row, column := average(rows[w], velocity.Mean(-1)), average(columns[w], velocity.Mean(-2))
				velocity = step.set(velocities[w], row.Div(row.Mean(-1, tf.KeepDims)).ExpandDims(-1).Mul(column.ExpandDims(-2)))
			}
			excess := squared.Div(velocity).Mean().Sqrt().Div(o.ClipThreshold).Maximum(1)
			size := w.Read(s).Square().Mean().Sqrt().Maximum(o.Epsilon2)
			return w.AssignSub(s, g.Dense().Mul(velocity.Rsqrt()).Mul(size.Mul(rate).Div(excess)))
		})
	}, nil
}
