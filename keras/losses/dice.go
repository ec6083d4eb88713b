package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Dice is 1 minus the Dice coefficient of two masks.
type Dice struct {
	Common
	// Axes are summed over. By default all are, the batch too.
	Axes []int `keras:"axis,scalar"`
}

// PerSample returns the losses.
func (l Dice) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	both := yTrue.Mul(yPred).Sum(l.Axes...)
	return maths.From(1, both.Mul(2).Div(yTrue.Sum(l.Axes...).Add(yPred.Sum(l.Axes...)).Add(maths.Epsilon)))
}

// Tversky is [Dice] with a weight for each kind of mistake.
type Tversky struct {
	Common
	Alpha *float64 `keras:"alpha,default=0.5"` // of false positives; 0.5 by default
	Beta  *float64 `keras:"beta,default=0.5"`  // of false negatives; 0.5 by default
	// Axes are summed over. By default all are, the batch too.
	Axes []int `keras:"axis,scalar"`
}

// PerSample returns the losses.
func (l Tversky) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l Tversky) *tf.Tensor {
		hits := yTrue.Mul(yPred)
		both := hits.Sum(l.Axes...)
		extra, missed := yPred.Sub(hits).Sum(l.Axes...), yTrue.Sub(hits).Sum(l.Axes...)
		return maths.From(1, both.Div(both.Add(extra.Mul(*l.Alpha)).Add(missed.Mul(*l.Beta)).Add(maths.Epsilon)))
	})
}
