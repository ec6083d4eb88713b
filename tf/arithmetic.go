package tf

// Add returns t + y. Like every op on two operands, it broadcasts as NumPy does.
func (t *Tensor) Add(y Operand) *Tensor { return rawAddV2(t, t.like(y)) }

// Sub returns t - y.
func (t *Tensor) Sub(y Operand) *Tensor { return rawSub(t, t.like(y)) }

// Mul returns t * y, element by element.
func (t *Tensor) Mul(y Operand) *Tensor { return rawMul(t, t.like(y)) }

// Div returns t / y. Integers are refused, since their quotient would need
// another dtype: use FloorDiv, or Cast first.
func (t *Tensor) Div(y Operand) *Tensor {
	if t.DType().IsInteger() {
		return t.refuse("Div needs floats, got %v; use FloorDiv, or Cast first", t.DType())
	}
	return rawRealDiv(t, t.like(y))
}

// DivNoNaN returns t / y, and 0 where y is 0.
func (t *Tensor) DivNoNaN(y Operand) *Tensor { return rawDivNoNan(t, t.like(y)) }

// MulNoNaN returns t * y, and 0 where y is 0, even if t is NaN or infinite there.
func (t *Tensor) MulNoNaN(y Operand) *Tensor { return rawMulNoNan(t, t.like(y)) }

// FloorDiv returns t / y, rounded towards minus infinity.
func (t *Tensor) FloorDiv(y Operand) *Tensor { return rawFloorDiv(t, t.like(y)) }

// Mod returns the remainder of FloorDiv, which has the sign of y.
func (t *Tensor) Mod(y Operand) *Tensor { return rawFloorMod(t, t.like(y)) }

// Pow returns t to the power y.
func (t *Tensor) Pow(y Operand) *Tensor { return rawPow(t, t.like(y)) }

// Maximum returns the larger of t and y, element by element.
func (t *Tensor) Maximum(y Operand) *Tensor { return rawMaximum(t, t.like(y)) }

// Minimum returns the smaller of t and y, element by element.
func (t *Tensor) Minimum(y Operand) *Tensor { return rawMinimum(t, t.like(y)) }

// SquaredDifference returns (t - y)².
func (t *Tensor) SquaredDifference(y Operand) *Tensor { return rawSquaredDifference(t, t.like(y)) }

// Atan2 returns the angle whose tangent is t / y, in the right quadrant.
func (t *Tensor) Atan2(y Operand) *Tensor { return rawAtan2(t, t.like(y)) }

// XLogY returns t * log(y), and 0 where t is 0.
func (t *Tensor) XLogY(y Operand) *Tensor { return rawXlogy(t, t.like(y)) }

// Clip limits each element to the range from low to high.
func (t *Tensor) Clip(low, high Operand) *Tensor { return t.Minimum(high).Maximum(low) }

// ClipByNorm scales t down so that its Euclidean norm over the axes, or over
// all of them if none is given, is at most limit.
func (t *Tensor) ClipByNorm(limit Operand, axes ...int) *Tensor {
	squares := t.Square().Sum(keeping(axes)...)
	// The root is kept away from zero, where its gradient is infinite.
	positive := squares.Greater(0)
	norm := Where(positive, Where(positive, squares, 1).Sqrt(), squares)
	return t.Mul(limit).Div(norm.Maximum(limit))
}

// AddN returns the sum of tensors that have one shape.
func AddN(ts ...*Tensor) *Tensor {
	if len(ts) == 0 {
		return invalid("AddN needs at least one tensor")
	}
	return rawAddN(ts)
}

// Cast converts t to another dtype. It runs no op if t has that dtype.
func (t *Tensor) Cast(dtype DType) *Tensor {
	if t.Err() == nil && t.DType() == dtype {
		return t.In(nil)
	}
	return rawCast(t, dtype)
}

// Bitcast reads t's bytes as another dtype. If the sizes differ, the last
// axis is added or removed to make up for it.
func (t *Tensor) Bitcast(dtype DType) *Tensor { return rawBitcast(t, dtype) }

// StopGradient returns t's value as a constant to every tape.
func (t *Tensor) StopGradient() *Tensor { return rawStopGradient(t) }
