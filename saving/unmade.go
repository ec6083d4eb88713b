package saving

import "github.com/tfgopher/tfgopher/tf"

// unmade refuses a zero value, and the nil that a failed constructor returns.
func (a *Asset) unmade() error {
	if a == nil || a.path == nil {
		return tf.Errorf(tf.InvalidArgument, "the asset is nil, or was not made by NewAsset")
	}
	return nil
}

func (c *Checkpoint) unmade() error {
	if c == nil || c.index == nil {
		return tf.Errorf(tf.InvalidArgument, "the checkpoint is nil, or was not made by OpenCheckpoint")
	}
	return nil
}

func (m *Model) unmade() error {
	if m == nil || m.lifetime == nil {
		return tf.Errorf(tf.InvalidArgument, "the model is nil, or was not made by Load")
	}
	return nil
}

func (s *Session) unmade() error {
	if s == nil || s.life == nil {
		return tf.Errorf(tf.InvalidArgument, "the session is nil, or was not made by NewSession, LoadGraph or a model")
	}
	return nil
}

func (sig *Signature) unmade() error {
	if sig == nil || sig.run == nil && sig.err == nil {
		return tf.Errorf(tf.InvalidArgument, "the signature is nil, or does not come from a model or session")
	}
	return nil
}

func (t *Table) unmade() error {
	if t == nil || t.resource == nil {
		return tf.Errorf(tf.InvalidArgument, "the table is nil, or was not made by NewTable")
	}
	return nil
}
