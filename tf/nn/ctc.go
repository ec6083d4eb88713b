package nn

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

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
	if s := tf.ScopeOf(labels, logits); (*engine.Scope)(s).Compiling() || runtime.HasGPU() { // XLA and GPUs lack the op
		return ctcByRecursion(s, labels, logits, labelLengths.Cast(tf.Int32), logitLengths.Cast(tf.Int32), blank)
	}

	// The op takes sparse labels, time first, and the blank as the last class.
	places := labelLengths.SequenceMask(labels.DynamicDim(1)).ArgWhere()
	values := labels.GatherND(places)
	values = tf.Where(values.Equal(blank), -1, values.Sub(values.Greater(blank).Cast(tf.Int32)))
	parts := logits.SplitSizes([]int{blank, 1, -1}, -1)
	inputs := tf.Concat(-1, parts[0], parts[2], parts[1]).SwapAxes(0, 1)
	loss, _ := op.CTCLoss(inputs, places, values, logitLengths.Cast(tf.Int32))
	return loss
}

// logOfZero is finite, so that gradients through impossible alignments are zero and not NaN.
const logOfZero = -1e30

// ctcByRecursion is the forward algorithm. Its states are the labels with a blank before, between
// and after them, and it keeps for each the log probability of all alignments that end there.
func ctcByRecursion(s *tf.Scope, labels, logits, labelLengths, logitLengths *tf.Tensor, blank int) *tf.Tensor {
	batch, steps, longest := logits.DynamicDim(0), logits.DynamicDim(1), labels.DynamicDim(1)
	labels = tf.Where(labelLengths.SequenceMask(longest), labels, blank)
	pairs := tf.Stack(2, labels.ZerosLike().Add(blank), labels).ReshapeTo(tf.ShapeOf(batch, longest.Mul(2)))
	states := tf.Concat(1, pairs, tf.Fill(tf.ShapeOf(batch, 1), blank, tf.Int32))
	count := states.DynamicDim(1)
	places := tf.Range(0, count, 1)
	// A step may skip a blank, unless that parts two equal labels.
	maySkip := states.NotEqual(shiftRight(states, 2, float64(blank)))

	emitted := LogSoftmax(logits, -1).TakeAlongAxis(states.ExpandDims(1).BroadcastTo(tf.ShapeOf(batch, steps, count)), 2)
	counted := logitLengths.SequenceMask(steps).ExpandDims(2)
	start := tf.Where(places.Equal(0), states.ZerosLike().Cast(logits.DType()), logOfZero)
	final, _, err := tf.Scan(s, []*tf.Tensor{start}, []*tf.Tensor{emitted.SwapAxes(0, 1), counted.SwapAxes(0, 1)},
		func(_ *tf.Scope, state, x []*tf.Tensor) (next, _ []*tf.Tensor) {
			before := state[0]
			ways := tf.Stack(0, before, shiftRight(before, 1, logOfZero), tf.Where(maySkip, shiftRight(before, 2, logOfZero), logOfZero))
			return []*tf.Tensor{tf.Where(x[1], ways.LogSumExp(0).Add(x[0]), before).EnsureShape(before.Shape())}, nil
		}, tf.ScanOptions{})
	if err != nil {
		return tf.Failed(err)
	}
	// An alignment ends on the last label, or on the blank after it.
	ends := places.Add(1).FloorDiv(2).Equal(labelLengths.ExpandDims(1))
	return tf.Where(ends, final[0], logOfZero).LogSumExp(1).Neg()
}

// shiftRight moves the columns of a matrix, and fills those that it leaves.
func shiftRight(x *tf.Tensor, by int, fill float64) *tf.Tensor {
	return op.PadV2(x, tf.FromSlice([]int32{0, 0, int32(by), 0}, 2, 2), tf.Constant(fill, x.DType())).Slice(tf.All, tf.To(-by))
}
