package image

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

func checkedBoxes(caller string, boxes *tf.Tensor) *tf.Tensor {
	return check.Float(caller, check.Shape(caller+": the boxes", boxes, tf.Shape{tf.Unknown, 4}))
}

// IoU returns, for boxes of shapes [n, 4] and [m, 4], the n×m matrix of each
// pair's common area divided by the area that the two cover.
func IoU(a, b *tf.Tensor) *tf.Tensor {
	rows, columns := checkedBoxes("IoU", a).ExpandDims(1).Split(2, -1), checkedBoxes("IoU", b).Split(2, -1)
	common := area(rows[0].Maximum(columns[0]), rows[1].Minimum(columns[1]))
	return common.DivNoNaN(area(rows[0], rows[1]).Add(area(columns[0], columns[1])).Sub(common))
}

func area(topLeft, bottomRight *tf.Tensor) *tf.Tensor {
	return bottomRight.Sub(topLeft).Maximum(0).Prod(-1)
}

// SuppressionOptions are the settings of NonMaxSuppression.
type SuppressionOptions struct {
	_ compat.Growable

	// MaxIoU is the most that a box may overlap a better one. The default is 0.5.
	MaxIoU *float64
	// MinScore, if set, drops boxes that do not score above it.
	MinScore *float64
	// SoftSigma, if above zero, lowers the scores of overlapping boxes instead of
	// dropping them, as Soft-NMS does.
	SoftSigma float64
}

// NonMaxSuppression picks at most limit of the boxes, best score first, and skips
// those that overlap one that it picked. It returns their int32 positions and
// their scores.
func NonMaxSuppression(boxes, scores *tf.Tensor, limit tf.Operand, options SuppressionOptions) (picked, pickedScores *tf.Tensor) {
	maxIoU, minScore := 0.5, math.Inf(-1)
	if options.MaxIoU != nil {
		maxIoU = *options.MaxIoU
	}
	if options.MinScore != nil {
		minScore = *options.MinScore
	}
	dtype := boxes.DType()
	picked, pickedScores, _ = op.NonMaxSuppressionV5(checkedBoxes("NonMaxSuppression", boxes), scores, pixels(limit),
		factor(maxIoU, dtype), factor(minScore, dtype), factor(options.SoftSigma, dtype))
	return picked, pickedScores
}

// DrawBoxes outlines boxes, in which 0 is an image's first row or column and 1
// its last. They have shape [n, 4] for one image and [batch, n, 4] for a batch.
// Colors has shape [k, channels], on the scale from 0 to 1, and is used in turn.
func DrawBoxes(x, boxes, colors *tf.Tensor) *tf.Tensor {
	if x.Rank() == 3 {
		boxes = boxes.ExpandDims(0)
	}
	batch := asBatch("DrawBoxes", x)
	boxes = check.Shape("DrawBoxes: the boxes of the batch", boxes, tf.Shape{batch.Shape().Dim(0), tf.Unknown, 4})
	return unbatchLike(x, inFloats(batch, func(batch *tf.Tensor) *tf.Tensor {
		return op.DrawBoundingBoxesV2(batch.Cast(tf.Float32), boxes, colors)
	}))
}
