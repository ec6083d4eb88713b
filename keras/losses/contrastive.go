package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Contrastive trains embeddings from pairs, with the rest of the batch as negatives. It is known as InfoNCE.
//
// The predictions are a batch of embeddings, and the targets a number for each. Those with equal numbers
// match, such as a question and its answer. A sample's loss is the cross-entropy of finding its matches
// among all others by their cosines, and 0 if it has none.
//
// Keras has no such loss, so Python loads a file that was compiled with it under compile=False.
type Contrastive struct {
	Common
	Temperature float64 `keras:"temperature,default=0.05,min=0"` // divides the cosines; 0.05 by default
}

// PerSample returns the losses.
func (l Contrastive) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	if yPred.Err() == nil && yPred.Rank() != 2 {
		return maths.Invalid("the contrastive loss needs a matrix of embeddings, got shape %v", yPred.Shape())
	}
	return maths.With(l, func(l Contrastive) *tf.Tensor {
		equalAmong := func(numbers *tf.Tensor) *tf.Tensor {
			return numbers.Reshape(-1, 1).Equal(numbers.Reshape(1, -1)).Cast(yPred.DType())
		}
		itself := equalAmong(tf.Range(0, yPred.DynamicDim(0), 1))
		matches := equalAmong(yTrue).Sub(itself)
		unit := nn.L2Normalize(yPred, -1)
		const outOfReach = 1e4 // of a cosine
		logits := unit.MatMul(unit.Transpose(1, 0)).Sub(itself.Mul(outOfReach)).Div(l.Temperature)
		return nn.LogSoftmax(logits, -1).Mul(matches).Sum(-1).Neg().DivNoNaN(matches.Sum(-1))
	})
}
