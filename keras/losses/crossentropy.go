package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/keras/internal/notes"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// logitsOf returns the logits behind predictions, or nil if there are none.
func logitsOf(yPred *tf.Tensor, fromLogits bool) *tf.Tensor {
	logits := notes.Logits(yPred)
	if logits == nil && fromLogits {
		return yPred
	}
	return logits
}

func clipProbability(p *tf.Tensor) *tf.Tensor { return p.Clip(maths.Epsilon, 1-maths.Epsilon) }

// distribution makes scores sum to 1 along an axis, and keeps them off 0 and 1.
func distribution(scores *tf.Tensor, axis int) *tf.Tensor {
	return clipProbability(scores.Div(scores.Sum(axis, tf.KeepDims)))
}

// sameShape passes on targets that have the shape of the predictions.
func sameShape(yTrue, yPred *tf.Tensor, hint string) *tf.Tensor {
	if yTrue.Err() == nil && !yTrue.Shape().Compatible(yPred.Shape()) {
		return maths.Invalid("targets of shape %v do not match predictions of shape %v%s", yTrue.Shape(), yPred.Shape(), hint)
	}
	return yTrue
}

// BinaryCrossentropy is for one or more independent labels of 0 or 1.
type BinaryCrossentropy struct {
	Common
	FromLogits     bool    `keras:"from_logits"`
	LabelSmoothing float64 `keras:"label_smoothing,min=0,max=1"`
	Axis           *int    `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l BinaryCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l BinaryCrossentropy) *tf.Tensor {
		return binaryTerms(smoothBinary(yTrue, l.LabelSmoothing), yPred, l.FromLogits).Mean(*l.Axis)
	})
}

func smoothBinary(yTrue *tf.Tensor, amount float64) *tf.Tensor {
	if amount == 0 {
		return yTrue
	}
	return yTrue.Mul(1 - amount).Add(amount / 2)
}

func binaryTerms(yTrue, yPred *tf.Tensor, fromLogits bool) *tf.Tensor {
	yTrue = sameShape(yTrue, yPred, "")
	if logits := logitsOf(yPred, fromLogits); logits != nil {
		return nn.SigmoidCrossEntropy(yTrue, logits)
	}
	p := clipProbability(yPred)
	return yTrue.Mul(p.Log()).Add(maths.From(1, yTrue).Mul(maths.From(1, p).Log())).Neg()
}

// CategoricalCrossentropy is for one-hot targets, or for any distribution over classes.
type CategoricalCrossentropy struct {
	Common
	FromLogits     bool    `keras:"from_logits"`
	LabelSmoothing float64 `keras:"label_smoothing,min=0,max=1"`
	Axis           *int    `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l CategoricalCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	yTrue, yPred = pair(yTrue, yPred)
	return maths.With(l, func(l CategoricalCrossentropy) *tf.Tensor {
		yTrue := smoothCategorical(yTrue, yPred, l.LabelSmoothing, *l.Axis)
		logits := logitsOf(yPred, l.FromLogits)
		if logits == nil {
			return yTrue.Mul(distribution(yPred, *l.Axis).Log()).Sum(*l.Axis).Neg()
		}
		return nn.SoftmaxCrossEntropy(maths.MoveLast(yTrue, *l.Axis), maths.MoveLast(logits, *l.Axis))
	})
}

func smoothCategorical(yTrue, yPred *tf.Tensor, amount float64, axis int) *tf.Tensor {
	yTrue = sameShape(yTrue, yPred, "; for targets that are class numbers, use the sparse form of this loss")
	if amount == 0 || yTrue.Err() != nil {
		return yTrue
	}
	classes := yPred.DynamicDim(axis).Cast(yPred.DType())
	return yTrue.Mul(1 - amount).Add(classes.Reciprocal().Mul(amount))
}

// SparseCategoricalCrossentropy is for targets that are class numbers.
type SparseCategoricalCrossentropy struct {
	Common
	FromLogits bool `keras:"from_logits"`
	// IgnoreClass is a target whose samples do not count, such as -1 or 255.
	IgnoreClass    *int    `keras:"ignore_class"`
	LabelSmoothing float64 `keras:"label_smoothing,omitzero,min=0,max=1"`
	Axis           *int    `keras:"axis,default=-1"`
}

// PerSample returns the losses.
func (l SparseCategoricalCrossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	return maths.With(l, func(l SparseCategoricalCrossentropy) *tf.Tensor {
		labels, keep := classNumbers(yTrue, yPred, l.Axis, l.IgnoreClass)
		logits := logitsOf(yPred, l.FromLogits)
		if logits == nil {
			logits = clipProbability(yPred).Log()
		}
		logits = classesLast(logits, l.Axis)
		values := nn.SparseSoftmaxCrossEntropy(labels, logits)
		if l.LabelSmoothing > 0 {
			logs := nn.LogSoftmax(logits, -1)
			if !l.FromLogits {
				logs = distribution(classesLast(yPred, l.Axis), -1).Log()
			}
			values = values.Mul(1 - l.LabelSmoothing).Sub(logs.Mean(-1).Mul(l.LabelSmoothing))
		}
		return only(keep, values)
	})
}

func (SparseCategoricalCrossentropy) takesClassNumbers() {}

func (l SparseCategoricalCrossentropy) mask(yTrue, yPred, _ *tf.Tensor) *tf.Tensor {
	return keptClasses(yTrue, yPred, l.Axis, l.IgnoreClass)
}

func classesLast(x *tf.Tensor, axis *int) *tf.Tensor {
	if axis == nil {
		return x
	}
	return maths.MoveLast(x, *axis)
}

// classNumbers returns targets as integers, without a class axis and with 0
// for the ignored class. Keep marks the others, or is nil if none is ignored.
func classNumbers(yTrue, yPred *tf.Tensor, axis, ignore *int) (labels, keep *tf.Tensor) {
	labels = yTrue
	if labels.DType() != tf.Int32 {
		labels = labels.Cast(tf.Int64)
	}
	if labels.Rank() == yPred.Rank() {
		if moved := classesLast(labels, axis); moved.Shape().Dim(-1) == 1 {
			labels = moved.Squeeze(-1)
		}
	}
	if scores := classesLast(yPred, axis).Shape(); labels.Err() == nil && len(scores) > 0 && !labels.Shape().Compatible(scores[:len(scores)-1]) {
		labels = maths.Invalid("predictions of shape %v need class numbers of shape %v, got %v; for one-hot targets, use the categorical form of this loss",
			yPred.Shape(), scores[:len(scores)-1], yTrue.Shape())
	}
	if ignore != nil {
		keep = labels.NotEqual(*ignore)
	}
	return only(keep, labels), keep
}

func keptClasses(yTrue, yPred *tf.Tensor, axis, ignore *int) *tf.Tensor {
	if ignore == nil {
		return nil
	}
	_, keep := classNumbers(yTrue, yPred, axis, ignore)
	return keep
}

func only(keep, values *tf.Tensor) *tf.Tensor {
	if keep == nil {
		return values
	}
	return tf.Where(keep, values, 0)
}

// Crossentropy is the binary, sparse or categorical cross-entropy, whichever
// the shapes call for, as Keras's "crossentropy" is.
type Crossentropy struct{}

// PerSample returns the losses.
func (Crossentropy) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	switch maths.KindOfTargets(yTrue.Shape(), yPred.Shape()) {
	case maths.Binary:
		return BinaryCrossentropy{}.PerSample(yTrue, yPred)
	case maths.Sparse:
		return SparseCategoricalCrossentropy{}.PerSample(yTrue, yPred)
	}
	return CategoricalCrossentropy{}.PerSample(yTrue, yPred)
}
