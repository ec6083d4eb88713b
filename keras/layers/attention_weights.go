package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// An attention mask broadcasts against the scores, and says which keys each query may see. Nil allows all.

func expandMask(mask *tf.Tensor, axis int) *tf.Tensor {
	if mask == nil {
		return nil
	}
	return mask.Cast(tf.Bool).ExpandDims(axis)
}

func intersect(masks ...*tf.Tensor) *tf.Tensor {
	if masks = slices.DeleteFunc(masks, func(m *tf.Tensor) bool { return m == nil }); len(masks) == 0 {
		return nil
	}
	return fold(masks, (*tf.Tensor).And)
}

// relativePositions says how far each key lies before each query, in shape [1, queries, keys].
func relativePositions(c *Call, query, key *tf.Tensor, queryAxis, keyAxis int) *tf.Tensor {
	queries, keys := query.DynamicDim(queryAxis), key.DynamicDim(keyAxis)
	// Known sizes give a constant. A large one would be made whenever the layer is traced, as at a load.
	const longestConstant = 1024
	if max(query.Shape().Dim(queryAxis), key.Shape().Dim(keyAxis)) > longestConstant {
		queries, keys = queries.In(c.Scope()), keys.In(c.Scope())
	}
	return tf.Range(0, queries, 1).Reshape(1, -1, 1).Sub(tf.Range(0, keys, 1))
}

// maskedSoftmax hides scores by a sum, which unlike a Where costs nothing in the
// backward pass. A row with nothing to see is left to the caller.
func maskedSoftmax(scores, mask *tf.Tensor) *tf.Tensor {
	logits := widen(scores)
	if mask != nil {
		logits = logits.Add(mask.Not().Cast(logits.DType()).Mul(maskedLogit))
	}
	return nn.Softmax(logits, -1).Cast(scores.DType())
}

// zeroEmptyRows zeroes the rows of x whose query may see no key.
func zeroEmptyRows(x, mask *tf.Tensor) *tf.Tensor {
	if mask == nil {
		return x
	}
	return x.Mul(mask.Any(-1, tf.KeepDims).Cast(x.DType()))
}

// weightDropout is the dropout of attention weights.
type weightDropout struct {
	rate   float64
	random *tf.Random // nil at rate 0
}

func (d *weightDropout) start(b *Builder, rate float64, seed *int64) {
	b.fail(checkRate(rate))
	if d.rate = rate; rate > 0 {
		d.random = b.Random(seed)
	}
}

func (d *weightDropout) drop(c *Call, weights *tf.Tensor) *tf.Tensor {
	if !c.Training() || d.random == nil {
		return weights
	}
	return nn.Dropout(c.Scope(), d.random, weights, d.rate)
}
