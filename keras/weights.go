package keras

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/graph"
	"github.com/tfgopher/tfgopher/tf"
)

// Weights returns the values of the model's weights, in Keras's order, all from between the same two steps.
func (m *Model) Weights() ([]*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	return m.Base.Weights()
}

// SetWeights assigns the model's weights between two steps. If one does not fit, none is assigned.
func (m *Model) SetWeights(values []*tf.Tensor) error {
	if err := m.unmade(); err != nil {
		return err
	}
	return m.Base.SetWeights(values)
}

// VariablesByPath returns the model's Variables under paths such as "dense_1/kernel": the
// names of the nested models and the layer, as Summary shows them, of any sublayers, and of
// the weight. A shared layer has the first path that leads to it. The map suits saving.WriteCheckpoint.
func (m *Model) VariablesByPath() map[string]*tf.Variable {
	if m.unmade() != nil {
		return nil
	}
	return byKey(graph.WeightPaths(m))
}

// WeightsByPath is like Weights, with the paths of [Model.VariablesByPath].
func (m *Model) WeightsByPath() (tf.Named, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	paths, variables := graph.WeightPaths(m)
	values := stepwise.Read(variables)
	if err := tensorlist.FirstError(values); err != nil {
		tensorlist.CloseAll(values)
		return nil, err
	}
	return byKey(paths, values), nil
}

// SetWeightsByPath assigns some or all of the weights, between two steps. If a path
// is unknown or a value does not fit, none is assigned.
func (m *Model) SetWeightsByPath(values tf.Named) error {
	if err := m.unmade(); err != nil {
		return err
	}
	known := m.VariablesByPath()
	var variables []*tf.Variable
	var ordered []*tf.Tensor
	for _, path := range slices.Sorted(maps.Keys(values)) {
		v, value := known[path], values[path]
		switch {
		case v == nil:
			paths := slices.Sorted(maps.Keys(known))
			near, _ := slices.BinarySearch(paths, path)
			return tf.Errorf(tf.NotFound, "the model has no weight %.200q; of its %d paths, the nearest are %q",
				path, len(paths), paths[max(near-4, 0):min(near+4, len(paths))])
		case value.Err() != nil:
			return fmt.Errorf("weight %q: %w", path, value.Err())
		case value.DType() != v.DType() || !value.Shape().Equal(v.Shape()):
			return invalid("want %v %v for weight %q, got %v %v", v.DType(), v.Shape(), path, value.DType(), value.Shape())
		}
		variables, ordered = append(variables, v), append(ordered, value)
	}
	return stepwise.Assign(variables, ordered)
}
