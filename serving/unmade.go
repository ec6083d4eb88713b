package serving

import "github.com/tfgopher/tfgopher/tf"

// unmade refuses a zero value, and the nil that a failed constructor returns.
func (m *Manager) unmade() error {
	if m == nil || m.ctx == nil {
		return tf.Errorf(tf.InvalidArgument, "the manager is nil, or was not made by NewManager")
	}
	return nil
}

func (v *Version) unmade() error {
	if v == nil || v.model == nil {
		return tf.Errorf(tf.InvalidArgument, "the version is nil, or does not come from Manager.Use")
	}
	return nil
}
