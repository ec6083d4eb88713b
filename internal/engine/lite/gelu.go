package lite

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// fuseGELU finds x times erfc(-x/√2), or times 1 + erf(x/√2), however the constant factors are spread over
// them. LiteRT has GELU, and no error function.
func fuseGELU(n *engine.Node) lowering {
	if n.Op != "Mul" || n.Type("T") != engine.Float32 {
		return lowering{}
	}
	for i := range 2 {
		outer, x := unscaled(n.Inputs[i])
		inner, gate := unscaled(n.Inputs[1-i])
		slope, operand := erfOperand(gate)
		if operand == nil || operand.ID() != x.ID() || !isHoldable(x) || !(math.Abs(slope) > 1e-3 && math.Abs(slope) < 1e3) {
			continue
		}
		before := slope * math.Sqrt2
		return lowering{one(func(b *builder) value {
			y := b.each(tflite.OpGelu, &tflite.GeluOptions{}, b.scaleUnlessOne(b.value(x), before))
			return b.scaleUnlessOne(y, 2*outer*inner/before)
		}), []*engine.Tensor{x}}
	}
	return lowering{}
}

func (b *builder) scaleUnlessOne(x value, factor float64) value {
	if math.Abs(factor-1) < 1e-7 {
		return x
	}
	return b.scale(x, nil, []float32{float32(factor)})
}

// unscaled returns t as a constant factor times another value of its size.
func unscaled(t *engine.Tensor) (float64, *engine.Tensor) {
	n, _ := t.Producer()
	if n == nil {
		return 1, t
	}
	if n.Op == "Neg" {
		factor, core := unscaled(n.Inputs[0])
		return -factor, core
	}
	for i, input := range n.Inputs {
		if k, ok := scalarOf(input); ok && (n.Op == "Mul" || n.Op == "RealDiv" && i == 1) {
			factor, core := unscaled(n.Inputs[1-i])
			if n.Op == "Mul" {
				return factor * float64(k), core
			}
			return factor / float64(k), core
		}
	}
	return 1, t
}

// erfOperand returns slope and x if t is 1 + erf(slope*x), and otherwise a nil x.
func erfOperand(t *engine.Tensor) (slope float64, x *engine.Tensor) {
	n, _ := t.Producer()
	switch {
	case n == nil:
	case n.Op == "Erfc":
		slope, x = unscaled(n.Inputs[0])
		return -slope, x
	case slices.Contains([]string{"Add", "AddV2"}, n.Op):
		for i, input := range n.Inputs {
			term, _ := scalarOf(input)
			if erf, _ := n.Inputs[1-i].Producer(); term == 1 && erf != nil && erf.Op == "Erf" {
				return unscaled(erf.Inputs[0])
			}
		}
	}
	return 0, nil
}
