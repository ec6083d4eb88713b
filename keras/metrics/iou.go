package metrics

import "github.com/tfgopher/tfgopher/tf"

// IoU is the intersection over union of targets and predictions, averaged over
// some classes.
type IoU struct {
	confusionMatrix
	Name       string `keras:"name,omitzero"`
	NumClasses int    `keras:"num_classes,required,min=1,max=10000"`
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
	return buildConfusionMatrix(&m.confusionMatrix, m, func(m *IoU) iouSettings {
		return iouSettings{dtype: m.DType, classes: m.NumClasses, ignore: m.IgnoreClass, axis: *m.Axis, targets: m.Targets, oneHotTrue: m.OneHotTrue, oneHotPred: m.OneHotPred}
	})
}

// MeanIoU is [IoU] over all classes.
type MeanIoU struct {
	confusionMatrix
	Name       string `keras:"name,omitzero"`
	NumClasses int    `keras:"num_classes,required,min=1,max=10000"`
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
	return buildConfusionMatrix(&m.confusionMatrix, m, func(m *MeanIoU) iouSettings {
		return iouSettings{dtype: m.DType, classes: m.NumClasses, ignore: m.IgnoreClass, axis: *m.Axis, oneHotTrue: m.OneHotTrue, oneHotPred: m.OneHotPred}
	})
}

// OneHotIoU is [IoU] for one-hot targets and scores.
type OneHotIoU struct {
	confusionMatrix
	Name       string `keras:"name,omitzero"`
	NumClasses int    `keras:"num_classes,required,min=1,max=10000"`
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
	return buildConfusionMatrix(&m.confusionMatrix, m, func(m *OneHotIoU) iouSettings {
		return iouSettings{dtype: m.DType, classes: m.NumClasses, ignore: m.IgnoreClass, axis: *m.Axis, targets: m.Targets, oneHotTrue: true, oneHotPred: !m.SparsePred}
	})
}

// OneHotMeanIoU is [MeanIoU] for one-hot targets and scores.
type OneHotMeanIoU struct {
	confusionMatrix
	Name       string `keras:"name,omitzero"`
	NumClasses int    `keras:"num_classes,required,min=1,max=10000"`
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
	return buildConfusionMatrix(&m.confusionMatrix, m, func(m *OneHotMeanIoU) iouSettings {
		return iouSettings{dtype: m.DType, classes: m.NumClasses, ignore: m.IgnoreClass, axis: *m.Axis, oneHotTrue: true, oneHotPred: !m.SparsePred}
	})
}

// BinaryIoU is [IoU] for targets of 0 or 1, and scores that are 1 from a threshold up.
type BinaryIoU struct {
	confusionMatrix
	Name string `keras:"name,omitzero"`
	// Targets lists the classes to average over. The default is both.
	Targets   []int    `keras:"target_class_ids,default=[0,1],min=0"`
	Threshold *float64 `keras:"threshold,default=0.5"` // 0.5 by default
	// DType is that of the counts. The default, Int64, rounds weights down as Keras does.
	DType tf.DType `keras:"dtype,default=int64"`
}

// Build makes the variables.
func (m *BinaryIoU) Build(_, _ tf.Spec) error {
	return buildConfusionMatrix(&m.confusionMatrix, m, func(m *BinaryIoU) iouSettings {
		return iouSettings{dtype: m.DType, classes: 2, targets: m.Targets, threshold: m.Threshold}
	})
}
