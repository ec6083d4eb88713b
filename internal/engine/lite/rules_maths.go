package lite

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

// The domains in which XNNPACK's functions are as exact as TensorFlow's.
const leastNormal = 0x1p-126

func isFinite(x float32) bool      { return x-x == 0 }
func isPositive(x float32) bool    { return x >= leastNormal && x <= math.MaxFloat32 }
func isNotNegative(x float32) bool { return x == 0 || isPositive(x) }
func isExponent(x float32) bool    { return x >= -math.MaxFloat32 && x <= 87 }
func isSmallAngle(x float32) bool  { return x >= -16 && x <= 16 }

var unaryOps = map[string]struct {
	code   tflite.Builtin
	domain func(float32) bool
}{
	"Sigmoid": {code: tflite.OpLogistic}, "Tanh": {code: tflite.OpTanh}, "Elu": {code: tflite.OpElu},
	"Abs": {code: tflite.OpAbs}, "Neg": {code: tflite.OpNeg}, "Square": {code: tflite.OpSquare},
	"Floor": {code: tflite.OpFloor}, "Ceil": {code: tflite.OpCeil}, "Round": {code: tflite.OpRound},
	"Sqrt": {tflite.OpSqrt, isNotNegative}, "Rsqrt": {tflite.OpRsqrt, isPositive}, "Log": {tflite.OpLog, isPositive},
	"Exp": {tflite.OpExp, isExponent}, "Sin": {tflite.OpSin, isSmallAngle}, "Cos": {tflite.OpCos, isSmallAngle},
}

func defineUnary(ops string, apply func(b *builder, n *engine.Node, x value) value) {
	defineFloat(ops, func(_ *graph, n *engine.Node) emitter {
		return one(func(b *builder) value { return apply(b, n, b.value(n.Inputs[0])) })
	})
}

func init() {
	for op, unary := range unaryOps {
		defineUnary(op, func(b *builder, _ *engine.Node, x value) value {
			if unary.domain != nil {
				b.watch(x, unary.domain)
			}
			return b.each(unary.code, nil, x)
		})
	}
	defineUnary("Relu", func(b *builder, _ *engine.Node, x value) value {
		return b.clamp(x, tflite.OpRelu, tflite.ActivationRelu)
	})
	defineUnary("Relu6", func(b *builder, _ *engine.Node, x value) value {
		return b.clamp(x, tflite.OpRelu6, tflite.ActivationRelu6)
	})
	defineUnary("LeakyRelu", func(b *builder, n *engine.Node, x value) value {
		return b.each(tflite.OpLeakyRelu, &tflite.LeakyReluOptions{Alpha: n.Float("alpha")}, x)
	})
	defineUnary("Reciprocal Inv", func(b *builder, _ *engine.Node, x value) value { return b.divide(b.scalar(1), x) })
	defineUnary("Softsign", func(b *builder, _ *engine.Node, x value) value {
		return b.binary(tflite.OpDiv, x, b.add(b.each(tflite.OpAbs, nil, x), b.scalar(1)))
	})
	defineUnary("Selu", func(b *builder, _ *engine.Node, x value) value {
		const scale, alpha = 1.0507009873554805, 1.6732632423543772
		below := b.each(tflite.OpElu, nil, b.binary(tflite.OpMinimum, x, b.scalar(0)))
		return b.mul(b.add(b.each(tflite.OpRelu, nil, x), b.mul(below, b.scalar(alpha))), b.scalar(scale))
	})
	defineUnary("Softplus", softplus)
	defineFloat("Softmax LogSoftmax", lowerSoftmax)
	defineFloat("Add AddV2 BiasAdd Sub Mul", lowerAffine)
	defineFloat("RealDiv Div DivNoNan", lowerDivision)
	defineFloat("Pow", lowerPow)
	for op, code := range map[string]tflite.Builtin{
		"Maximum": tflite.OpMaximum, "Minimum": tflite.OpMinimum, "SquaredDifference": tflite.OpSquaredDifference, "AddN": tflite.OpAdd,
	} {
		defineUnary(op, func(b *builder, n *engine.Node, x value) value {
			for _, y := range n.Inputs[1:] {
				x = b.binary(code, x, b.value(y))
			}
			return x
		})
	}
	defineFloat("ClipByValue", func(_ *graph, n *engine.Node) emitter {
		if len(n.Inputs[1].Shape())+len(n.Inputs[2].Shape()) > 0 {
			return nil
		}
		return one(func(b *builder) value {
			return b.binary(tflite.OpMaximum, b.binary(tflite.OpMinimum, b.value(n.Inputs[0]), b.value(n.Inputs[2])), b.value(n.Inputs[1]))
		})
	})
	for op, code := range map[string]tflite.Builtin{"Mean": tflite.OpMean, "Sum": tflite.OpSum, "Max": tflite.OpReduceMax, "Min": tflite.OpReduceMin} {
		defineFloat(op, reduction(code))
	}
	define("Any", reduction(tflite.OpReduceAny))
	define("All", reduction(tflite.OpReduceAll))
	define("ArgMax", lowerArgMax)
}

func (b *builder) clamp(x value, code tflite.Builtin, activation tflite.Activation) value {
	if !x.isOpen(nil) {
		return b.each(code, nil, x)
	}
	*x.layer.activation = activation
	return x
}

func (b *builder) divide(x, y value) value { return b.watch(b.binary(tflite.OpDiv, x, y), isFinite) }

// softplus is max(x, 0) + log(1+e), where e is exp(-|x|). That logarithm is 2 atanh(e/(2+e)),
// whose series keeps the precision that adding 1 would lose.
func softplus(b *builder, _ *engine.Node, x value) value {
	e := b.each(tflite.OpExp, nil, b.each(tflite.OpNeg, nil, b.each(tflite.OpAbs, nil, x)))
	z := b.binary(tflite.OpDiv, e, b.add(e, b.scalar(2)))
	square, series := b.each(tflite.OpSquare, nil, z), b.scalar(2.0/13)
	for power := float32(11); power > 0; power -= 2 {
		series = b.add(b.mul(square, series), b.scalar(2/power))
	}
	return b.add(b.each(tflite.OpRelu, nil, x), b.mul(z, series))
}

func lowerSoftmax(_ *graph, n *engine.Node) emitter {
	if len(n.Inputs[0].Shape()) == 0 {
		return nil
	}
	return one(func(b *builder) value {
		x := b.value(n.Inputs[0])
		if n.Op == "LogSoftmax" {
			return b.op(tflite.OpLogSoftmax, nil, x.shape, x)
		}
		return b.op(tflite.OpSoftmax, &tflite.SoftmaxOptions{Beta: 1}, x.shape, x)
	})
}

func lowerAffine(g *graph, n *engine.Node) emitter {
	x, y := n.Inputs[0], n.Inputs[1]
	if g.areFixed(x) && n.Op != "Sub" {
		x, y = y, x
	}
	return one(func(b *builder) value {
		switch fixed := g.areFixed(y); {
		case n.Op == "Mul" && fixed:
			return b.scale(b.value(x), y.Shape(), b.floatsOf(y))
		case n.Op == "Mul":
			return b.mul(b.value(x), b.value(y))
		case n.Op == "Sub" && fixed:
			return b.shift(b.value(x), y.Shape(), xslices.Map(b.floatsOf(y), func(term float32) float32 { return -term }))
		case n.Op == "Sub":
			return b.binary(tflite.OpSub, b.value(x), b.value(y))
		case fixed:
			return b.shift(b.value(x), y.Shape(), b.floatsOf(y))
		}
		return b.add(b.value(x), b.value(y))
	})
}

func lowerDivision(g *graph, n *engine.Node) emitter {
	if n.Op == "DivNoNan" && g.standalone { // Otherwise a divisor of zero sends the call to TensorFlow.
		return nil
	}
	return one(func(b *builder) value {
		x, y := b.value(n.Inputs[0]), b.value(n.Inputs[1])
		if known := b.model.Tensors[y.tensor].Data; known != nil && all(asFloats(known), func(d float32) bool { return max(d, -d) >= 1/moderate }) {
			return b.binary(tflite.OpDiv, x, y)
		}
		return b.divide(x, y)
	})
}

func lowerPow(_ *graph, n *engine.Node) emitter {
	power, _ := scalarOf(n.Inputs[1])
	if !slices.Contains([]float32{0.5, 1, 2, 3, 4}, power) {
		return nil
	}
	return one(func(b *builder) value {
		x := b.value(n.Inputs[0])
		if power == 0.5 {
			return b.each(tflite.OpSqrt, nil, b.watch(x, isNotNegative))
		}
		product := x
		for range int(power) - 1 {
			product = b.mul(product, x)
		}
		return product
	})
}

func reduction(code tflite.Builtin) rule {
	return func(_ *graph, n *engine.Node) emitter {
		shape := slices.Clone(n.Inputs[0].Shape())
		given, ok := intsOf(n.Inputs[1])
		var axes []int
		for i, axis := range given {
			if axis < -len(shape) || axis >= len(shape) {
				return nil
			}
			if given[i] = (axis + len(shape)) % len(shape); slices.Contains(given[:i], given[i]) {
				return nil
			}
			if shape[given[i]] > 1 {
				axes, shape[given[i]] = append(axes, given[i]), 1
			}
		}
		if slices.Sort(axes); !ok {
			return nil
		}
		return one(func(b *builder) value {
			if len(axes) == 0 {
				return b.value(n.Inputs[0])
			}
			return b.op(code, &tflite.ReducerOptions{KeepDims: true}, shape, b.value(n.Inputs[0]), b.ints(axes...))
		})
	}
}

func lowerArgMax(_ *graph, n *engine.Node) emitter {
	x, result := n.Inputs[0], n.Outputs[0]
	axis, ok := axisOf(n.Inputs[1], len(x.Shape()))
	if !ok || x.DType() != engine.Float32 || len(x.Shape()) < 2 {
		return nil
	}
	return one(func(b *builder) value {
		t := types[result.DType()]
		return b.typedOp(tflite.OpArgMax, &tflite.ArgMaxOptions{OutputType: t}, t, result.Shape(), b.watch(b.value(x), isFinite), b.ints(axis))
	})
}
