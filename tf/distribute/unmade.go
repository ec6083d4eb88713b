package distribute

import "github.com/tfgopher/tfgopher/tf"

// unmade refuses a zero value, and the nil that a failed constructor returns.
func (g *Group) unmade() error {
	if g == nil || g.end == nil {
		return tf.Errorf(tf.InvalidArgument, "the group is nil, or was not made by Join")
	}
	return nil
}
