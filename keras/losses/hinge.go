package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// Hinge is the mean of max(1 - target × prediction, 0). Targets are -1 and 1, or
// 0 and 1.
type Hinge struct{ Common }

// PerSample returns the losses.
func (Hinge) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return hingeTerms(yTrue, yPred).Mean(-1)
}

// SquaredHinge is [Hinge] with each term squared.
type SquaredHinge struct{ Common }

// PerSample returns the losses.
func (SquaredHinge) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return hingeTerms(yTrue, yPred).Square().Mean(-1)
}

// CategoricalHinge asks that the one-hot target's score lead all others by 1.
type CategoricalHinge struct{ Common }

// PerSample returns the losses.
func (CategoricalHinge) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	right := yTrue.Mul(yPred).Sum(-1)
	wrong := maths.From(1, yTrue).Mul(yPred).Max(-1)
	return wrong.Sub(right).Add(1).Maximum(0)
}

func hingeTerms(yTrue, yPred *tf.Tensor) *tf.Tensor {
	binary := yTrue.Equal(0).Or(yTrue.Equal(1)).All().Cast(yPred.DType())
	signs := yTrue.Add(yTrue.Sub(1).Mul(binary))
	return maths.From(1, signs.Mul(yPred)).Maximum(0)
}

// Circle pulls together the embeddings of a batch that share a label, and
// pushes the others apart. Targets are class numbers, and predictions are
// rows of unit length.
type Circle struct {
	Common
	Gamma        float64  `keras:"gamma,default=80"`    // 80 by default
	Margin       *float64 `keras:"margin,default=0.4"`  // 0.4 by default
	KeepDiagonal bool     `keras:"remove_diagonal,not"` // pairs each sample with itself too
}

// PerSample returns the losses.
func (l Circle) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	return maths.With(l, func(l Circle) *tf.Tensor {
		labels := yTrue.Cast(tf.Int32).Reshape(-1)
		same := labels.ExpandDims(1).Equal(labels)
		other := same.Not()
		if !l.KeepDiagonal {
			same = same.And(maths.OffDiagonal(labels.DynamicDim(0)))
		}
		margin := *l.Margin
		distance := maths.From(1, yPred.MatMul(yPred.Transpose(1, 0))).Maximum(0)
		pull := distance.Add(margin).Maximum(0).Mul(distance.Sub(margin))
		push := maths.From(1+margin, distance).Maximum(0).Mul(maths.From(1-margin, distance))
		pool := func(pairs, scores *tf.Tensor) *tf.Tensor {
			return tf.Where(pairs, scores.Mul(l.Gamma), logZero).LogSumExp(1)
		}
		return op.Softplus(pool(same, pull).Add(pool(other, push)))
	})
}

func (Circle) mask(_, _, losses *tf.Tensor) *tf.Tensor { return losses.Greater(0) }

// logZero stands for the logarithm of 0, and unlike it has finite gradients.
const logZero = -1e30
