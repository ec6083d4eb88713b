package metrics

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// IoU is the intersection over union of targets and predictions, averaged over
// some classes.
type IoU struct {
	overlap
	Name    string `keras:"name,omitzero"`
	Classes int    `keras:"num_classes,required,min=1,max=10000"`
	// Targets lists the classes to average over.
	Targets []int `keras:"target_class_ids,required,min=0"`
	// IgnoreClass is a target that does not count.
	IgnoreClass *int `keras:"ignore_class"`
	// Axis holds the classes of what is one-hot. It is the last by default.
	Axis *int `keras:"axis,default=-1"`
	// Targets and predictions are class numbers, unless these are set.
	OneHotTrue bool `keras:"sparse_y_true,not"`
	OneHotPred bool `keras:"sparse_y_pred,not"`
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *IoU) Build(_, _ tf.Spec) error {
	s, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(s.DType, overlapSettings{
		classes: s.Classes, ignore: s.IgnoreClass, axis: *s.Axis, targets: s.Targets, oneHotTrue: s.OneHotTrue, oneHotPred: s.OneHotPred,
	})
}

// MeanIoU is [IoU] over all classes.
type MeanIoU struct {
	overlap
	Name    string `keras:"name,omitzero"`
	Classes int    `keras:"num_classes,required,min=1,max=10000"`
	// IgnoreClass is a target that does not count.
	IgnoreClass *int `keras:"ignore_class"`
	// Axis holds the classes of what is one-hot. It is the last by default.
	Axis *int `keras:"axis,default=-1"`
	// Targets and predictions are class numbers, unless these are set.
	OneHotTrue bool `keras:"sparse_y_true,not"`
	OneHotPred bool `keras:"sparse_y_pred,not"`
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *MeanIoU) Build(_, _ tf.Spec) error {
	s, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(s.DType, overlapSettings{
		classes: s.Classes, ignore: s.IgnoreClass, axis: *s.Axis, oneHotTrue: s.OneHotTrue, oneHotPred: s.OneHotPred,
	})
}

// OneHotIoU is [IoU] for one-hot targets and scores.
type OneHotIoU struct {
	overlap
	Name    string `keras:"name,omitzero"`
	Classes int    `keras:"num_classes,required,min=1,max=10000"`
	// Targets lists the classes to average over.
	Targets []int `keras:"target_class_ids,required,min=0"`
	// IgnoreClass is a target that does not count.
	IgnoreClass *int `keras:"ignore_class"`
	// Axis holds the classes of what is one-hot. It is the last by default.
	Axis *int `keras:"axis,default=-1"`
	// SparsePred says that predictions are class numbers and not scores.
	SparsePred bool `keras:"sparse_y_pred"`
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *OneHotIoU) Build(_, _ tf.Spec) error {
	s, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(s.DType, overlapSettings{
		classes: s.Classes, ignore: s.IgnoreClass, axis: *s.Axis, targets: s.Targets, oneHotTrue: true, oneHotPred: !s.SparsePred,
	})
}

// OneHotMeanIoU is [MeanIoU] for one-hot targets and scores.
type OneHotMeanIoU struct {
	overlap
	Name    string `keras:"name,omitzero"`
	Classes int    `keras:"num_classes,required,min=1,max=10000"`
	// IgnoreClass is a target that does not count.
	IgnoreClass *int `keras:"ignore_class"`
	// Axis holds the classes of what is one-hot. It is the last by default.
	Axis *int `keras:"axis,default=-1"`
	// SparsePred says that predictions are class numbers and not scores.
	SparsePred bool `keras:"sparse_y_pred"`
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *OneHotMeanIoU) Build(_, _ tf.Spec) error {
	s, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(s.DType, overlapSettings{
		classes: s.Classes, ignore: s.IgnoreClass, axis: *s.Axis, oneHotTrue: true, oneHotPred: !s.SparsePred,
	})
}

// BinaryIoU is [IoU] for targets of 0 or 1, and scores that are 1 from a threshold up.
type BinaryIoU struct {
	overlap
	Name string `keras:"name,omitzero"`
	// Targets lists the classes to average over. The default is both.
	Targets   []int    `keras:"target_class_ids,default=[0,1],min=0"`
	Threshold *float64 `keras:"threshold,default=0.5"` // 0.5 by default
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *BinaryIoU) Build(_, _ tf.Spec) error {
	s, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(s.DType, overlapSettings{
		classes: 2, targets: s.Targets, threshold: s.Threshold,
	})
}

type overlapSettings struct {
	classes, axis          int
	targets                []int // nil is all
	ignore                 *int
	threshold              *float64
	oneHotTrue, oneHotPred bool
}

// overlap keeps a confusion matrix, with a row for each target class.
type overlap struct {
	totals
	higherIsBetter
	settings overlapSettings
}

func (o *overlap) start(dtype tf.DType, settings overlapSettings) error {
	if len(settings.targets) == 0 {
		settings.targets = xslices.Range(0, settings.classes)
	}
	if slices.Max(settings.targets) >= settings.classes {
		return invalid("the target classes %v are not all among the %d classes", settings.targets, settings.classes)
	}
	o.settings = settings
	return o.build(dtype, total{"total_confusion_matrix", tf.Shape{settings.classes, settings.classes}})
}

// Update adds a batch. Classes out of range do not count.
func (o *overlap) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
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
func (o *overlap) Result(s *tf.Scope) *tf.Tensor {
	return o.result(s, func(t []*tf.Tensor) *tf.Tensor {
		matrix := t[0].Cast(tf.Float32)
		both := matrix.Mul(tf.Eye(tf.Float32, o.settings.classes)).Sum(0)
		either := matrix.Sum(0).Add(matrix.Sum(1)).Sub(both)
		both, either = both.Gather(o.settings.targets, 0), either.Gather(o.settings.targets, 0)
		return both.DivNoNaN(either).Sum().DivNoNaN(either.Greater(0).Cast(tf.Float32).Sum())
	})
}
