package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// CTC is the loss of connectionist temporal classification. Predictions are
// logits of shape {batch, time, classes}, where class 0 is the blank. Targets
// have the shape {batch, length} and are padded with 0.
type CTC struct{ Common }

// PerSample returns the losses.
func (CTC) PerSample(yTrue, yPred *tf.Tensor) *tf.Tensor {
	if yTrue.Err() == nil && yPred.Err() == nil && (yTrue.Rank() != 2 || yPred.Rank() != 3) {
		return maths.Invalid("CTC needs targets of 2 axes and logits of 3, got the shapes %v and %v", yTrue.Shape(), yPred.Shape())
	}
	labels := yTrue.Cast(tf.Int32)
	places := op.Where(labels.NotEqual(0))
	// The kernel has time first and the blank last.
	logits := yPred.Transpose(1, 0, 2)
	logits = tf.Concat(-1, logits.Slice(tf.Ellipsis, tf.From(1)), logits.Slice(tf.Ellipsis, tf.To(1)))
	steps := yPred.DynamicDim(1).BroadcastTo(tf.ShapeOf(yPred.DynamicDim(0)))
	values, _ := op.CTCLoss(logits, places, op.GatherNd(labels, places).Sub(1), steps)
	return values
}
