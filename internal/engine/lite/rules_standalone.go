package lite

import (
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// standaloneRules are for the ops with which a model counts and numbers positions. XNNPACK has none of
// them, so a model that can do so leaves them, and the overflow of integers, to TensorFlow.
var standaloneRules = map[string]rule{
	"Add": ofIntegers(pairwise(tflite.OpAdd)), "AddV2": ofIntegers(pairwise(tflite.OpAdd)),
	"Sub": ofIntegers(pairwise(tflite.OpSub)), "Mul": ofIntegers(pairwise(tflite.OpMul)),
	"Maximum": ofIntegers(pairwise(tflite.OpMaximum)), "Minimum": ofIntegers(pairwise(tflite.OpMinimum)),
	"Sum": ofIntegers(reduction(tflite.OpSum)), "Cumsum": lowerCumsum,
	"ZerosLike": ofIntegers(filledWith(0)), "OnesLike": ofIntegers(filledWith(1)),
}

func isIndex(dtype engine.DType) bool { return dtype == engine.Int32 || dtype == engine.Int64 }

func ofIntegers(r rule) rule {
	return func(g *graph, n *engine.Node) emitter {
		if !isIndex(n.Type("T")) {
			return nil
		}
		return r(g, n)
	}
}

func pairwise(code tflite.Builtin) rule {
	return func(_ *graph, n *engine.Node) emitter {
		return one(func(b *builder) value { return b.binary(code, b.value(n.Inputs[0]), b.value(n.Inputs[1])) })
	}
}

func filledWith(number int) rule {
	return func(_ *graph, n *engine.Node) emitter {
		return one(func(b *builder) value {
			y := n.Outputs[0]
			values := make([]int, y.Shape().Size())
			for i := range values {
				values[i] = number
			}
			return b.value(integers(y.DType(), y.Shape(), values...))
		})
	}
}

func lowerCumsum(_ *graph, n *engine.Node) emitter {
	axis, ok := axisOf(n.Inputs[1], len(n.Inputs[0].Shape()))
	if !ok || !isIndex(n.Type("T")) && n.Type("T") != engine.Float32 {
		return nil
	}
	return one(func(b *builder) value {
		x := b.value(n.Inputs[0])
		return b.op(tflite.OpCumsum, &tflite.CumsumOptions{Exclusive: n.Bool("exclusive"), Reverse: n.Bool("reverse")}, x.shape, x, b.ints(axis))
	})
}
