package metrics

import "github.com/tfgopher/tfgopher/tf"

// TruePositives counts the targets of 1 that are predicted positive.
type TruePositives struct {
	confusion
	higherIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
}

// Build makes the variables.
func (m *TruePositives) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *TruePositives) confusionSettings {
		return confusionSettings{cells: []cell{truePositives}, thresholds: m.Thresholds}
	})
}

// FalsePositives counts the targets of 0 that are predicted positive.
type FalsePositives struct {
	confusion
	lowerIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
}

// Build makes the variables.
func (m *FalsePositives) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *FalsePositives) confusionSettings {
		return confusionSettings{cells: []cell{falsePositives}, thresholds: m.Thresholds}
	})
}

// TrueNegatives counts the targets of 0 that are predicted negative.
type TrueNegatives struct {
	confusion
	higherIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
}

// Build makes the variables.
func (m *TrueNegatives) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *TrueNegatives) confusionSettings {
		return confusionSettings{cells: []cell{trueNegatives}, thresholds: m.Thresholds}
	})
}

// FalseNegatives counts the targets of 1 that are predicted negative.
type FalseNegatives struct {
	confusion
	lowerIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
}

// Build makes the variables.
func (m *FalseNegatives) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *FalseNegatives) confusionSettings {
		return confusionSettings{cells: []cell{falseNegatives}, thresholds: m.Thresholds}
	})
}

// Precision is the share of positive predictions that are right.
type Precision struct {
	confusion
	higherIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
	// TopK, if set, makes only that many of a sample's scores positive.
	TopK int `keras:"top_k,null,min=0"`
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *Precision) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *Precision) confusionSettings {
		return confusionSettings{cells: []cell{truePositives, falsePositives}, thresholds: m.Thresholds, topK: m.TopK, class: m.Class}
	})
}

// Recall is the share of positive targets that are found.
type Recall struct {
	confusion
	higherIsBetter
	Name string `keras:"name,omitzero"`
	// Thresholds gives a result for each. The default is 0.5 alone.
	Thresholds []float64 `keras:"thresholds,scalar,min=0,max=1"`
	// TopK, if set, makes only that many of a sample's scores positive.
	TopK int `keras:"top_k,null,min=0"`
	// Class, if set, is the one column of the last axis that counts.
	Class *int `keras:"class_id,min=0"`
}

// Build makes the variables.
func (m *Recall) Build(_, _ tf.Spec) error {
	return buildConfusion(&m.confusion, m, func(m *Recall) confusionSettings {
		return confusionSettings{cells: []cell{truePositives, falseNegatives}, thresholds: m.Thresholds, topK: m.TopK, class: m.Class}
	})
}
