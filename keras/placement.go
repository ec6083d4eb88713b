package keras

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

// MoveTo puts the model's variables on a device, such as "GPU:1", where Fit,
// Evaluate and Predict then run. Without it a model is on the first GPU if there
// is one. Call it while nothing uses the model or one that shares its layers.
func (m *Model) MoveTo(device string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	device, err := runtime.DeviceOrDefault(device)
	if err != nil {
		return err
	}
	if err := m.waitForSteps("MoveTo"); err != nil {
		return err
	}
	defer m.inUse.Unlock()
	m.device.Store(&device)
	return moveAll(slices.Concat(m.Variables(), m.StateVariables()), device)
}

// placedOn returns the device that MoveTo chose, or "".
func (m *Model) placedOn() string {
	if device := m.device.Load(); device != nil {
		return *device
	}
	return ""
}

// place returns the scope on the model's device.
func (m *Model) place(s *tf.Scope) *tf.Scope {
	if device := m.placedOn(); device != "" {
		return s.WithDevice(device)
	}
	return s
}

func moveAll(variables []*tf.Variable, device string) error {
	defer stepwise.LockOf(variables).Lock().Unlock()
	for _, v := range variables {
		if err := v.MoveTo(device); err != nil {
			return err
		}
	}
	return nil
}

// moveStateToModel brings the variables that only the runner uses to the model's device.
func (st *stepRunner) moveStateToModel() error {
	device := st.model.placedOn()
	if device == "" {
		return nil
	}
	variables := st.metrics.variables()
	if c := st.compiled; st == c.train && c.options.Optimizer != nil {
		// Building again brings the optimizer's scratch space to the weights.
		if err := optimizers.Build(c.options.Optimizer, c.trainable); err != nil {
			return err
		}
		variables = append(variables, c.optimizerVariables()...)
	}
	return moveAll(variables, device)
}

// prefetchToDevices has an adapter, which may be nil, bring its batches to where they are used.
func (m *Model) prefetchToDevices(f *feed.Adapter, replicas *replicaGroup) error {
	device, err := runtime.DeviceOrDefault(m.placedOn())
	switch {
	case f == nil:
	case replicas != nil:
		f.Replicas = replicas.group.Replicas()
	case device != feed.HostDevice:
		f.Replicas = []distribute.Replica{{Device: device, Count: 1}}
	}
	return err
}
