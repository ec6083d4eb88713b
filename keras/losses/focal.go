package losses

import (
	"math"

	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// BinaryFocalCrossentropy is [BinaryCrossentropy] with less weight on what is
// already predicted well.
type BinaryFocalCrossentropy struct {
	Common
	// BalanceClasses weighs class 1 by Alpha, and class 0 by 1 - Alpha.
	BalanceClasses bool     `keras:"apply_class_balancing"`
	Alpha          float64  `keras:"alpha,default=0.25"` // 0.25 by default
	Gamma          *float64 `keras:"gamma,default=2"`    // 2 by default
	FromLogits     bool     `keras:"from_logits"`
	LabelSmoothing float64  `keras:"label_smoothing,min=0,max=1"`
	Axis           *int     `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l BinaryFocalCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l BinaryFocalCrossentropy) *tf.Tensor {
		yTrue, p := smoothBinary(yTrue, l.LabelSmoothing), yPred
		if l.FromLogits {
			p = notes.SetLogits(yPred.Sigmoid(), yPred)
		}
		right := yTrue.Mul(p).Add(maths.From(1, yTrue).Mul(maths.From(1, p)))
		terms := maths.From(1, right).Pow(*l.Gamma).Mul(binaryTerms(yTrue, p, false))
		if l.BalanceClasses {
			terms = terms.Mul(yTrue.Mul(2*l.Alpha - 1).Add(1 - l.Alpha))
		}
		return terms.Mean(*l.Axis)
	})
}

// CategoricalFocalCrossentropy is [CategoricalCrossentropy] with less weight on
// what is already predicted well.
type CategoricalFocalCrossentropy struct {
	Common
	// Alpha is one weight, or one for each class. It is 0.25 by default.
	Alpha          []float64 `keras:"alpha,default=0.25,scalar"`
	Gamma          *float64  `keras:"gamma,default=2"` // 2 by default
	FromLogits     bool      `keras:"from_logits"`
	LabelSmoothing float64   `keras:"label_smoothing,min=0,max=1"`
	Axis           *int      `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l CategoricalFocalCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l CategoricalFocalCrossentropy) *tf.Tensor {
		yTrue := maths.MoveLast(smoothCategorical(yTrue, yPred, l.LabelSmoothing, *l.Axis), *l.Axis)
		return focal(yTrue, maths.MoveLast(yPred, *l.Axis), l.FromLogits, l.Alpha, *l.Gamma)
	})
}

func focal(yTrue, yPred *tf.Tensor, fromLogits bool, alpha []float64, gamma float64) *tf.Tensor {
	if fromLogits {
		yPred = op.Softmax(yPred)
	}
	p := distribution(yPred, -1)
	return maths.From(1, p).Pow(gamma).Mul(alpha).Mul(yTrue.Mul(p.Log())).Sum(-1).Neg()
}

// SparseCategoricalFocalCrossentropy is [CategoricalFocalCrossentropy] for
// targets that are class numbers. One out of range gives NaN.
type SparseCategoricalFocalCrossentropy struct {
	Common
	// Alpha is one weight, or one for each class. It is 0.25 by default.
	Alpha       []float64 `keras:"alpha,default=0.25,scalar"`
	Gamma       *float64  `keras:"gamma,default=2"` // 2 by default
	FromLogits  bool      `keras:"from_logits"`
	IgnoreClass *int      `keras:"ignore_class"`
	Axis        *int      `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l SparseCategoricalFocalCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	return maths.With(l, func(l SparseCategoricalFocalCrossentropy) *tf.Tensor {
		labels, keep := classNumbers(yTrue, yPred, l.Axis, l.IgnoreClass)
		scores := classesLast(yPred, l.Axis)
		targets := oneHotLike(labels, scores)
		values := focal(targets, scores, l.FromLogits, l.Alpha, *l.Gamma)
		return only(keep, tf.Where(targets.Sum(-1).Greater(0), values, math.NaN()))
	})
}

func (SparseCategoricalFocalCrossentropy) takesClassNumbers() {}

func (l SparseCategoricalFocalCrossentropy) mask(yTrue, yPred, _ *tf.Tensor) *tf.Tensor {
	return keptClasses(yTrue, yPred, l.Axis, l.IgnoreClass)
}

// oneHotLike spreads labels over the last axis of scores.
func oneHotLike(labels, scores *tf.Tensor) *tf.Tensor {
	classes := tf.Range(0, scores.DynamicDim(-1), 1)
	return labels.Cast(tf.Int32).ExpandDims(-1).Equal(classes).Cast(scores.DType())
}

// CategoricalGeneralizedCrossEntropy is (1 - p^Q) / Q of the probability p of
// the target, which is a class number. Wrong labels sway it less than they do
// the cross-entropy.
type CategoricalGeneralizedCrossEntropy struct {
	Common
	Q float64 `keras:"q,default=0.5,min=0,max=1"` // 0.5 by default
}

// PerSample returns the losses.
func (l CategoricalGeneralizedCrossEntropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	return maths.With(l, func(l CategoricalGeneralizedCrossEntropy) *tf.Tensor {
		labels, _ := classNumbers(yTrue, yPred, nil, nil)
		return maths.From(1, yPred.Mul(oneHotLike(labels, yPred)).Sum(-1).Pow(l.Q)).Div(l.Q)
	})
}
