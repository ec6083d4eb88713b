package nn

import "github.com/tfgopher/tfgopher/tf"

// EmbeddingLookup returns the rows of table at the given ids, in a tensor of the
// ids' shape with the rows' axes added. The table's gradient is sparse.
func EmbeddingLookup(s *tf.Scope, table *tf.Variable, ids *tf.Tensor) *tf.Tensor {
	return table.Gather(s, ids)
}
