package nn

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// SigmoidCrossEntropy returns the loss of each logit against a label from 0 to
// 1 in the same place.
func SigmoidCrossEntropy(labels, logits *tf.Tensor) *tf.Tensor {
	labels = check.Shape("SigmoidCrossEntropy: the labels", labels, logits.Shape())
	// Neither term cancels the other, and the gradient has no kink at zero.
	return Softplus(logits.Neg()).Mul(labels).Add(Softplus(logits).Mul(labels.Neg().Add(1)))
}

// SoftmaxCrossEntropy returns the loss of the logits along the last axis
// against labels of the same shape, which add up to 1 along that axis.
func SoftmaxCrossEntropy(labels, logits *tf.Tensor) *tf.Tensor {
	labels = check.Shape("SoftmaxCrossEntropy: the labels", labels, logits.Shape())
	loss, _ := op.SoftmaxCrossEntropyWithLogits(asRows(logits), asRows(labels))
	return perRow(loss, logits)
}

// SparseSoftmaxCrossEntropy is SoftmaxCrossEntropy for labels that are int32 or
// int64 class numbers. They have the logits' shape without its last axis.
func SparseSoftmaxCrossEntropy(labels, logits *tf.Tensor) *tf.Tensor {
	loss, _ := op.SparseSoftmaxCrossEntropyWithLogits(asRows(logits), classOfEachRow("SparseSoftmaxCrossEntropy", labels, logits))
	return perRow(loss, logits)
}

// InTopK reports whether each target class is among the k highest predictions
// along the last axis. Classes that tie for the last place are all among them.
func InTopK(targets, predictions *tf.Tensor, k int) *tf.Tensor {
	targets = classOfEachRow("InTopK", targets, predictions)
	found := op.InTopKV2(asRows(predictions).Cast(tf.Float32), targets, tf.Constant(k, targets.DType()))
	return perRow(found, predictions)
}

// asRows merges all axes but the last, for ops that take only matrices.
func asRows(x *tf.Tensor) *tf.Tensor {
	if x.Rank() == 2 {
		return x
	}
	return x.ReshapeTo(tf.ShapeOf(-1, x.DynamicDim(-1)))
}

// perRow gives one value for each of asRows(x) the shape of x's leading axes.
func perRow(values, x *tf.Tensor) *tf.Tensor {
	if x.Rank() == 2 {
		return values
	}
	return values.ReshapeTo(x.DynamicShape().Slice(tf.To(-1)))
}

func classOfEachRow(caller string, classes, scores *tf.Tensor) *tf.Tensor {
	if rank := scores.Rank(); rank > 0 {
		classes = check.Shape(caller+": the classes", classes, scores.Shape()[:rank-1])
	}
	if classes.Rank() == 1 {
		return classes
	}
	return classes.Reshape(-1)
}

// CTCLoss returns each sequence's connectionist temporal classification loss:
// minus the log probability of its labels over all ways to align them.
//
// Labels have shape [batch, longest label] and logits [batch, steps, classes].
// The two integer vectors say how much of each row counts. Blank is the class
// that means no label, and may be negative to count from the end.
func CTCLoss(labels, logits, labelLengths, logitLengths *tf.Tensor, blank int) *tf.Tensor {
	classes := logits.Shape().Dim(-1)
	if logits.Rank() != 3 || blank < -classes || blank >= classes {
		return check.Refuse(logits, "CTCLoss needs logits of shape [batch, steps, classes] with a known number of classes, among them the blank %d; got %v", blank, logits.Shape())
	}
	blank = (blank + classes) % classes
	batch := logits.Shape().Dim(0)
	labels = check.Shape("CTCLoss: the labels", labels, tf.Shape{batch, tf.Unknown}).Cast(tf.Int32)
	labelLengths = check.Shape("CTCLoss: the label lengths", labelLengths, tf.Shape{batch})

	// The op takes sparse labels, time first, and the blank as the last class.
	places := labelLengths.SequenceMask(labels.DynamicDim(1)).ArgWhere()
	values := labels.GatherND(places)
	values = tf.Where(values.Equal(blank), -1, values.Sub(values.Greater(blank).Cast(tf.Int32)))
	parts := logits.SplitSizes([]int{blank, 1, -1}, -1)
	inputs := tf.Concat(-1, parts[0], parts[2], parts[1]).SwapAxes(0, 1)
	loss, _ := op.CTCLoss(inputs, places, values, logitLengths.Cast(tf.Int32))
	return loss
}
