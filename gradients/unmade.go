package gradients

import "github.com/tfgopher/tfgopher/tf"

// unmade refuses a zero value, and the nil that a failed constructor returns.
func (t *Tape) unmade() error {
	if t == nil || t.record == nil {
		return tf.Errorf(tf.InvalidArgument, "the tape is nil, or was not made by NewTape")
	}
	return nil
}
