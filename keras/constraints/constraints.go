package constraints

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Constraint maps a weight to the value that it may keep.
type Constraint interface {
	Constrain(w *tf.Tensor) *tf.Tensor
}

var registry = config.NewRegistry("constraint", "keras.constraints", []config.Class[Constraint]{
	{Value: MaxNorm{}}, {Value: MinMaxNorm{}}, {Value: NonNeg{}}, {Value: UnitNorm{}},
}...)

// Register lets files hold a constraint of your own. Name is what Python calls
// it, and prototype is a struct whose settings have keras tags.
func Register(name string, prototype Constraint) error { return registry.Register(name, prototype) }

// NonNeg sets negative weights to zero.
type NonNeg struct{}

// Constrain returns the constrained weight.
func (NonNeg) Constrain(w *tf.Tensor) *tf.Tensor { return w.Maximum(0) }

// MaxNorm scales down the weights whose norm is above Max.
type MaxNorm struct {
	Max  float64 `keras:"max_value,default=2,min=0"` // 2 by default
	Axes []int   `keras:"axis,default=0,scalar"`
}

// Constrain returns the constrained weight.
func (c MaxNorm) Constrain(w *tf.Tensor) *tf.Tensor {
	return maths.With(c, func(c MaxNorm) *tf.Tensor {
		return MinMaxNorm{Max: c.Max, Axes: c.Axes}.Constrain(w)
	})
}

// UnitNorm scales weights to a norm of 1.
type UnitNorm struct {
	Axes []int `keras:"axis,default=0,scalar"`
}

// Constrain returns the constrained weight.
func (c UnitNorm) Constrain(w *tf.Tensor) *tf.Tensor {
	return MinMaxNorm{Min: 1, Max: 1, Axes: c.Axes}.Constrain(w)
}

// MinMaxNorm moves norms into the range from Min to Max.
type MinMaxNorm struct {
	Min  float64 `keras:"min_value"`
	Max  float64 `keras:"max_value,default=1"` // 1 by default
	Rate float64 `keras:"rate,default=1"`      // the share of the way that one step goes; 1 by default
	Axes []int   `keras:"axis,default=0,scalar"`
}

// Constrain returns the constrained weight.
func (c MinMaxNorm) Constrain(w *tf.Tensor) *tf.Tensor {
	return maths.With(c, func(c MinMaxNorm) *tf.Tensor {
		norms := w.Square().Sum(append(slices.Clone(c.Axes), tf.KeepDims)...).Sqrt()
		wanted := norms.Clip(c.Min, c.Max)
		if c.Rate != 1 {
			wanted = wanted.Mul(c.Rate).Add(norms.Mul(1 - c.Rate))
		}
		return w.Mul(wanted.Div(norms.Add(maths.Epsilon)))
	})
}
