package tf

import "slices"

// Equal returns t == y, element by element.
func (t *Tensor) Equal(y Operand) *Tensor { return rawEqual(t, t.like(y)) }

// NotEqual returns t != y, element by element.
func (t *Tensor) NotEqual(y Operand) *Tensor { return rawNotEqual(t, t.like(y)) }

// Less returns t < y.
func (t *Tensor) Less(y Operand) *Tensor { return rawLess(t, t.like(y)) }

// LessEqual returns t <= y.
func (t *Tensor) LessEqual(y Operand) *Tensor { return rawLessEqual(t, t.like(y)) }

// Greater returns t > y.
func (t *Tensor) Greater(y Operand) *Tensor { return rawGreater(t, t.like(y)) }

// GreaterEqual returns t >= y.
func (t *Tensor) GreaterEqual(y Operand) *Tensor { return rawGreaterEqual(t, t.like(y)) }

// And returns t && y for bool tensors.
func (t *Tensor) And(y Operand) *Tensor { return rawLogicalAnd(t, t.like(y)) }

// Or returns t || y for bool tensors.
func (t *Tensor) Or(y Operand) *Tensor { return rawLogicalOr(t, t.like(y)) }

// Not returns !t for a bool tensor.
func (t *Tensor) Not() *Tensor { return rawLogicalNot(t) }

// Where takes elements of a where cond is true and of b elsewhere. All three
// broadcast. Both a and b are computed, so a NaN in the one that is not taken
// can still reach a gradient.
func Where(cond *Tensor, a, b Operand) *Tensor {
	dtype := commonDType(a, b)
	operands := []*Tensor{cond, asDType(a, dtype), asDType(b, dtype)}
	matchImageRanks(operands)
	return rawSelectV2(operands[0], operands[1], operands[2])
}

// matchImageRanks gives all operands one rank if any may be an image or a
// volume. Grappler's layout pass transposes every operand of such a SelectV2,
// and gives up on the whole graph when it meets a scalar.
func matchImageRanks(operands []*Tensor) {
	if i := slices.IndexFunc(operands, func(t *Tensor) bool { return t.Rank() < 0 }); i >= 0 {
		shape := operands[i].DynamicShape()
		for j, t := range operands {
			if t.Rank() == 0 {
				operands[j] = t.BroadcastTo(shape)
			}
		}
		return
	}
	rank := max(operands[0].Rank(), operands[1].Rank(), operands[2].Rank())
	if rank != 4 && rank != 5 {
		return
	}
	for i, t := range operands {
		if missing := rank - t.Rank(); missing > 0 {
			operands[i] = t.ReshapeTo(Concat(0, Ones(Int32, missing), t.DynamicShape()))
		}
	}
}

// ArgWhere returns the coordinates of the elements that are true or not zero,
// one int64 row for each.
func (t *Tensor) ArgWhere() *Tensor { return rawWhere(t) }
