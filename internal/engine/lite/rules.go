package lite

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// An emitter adds a node's operators, and returns its outputs in any shape of the right size.
type emitter func(b *builder) []value

// A rule returns nil unless it is sure that LiteRT computes what TensorFlow does.
// Every shape is known and not empty, and every type is one of [types].
type rule func(g *graph, n *engine.Node) emitter

// A lowering is the way to compute a node, and what that needs.
type lowering struct {
	emit     emitter
	operands []*engine.Tensor
}

// maxRank is what all of LiteRT's kernels take, but for those whose rules say otherwise.
const maxRank = 5

var rules = map[string]rule{}

// define adds a rule for some ops, whose names are separated by spaces.
func define(ops string, r rule) {
	for op := range strings.FieldsSeq(ops) {
		rules[op] = r
	}
}

// defineFloat is like define, for ops that are lowered only on float32.
func defineFloat(ops string, r rule) {
	define(ops, func(g *graph, n *engine.Node) emitter {
		if n.Type("T") != engine.Float32 || n.Outputs[0].DType() != engine.Float32 {
			return nil
		}
		return r(g, n)
	})
}

func one(emit func(b *builder) value) emitter {
	return func(b *builder) []value { return []value{emit(b)} }
}

func (g *graph) lower(n *engine.Node) lowering {
	r := rules[n.Op]
	if alone := standaloneRules[n.Op]; g.standalone && alone != nil && (r == nil || isIndex(n.Type("T"))) {
		r = alone
	}
	if r == nil || len(n.Outputs) == 0 || n.Str("data_format") != "" && n.Str("data_format") != "NHWC" {
		return lowering{}
	}
	inputs, outputs := n.Inputs, n.Outputs
	switch n.Op {
	case "ResourceGather":
		inputs = inputs[1:]
	case "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		outputs = outputs[:1]
	}
	if !all(inputs, g.isOperand) || !all(outputs, isHoldable) {
		return lowering{}
	}
	if fused := fuseGELU(n); fused.emit != nil {
		return fused
	}
	return lowering{r(g, n), n.Inputs}
}

func isHoldable(t *engine.Tensor) bool {
	_, typed := types[t.DType()]
	return typed && t.Shape().Size() > 0 && t.Shape().Size() < tflite.MaxElements/4 && len(t.Shape()) <= maxRank
}

func (g *graph) isOperand(t *engine.Tensor) bool {
	if !t.IsConstant() {
		return isHoldable(t)
	}
	ok := isHoldable(t) || t.DType().IsInteger() && slices.Equal(t.Shape(), []int{0}) // The shape of a scalar.
	if ok && t.DType() == engine.Float32 && !g.standalone {
		_ = t.View(func(data []byte) { ok = within(data, anyFinite) })
	}
	return ok
}

// intsOf returns the elements of a constant.
func intsOf(t *engine.Tensor) ([]int, bool) {
	if !t.IsConstant() {
		return nil, false
	}
	return t.Ints()
}

// axisOf returns a constant axis of a shape, counted from the front.
func axisOf(t *engine.Tensor, rank int) (int, bool) {
	axes, ok := intsOf(t)
	if !ok || len(axes) != 1 || axes[0] < -rank || axes[0] >= rank {
		return 0, false
	}
	return (axes[0] + rank) % rank, true
}

// scalarOf returns the only element of a float32 constant.
func scalarOf(t *engine.Tensor) (x float32, ok bool) {
	if t.IsConstant() && t.DType() == engine.Float32 && t.Shape().Size() == 1 {
		ok = t.View(func(data []byte) { x = asFloats(data)[0] }) == nil
	}
	return x, ok
}
