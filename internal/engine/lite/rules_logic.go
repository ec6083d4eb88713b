package lite

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// maxLogicRank is what LiteRT's kernels on bools can broadcast.
const maxLogicRank = 4

func init() {
	for op, code := range map[string]tflite.Builtin{
		"Equal": tflite.OpEqual, "NotEqual": tflite.OpNotEqual, "Less": tflite.OpLess, "LessEqual": tflite.OpLessEqual,
		"Greater": tflite.OpGreater, "GreaterEqual": tflite.OpGreaterEqual,
		"LogicalAnd": tflite.OpLogicalAnd, "LogicalOr": tflite.OpLogicalOr, "LogicalNot": tflite.OpLogicalNot,
	} {
		define(op, func(_ *graph, n *engine.Node) emitter {
			shape := n.Outputs[0].Shape()
			if len(shape) > maxLogicRank || n.Inputs[0].DType() == engine.Uint8 || n.Attr("incompatible_shape_error") == false {
				return nil
			}
			return one(func(b *builder) value {
				return b.typedOp(code, nil, tflite.Bool, shape, xslices.Map(n.Inputs, b.value)...)
			})
		})
	}
	define("Cast", lowerCast)
	define("Select SelectV2", lowerSelect)
}

// lowerCast leaves out floats that become integers, since the runtimes differ on those out of range.
func lowerCast(_ *graph, n *engine.Node) emitter {
	from, to := n.Inputs[0].DType(), n.Outputs[0].DType()
	if from == engine.Float32 && to.IsInteger() || n.Bool("Truncate") {
		return nil
	}
	return one(func(b *builder) value { return b.cast(b.value(n.Inputs[0]), types[to]) })
}

func (b *builder) cast(x value, to tflite.Type) value {
	if b.typeOf(x) == to {
		return x
	}
	plain := b.asStored(x)
	return b.typedOp(tflite.OpCast, nil, to, plain.shape, plain).as(x.shape)
}

func lowerSelect(g *graph, n *engine.Node) emitter {
	condition, shape := n.Inputs[0].Shape(), n.Outputs[0].Shape()
	if len(shape) > maxLogicRank || n.Op == "Select" && len(condition) > 0 && !slices.Equal(condition, shape) ||
		!g.standalone && n.Type("T") != engine.Float32 {
		return nil
	}
	return one(func(b *builder) value {
		holds, x, y := b.value(n.Inputs[0]), b.value(n.Inputs[1]), b.value(n.Inputs[2])
		if g.standalone {
			return b.typedOp(tflite.OpSelectV2, nil, b.typeOf(x), shape, holds, x, y)
		}
		// Among finite numbers this is the same, and XNNPACK takes it.
		mask := b.cast(holds, tflite.Float32)
		return b.add(b.mul(x, mask), b.mul(y, b.binary(tflite.OpSub, b.scalar(1), mask)))
	})
}
