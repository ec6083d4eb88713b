package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var segmentRules = ruleSet{
	"SegmentSum":  func(b *Backward) tensors { return tensors{b.Grad(0).Gather(b.Input(1), 0)} },
	"SegmentMean": segmentMeanGrad,
	"SegmentMax":  segmentExtremeGrad,
	"SegmentMin":  segmentExtremeGrad,
	"SegmentProd": segmentProdGrad,

	"UnsortedSegmentSum":  func(b *Backward) tensors { return tensors{b.ofOwnSegment(b.Grad(0))} },
	"UnsortedSegmentMax":  segmentExtremeGrad,
	"UnsortedSegmentMin":  segmentExtremeGrad,
	"UnsortedSegmentProd": segmentProdGrad,

	"SparseSegmentSum":                  sparseSegmentGrad("SparseSegmentSumGrad"),
	"SparseSegmentSumWithNumSegments":   sparseSegmentGrad("SparseSegmentSumGrad"),
	"SparseSegmentMean":                 sparseSegmentGrad("SparseSegmentMeanGrad"),
	"SparseSegmentMeanWithNumSegments":  sparseSegmentGrad("SparseSegmentMeanGrad"),
	"SparseSegmentSqrtN":                sparseSegmentGrad("SparseSegmentSqrtNGrad"),
	"SparseSegmentSqrtNWithNumSegments": sparseSegmentGrad("SparseSegmentSqrtNGrad"),

	"IsotonicRegression": isotonicGrad,
}

// ofOwnSegment gives each row of the data the row of perSegment that its id
// names. A negative id drops the row, so that gets zeros.
func (b *Backward) ofOwnSegment(perSegment *tf.Tensor) *tf.Tensor {
	zeros := tf.Fill(tf.Concat(0, int32s(1), rowShape(perSegment)), 0, perSegment.DType())
	return tf.Concat(0, zeros, perSegment).Gather(b.Input(1).Add(1).Maximum(0), 0)
}

// segmentSums sums x, which has the data's shape, over this op's segments.
func (b *Backward) segmentSums(x *tf.Tensor) *tf.Tensor {
	return op.UnsortedSegmentSum(x, b.Input(1), b.Output(0).DynamicDim(0))
}

func segmentMeanGrad(b *Backward) tensors {
	return tensors{b.Grad(0).DivNoNaN(b.segmentSums(b.Input(0).OnesLike())).Gather(b.Input(1), 0)}
}

// segmentExtremeGrad shares the gradient equally among ties.
func segmentExtremeGrad(b *Backward) tensors {
	g := b.Grad(0)
	chosen := b.Input(0).Equal(b.ofOwnSegment(b.Output(0))).Cast(g.DType())
	return tensors{chosen.Mul(b.ofOwnSegment(g.DivNoNaN(b.segmentSums(chosen))))}
}

// segmentProdGrad divides the product by each factor. A segment's only zero gets
// the product of the rest, and with two zeros all gradients vanish.
func segmentProdGrad(b *Backward) tensors {
	x, y := conj(b.Input(0)), conj(b.Output(0))
	isZero := x.Equal(0)
	factors := op.SelectV2(isZero, x.OnesLike(), x)
	rest := op.UnsortedSegmentProd(factors, b.Input(1), y.DynamicDim(0))
	rest = exceptWhere(b.segmentSums(isZero.Cast(tf.Int32)).Greater(1), rest)
	others := op.SelectV2(isZero, b.ofOwnSegment(rest), b.ofOwnSegment(y).Div(factors))
	return tensors{b.ofOwnSegment(b.Grad(0)).Mul(others)}
}

func sparseSegmentGrad(kernel string) Rule {
	return func(b *Backward) tensors {
		return tensors{zeroIfEmpty(b.Input(1), b.run(kernel, b.Grad(0), b.Input(1), b.Input(2), b.Input(0).DynamicDim(0)))}
	}
}

// isotonicGrad averages over each run of values that the regression pooled.
func isotonicGrad(b *Backward) tensors {
	g, runs := b.Grad(0), b.Output(1)
	last := g.Rank() - 1
	if last < 0 {
		return b.failNotStatic("the rank")
	}
	means := ungather(g, g, runs, last, last).DivNoNaN(ungather(g.OnesLike(), g, runs, last, last))
	return tensors{op.GatherV2(means, runs, int32Scalar(last), op.GatherV2BatchDims(last)).Cast(b.Input(0).DType())}
}
