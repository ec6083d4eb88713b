package keras

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// A Target is an output that training compares with data.
type Target struct {
	Output tf.Spec     // as [Model.Specs] gives it
	Loss   losses.Loss // nil if it has only metrics
}

// Targets returns the outputs that have a loss or a metric, in the order in which
// Fit takes their targets. A model that is not compiled has none.
func (m *Model) Targets() (targets []Target) {
	if m.unmade() != nil || m.compiled.Load() == nil {
		return nil
	}
	for _, h := range m.compiled.Load().heads {
		output := m.graph.OutputSpecs[h.output]
		output.Shape = slices.Clone(output.Shape)
		targets = append(targets, Target{output, h.Loss})
	}
	return targets
}
