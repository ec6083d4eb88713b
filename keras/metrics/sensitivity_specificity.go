package metrics

import "github.com/tfgopher/tfgopher/tf"

// The rates at each threshold, from the totals of allCells.
func precision(t []*tf.Tensor) *tf.Tensor   { return share(t[0], t[1]) }
func recall(t []*tf.Tensor) *tf.Tensor      { return share(t[0], t[3]) }
func specificity(t []*tf.Tensor) *tf.Tensor { return share(t[2], t[1]) }

// best returns the highest goal over the thresholds at which another rate reaches a floor.
func (c *confusion) best(s *tf.Scope, goal, given func([]*tf.Tensor) *tf.Tensor, floor float64) *tf.Tensor {
	return c.result(s, func(t []*tf.Tensor) *tf.Tensor { return tf.Where(given(t).GreaterEqual(floor), goal(t), 0).Max() })
}

// PrecisionAtRecall is the best precision of any threshold that reaches a given recall.
type PrecisionAtRecall struct {
	confusion
	higherIsBetter
	Name          string  `keras:"name,omitzero"`
	Recall        float64 `keras:"recall,min=0,max=1"`
	NumThresholds int     `keras:"num_thresholds,default=200,min=1,max=1000000"` // 200 by default
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *PrecisionAtRecall) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *PrecisionAtRecall) confusionSettings {
		return confusionSettings{cells: allCells, thresholds: thresholdGrid(m.NumThresholds), class: m.Class}
	})
}

// Result returns the value so far.
func (m *PrecisionAtRecall) Result(s *tf.Scope) *tf.Tensor {
	return m.best(s, precision, recall, m.Recall)
}

// RecallAtPrecision is the best recall of any threshold that reaches a given precision.
type RecallAtPrecision struct {
	confusion
	higherIsBetter
	Name          string  `keras:"name,omitzero"`
	Precision     float64 `keras:"precision,min=0,max=1"`
	NumThresholds int     `keras:"num_thresholds,default=200,min=1,max=1000000"` // 200 by default
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *RecallAtPrecision) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *RecallAtPrecision) confusionSettings {
		return confusionSettings{cells: allCells, thresholds: thresholdGrid(m.NumThresholds), class: m.Class}
	})
}

// Result returns the value so far.
func (m *RecallAtPrecision) Result(s *tf.Scope) *tf.Tensor {
	return m.best(s, recall, precision, m.Precision)
}

// SensitivityAtSpecificity is the best sensitivity of any threshold that reaches a given specificity.
type SensitivityAtSpecificity struct {
	confusion
	higherIsBetter
	Name          string  `keras:"name,omitzero"`
	Specificity   float64 `keras:"specificity,min=0,max=1"`
	NumThresholds int     `keras:"num_thresholds,default=200,min=1,max=1000000"` // 200 by default
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *SensitivityAtSpecificity) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *SensitivityAtSpecificity) confusionSettings {
		return confusionSettings{cells: allCells, thresholds: thresholdGrid(m.NumThresholds), class: m.Class}
	})
}

// Result returns the value so far.
func (m *SensitivityAtSpecificity) Result(s *tf.Scope) *tf.Tensor {
	return m.best(s, recall, specificity, m.Specificity)
}

// SpecificityAtSensitivity is the best specificity of any threshold that reaches a given sensitivity.
type SpecificityAtSensitivity struct {
	confusion
	higherIsBetter
	Name          string  `keras:"name,omitzero"`
	Sensitivity   float64 `keras:"sensitivity,min=0,max=1"`
	NumThresholds int     `keras:"num_thresholds,default=200,min=1,max=1000000"` // 200 by default
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *SpecificityAtSensitivity) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *SpecificityAtSensitivity) confusionSettings {
		return confusionSettings{cells: allCells, thresholds: thresholdGrid(m.NumThresholds), class: m.Class}
	})
}

// Result returns the value so far.
func (m *SpecificityAtSensitivity) Result(s *tf.Scope) *tf.Tensor {
	return m.best(s, specificity, recall, m.Sensitivity)
}
