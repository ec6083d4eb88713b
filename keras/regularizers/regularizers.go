package regularizers

import (
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Regularizer gives a scalar to add to the loss.
type Regularizer interface {
	Penalty(w *tf.Tensor) *tf.Tensor
}

var registry = config.NewRegistry("regularizer", "keras.regularizers", []config.Class[Regularizer]{
	{Value: L1{}, Decode: decodeFactor[L1]("l1")},
	{Value: L2{}, Decode: decodeFactor[L2]("l2")},
	{Value: L1L2{}},
	{Value: Orthogonal{}, Name: "OrthogonalRegularizer"},
}...)

// decodeFactor reads a factor of zero, which L1 and L2 cannot say, as an L1L2.
func decodeFactor[T Regularizer](key string) func(config.Dict) (Regularizer, error) {
	return func(settings config.Dict) (Regularizer, error) {
		if factor, _ := config.DecodeValue[*float64](settings[key]); factor != nil && *factor == 0 {
			return config.DecodeValue[L1L2](settings)
		}
		return config.DecodeValue[T](settings)
	}
}

// Register lets files hold a regularizer of your own. Name is what Python
// calls it, and prototype is a struct whose settings have keras tags.
func Register(name string, prototype Regularizer) error { return registry.Register(name, prototype) }

// L1 is Factor times the sum of absolute values.
type L1 struct {
	_ compat.Growable

	Factor float64 `keras:"l1,default=0.01,min=0"` // 0.01 by default
}

// Penalty computes the penalty.
func (r L1) Penalty(w *tf.Tensor) *tf.Tensor {
	return maths.With(r, func(r L1) *tf.Tensor { return L1L2{L1: r.Factor}.Penalty(w) })
}

// L2 is Factor times the sum of squares.
type L2 struct {
	_ compat.Growable

	Factor float64 `keras:"l2,default=0.01,min=0"` // 0.01 by default
}

// Penalty computes the penalty.
func (r L2) Penalty(w *tf.Tensor) *tf.Tensor {
	return maths.With(r, func(r L2) *tf.Tensor { return L1L2{L2: r.Factor}.Penalty(w) })
}

// L1L2 is the sum of both penalties. Each factor is 0 by default.
type L1L2 struct {
	_ compat.Growable

	L1 float64 `keras:"l1,min=0"`
	L2 float64 `keras:"l2,min=0"`
}

// Penalty computes the penalty.
func (r L1L2) Penalty(w *tf.Tensor) *tf.Tensor {
	return maths.With(r, func(r L1L2) *tf.Tensor {
		if r.L1 == 0 {
			return w.Square().Sum().Mul(r.L2)
		}
		penalty := w.Abs().Sum().Mul(r.L1)
		if r.L2 != 0 {
			penalty = penalty.Add(w.Square().Sum().Mul(r.L2))
		}
		return penalty
	})
}

// Mode says which vectors of a matrix [Orthogonal] compares.
type Mode string

// The modes.
const (
	Rows    Mode = "rows"
	Columns Mode = "columns"
)

// Orthogonal penalizes the cosines between the rows, or the columns, of a
// matrix. Keras calls it OrthogonalRegularizer.
type Orthogonal struct {
	_ compat.Growable

	Factor float64 `keras:"factor,default=0.01,min=0"`            // 0.01 by default
	Mode   Mode    `keras:"mode,default=rows,oneof=rows|columns"` // Rows by default
}

// Penalty computes the penalty.
func (r Orthogonal) Penalty(w *tf.Tensor) *tf.Tensor {
	return maths.With(r, func(r Orthogonal) *tf.Tensor {
		if w.Err() == nil && w.Rank() != 2 {
			return maths.Invalid("the orthogonal regularizer needs a matrix, got shape %v", w.Shape())
		}
		if r.Mode == Columns {
			w = w.Transpose(1, 0)
		}
		unit := maths.Normalize(w, 1)
		cosines := unit.MatMul(unit.Transpose(1, 0))
		others := maths.OffDiagonal(w.DynamicDim(0)).Cast(w.DType())
		return cosines.Mul(others).Abs().Sum().Mul(r.Factor).Div(others.Sum())
	})
}
