package serving

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

// State is a stage in the life of a version. The values are TensorFlow Serving's.
type State int

// The states of a version, in order.
const (
	Loading   State = 20
	Available State = 30
	Unloading State = 40
	Ended     State = 50 // unloaded, or failed to load
)

// String returns TensorFlow Serving's name for the state.
func (s State) String() string { return servingpb.ModelVersionStatus_State(s).String() }

// VersionStatus describes one version of a model.
type VersionStatus struct {
	Version int64
	State   State
	Err     error // why it failed to load
}

// Status describes the version that target names, or all of the model's versions,
// highest first. Of those that have ended, the highest 16 are remembered.
func (m *Manager) Status(target Target) ([]VersionStatus, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	model, err := m.model(target.Model)
	if err != nil {
		return nil, err
	}
	model.mu.RLock()
	defer model.mu.RUnlock()
	number, err := model.resolve(target)
	if err != nil {
		return nil, err
	}
	if number == nil {
		if len(model.statuses) == 0 {
			return nil, wire.Errorf(tf.NotFound, "Could not find any versions of model %s", model.name)
		}
		return model.sortedStatuses(), nil
	}
	status, ok := model.statuses[*number]
	if !ok {
		return nil, wire.Errorf(tf.NotFound, "Could not find version %d of model %s", *number, model.name)
	}
	return []VersionStatus{status}, nil
}

func (m *model) sortedStatuses() []VersionStatus {
	return slices.SortedFunc(maps.Values(m.statuses), func(a, b VersionStatus) int { return cmp.Compare(b.Version, a.Version) })
}

// setStatus records the state of a number that is not being served.
func (m *model) setStatus(number int64, state State, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.versions[number] != nil {
		return
	}
	m.statuses[number] = VersionStatus{number, state, err}
	const remembered = 16
	ended := 0
	for _, status := range m.sortedStatuses() {
		if status.State == Ended {
			if ended++; ended > remembered {
				delete(m.statuses, status.Version)
			}
		}
	}
}
