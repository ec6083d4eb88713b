package tflite

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// neededInputs has the operators that need other than one input, by how many.
var neededInputs = [...][]Builtin{
	0: {OpCallOnce, OpCustom, OpHashtable, OpVarHandle, OpWhile, OpStablehloIota},
	2: {
		OpAdd, OpArgMax, OpArgMin, OpAssignVariable, OpAtan2, OpBatchMatmul, OpBitwiseXor, OpBroadcastArgs, OpBroadcastTo, OpConv2D, OpConv3D,
		OpCumsum, OpDepthwiseConv2D, OpDiv, OpEmbeddingLookup, OpEqual, OpExpandDims, OpFill, OpFloorDiv, OpFloorMod, OpFullyConnected, OpGather,
		OpGatherND, OpGreater, OpGreaterEqual, OpLess, OpLessEqual, OpLogicalAnd, OpLogicalOr, OpLshProjection, OpMatrixSetDiag, OpMaximum, OpMean,
		OpMinimum, OpMirrorPad, OpMul, OpMultinomial, OpNotEqual, OpPad, OpPadv2, OpPow, OpPrelu, OpReduceAll, OpReduceAny, OpReduceMax, OpReduceMin,
		OpReduceProd, OpResizeBilinear, OpResizeNearestNeighbor, OpReverseSequence, OpReverseV2, OpRfft2d, OpRightShift, OpSegmentSum, OpSplit,
		OpSquaredDifference, OpSub, OpSum, OpTile, OpTopkV2, OpTranspose,
	},
	3: {
		OpBatchToSpaceND, OpConv3DTranspose, OpDilate, OpDynamicUpdateSlice, OpHashtableFind, OpHashtableImport, OpHashtableLookup, OpRange, OpScatterND,
		OpSelect, OpSelectV2, OpSlice, OpSpaceToBatchND, OpSplitV, OpSvdf, OpTransposeConv,
		OpUnsortedSegmentMax, OpUnsortedSegmentMin, OpUnsortedSegmentProd, OpUnsortedSegmentSum,
	},
	4: {OpOneHot, OpSparseToDense, OpStridedSlice},
	5: {OpEmbeddingLookupSparse, OpNonMaxSuppressionV4, OpReduceWindow, OpRnn, OpUnidirectionalSequenceRnn},
	6: {OpNonMaxSuppressionV5},
}

// omitters may have inputs that are [Omitted], after those that they need.
var omitters = []Builtin{
	OpConv2D, OpConv3D, OpConv3DTranspose, OpDepthwiseConv2D, OpFullyConnected, OpTransposeConv, OpCustom, OpSvdf,
	OpLstm, OpUnidirectionalSequenceLstm, OpBidirectionalSequenceLstm, OpBidirectionalSequenceRnn,
}

var withoutOutputs = []Builtin{OpAssignVariable, OpCallOnce, OpCustom, OpHashtableImport, OpIf, OpWhile}

var inputCounts = sync.OnceValue(func() []int {
	counts := slices.Repeat([]int{1}, len(builtinNames))
	for count, codes := range neededInputs {
		for _, code := range codes {
			counts[code] = count
		}
	}
	return counts
})

// CheckOperands returns an error if an operator lacks an input, an output or a scale that it needs.
// LiteRT's kernels read those without looking. The model must have passed [Model.Check].
func (m *Model) CheckOperands() error {
	for i, g := range m.Subgraphs {
		for j, op := range g.Operators {
			if err := g.checkOperands(op); err != nil {
				return fmt.Errorf("subgraph %d: operator %d (%v) %w", i, j, op.Code, err)
			}
		}
	}
	return nil
}

func (g *Subgraph) checkOperands(op Operator) error {
	needed := inputCounts()[op.Code]
	if !slices.Contains(omitters, op.Code) {
		needed = max(needed, len(op.Inputs))
	}
	if len(op.Inputs) < needed || slices.Contains(op.Inputs[:needed], Omitted) {
		return fmt.Errorf("lacks one of the %d inputs that it needs", needed)
	}
	if len(op.Outputs) == 0 && !slices.Contains(withoutOutputs, op.Code) {
		return errors.New("lacks an output")
	}
	switch op.Code {
	case OpSplit:
		if options, ok := op.Options.(*SplitOptions); !ok || int(options.NumSplits) != len(op.Outputs) {
			return errors.New("lacks the number of its outputs in its options")
		}
	case OpQuantize, OpDequantize:
		for _, i := range []int{op.Inputs[0], op.Outputs[0]} {
			if t := g.Tensors[i]; t.Quantization == nil && !slices.Contains([]Type{Float32, Float16, Bfloat16, Float8E4m3fn, Float8E5m2}, t.Type) {
				return fmt.Errorf("lacks a scale for tensor %d", i)
			}
		}
	}
	return nil
}
