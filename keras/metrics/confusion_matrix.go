package metrics

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

type iouSettings struct {
	dtype                  tf.DType
	classes, axis          int
	targets                []int // nil is all
	ignore                 *int
	threshold              *float64
	oneHotTrue, oneHotPred bool
}

// confusionMatrix keeps a confusion matrix, with a row for each target class.
type confusionMatrix struct {
	totals
	higherIsBetter
	settings iouSettings
}

// buildConfusionMatrix builds the matrix, once a metric's settings have proved sound.
func buildConfusionMatrix[T any](o *confusionMatrix, metric *T, describe func(*T) iouSettings) error {
	metric, err := resolve(metric)
	if err != nil {
		return err
	}
	settings := describe(metric)
	if len(settings.targets) == 0 {
		settings.targets = xslices.Range(0, settings.classes)
	}
	if slices.Max(settings.targets) >= settings.classes {
		return invalid("the target classes %v are not all among the %d classes", settings.targets, settings.classes)
	}
	o.settings = settings
	return o.build(settings.dtype, total{"total_confusion_matrix", tf.Shape{settings.classes, settings.classes}})
}

// Update adds a batch. Classes out of range do not count.
func (o *confusionMatrix) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	if o.variables == nil {
		return errNotBuilt()
	}
	c, n := o.settings, o.settings.classes
	if c.oneHotTrue {
		yTrue = yTrue.ArgMax(c.axis)
	}
	if c.oneHotPred {
		yPred = yPred.ArgMax(c.axis)
	}
	if c.threshold != nil {
		yPred = yPred.Cast(tf.Float32).GreaterEqual(*c.threshold)
	}
	yTrue, yPred = maths.SameRank(yTrue.Cast(tf.Int32), yPred.Cast(tf.Int32))
	if yTrue.Err() == nil && yPred.Err() == nil && !yTrue.Shape().Compatible(yPred.Shape()) {
		return invalid("IoU got target classes of shape %v and predicted ones of shape %v; say which side is one-hot", yTrue.Shape(), yPred.Shape())
	}
	counts := yTrue.Minimum(yPred).GreaterEqual(0).And(yTrue.Maximum(yPred).Less(n))
	if c.ignore != nil {
		counts = counts.And(yTrue.NotEqual(*c.ignore))
	}
	places := tf.Where(counts, yTrue.Mul(n).Add(yPred), -1)
	// A GPU cannot sum segments of int64, and float64 counts exactly.
	dtype := o.variables[0].DType()
	mass := weigh(counts.Cast(tf.Float32), weights).Cast(dtype).Cast(tf.Float64)
	return o.add(s, mass.SegmentSum(places, n*n).Cast(dtype).Reshape(n, n))
}

// Result returns the mean over the target classes that have occurred.
func (o *confusionMatrix) Result(s *tf.Scope) *tf.Tensor {
	return o.result(s, func(t []*tf.Tensor) *tf.Tensor {
		matrix := t[0].Cast(tf.Float32)
		both := matrix.Mul(tf.Eye(tf.Float32, o.settings.classes)).Sum(0)
		either := matrix.Sum(0).Add(matrix.Sum(1)).Sub(both)
		both, either = both.Gather(o.settings.targets, 0), either.Gather(o.settings.targets, 0)
		return both.DivNoNaN(either).Sum().DivNoNaN(either.Greater(0).Cast(tf.Float32).Sum())
	})
}
