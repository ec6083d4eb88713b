package keras

import "github.com/tfgopher/tfgopher/tf"

// unmade refuses a zero value, and the nil that a failed constructor returns.
func (m *Model) unmade() error {
	if m == nil || m.graph == nil {
		return tf.Errorf(tf.InvalidArgument, "the model is nil, or was not made by Sequential, Functional, Wrap or Load")
	}
	return nil
}
