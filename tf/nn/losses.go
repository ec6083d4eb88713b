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
