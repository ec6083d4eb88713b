package losses

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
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
	lengths := yTrue.NotEqual(0).Cast(tf.Int32).Sum(-1)
	return nn.CTCLoss(yTrue, yPred, lengths, lengths.ZerosLike().Add(yPred.DynamicDim(1)), 0)
}
