package tf

// Neg returns -t.
func (t *Tensor) Neg() *Tensor { return rawNeg(t) }

// Abs returns the absolute value, which is real for a complex tensor.
func (t *Tensor) Abs() *Tensor {
	if t.DType().IsComplex() {
		return rawComplexAbs(t, t.realOutput())
	}
	return rawAbs(t)
}

// Sign returns -1, 0 or 1 by the sign of each element.
func (t *Tensor) Sign() *Tensor { return rawSign(t) }

// Square returns t * t.
func (t *Tensor) Square() *Tensor { return rawSquare(t) }

// Sqrt returns the square root.
func (t *Tensor) Sqrt() *Tensor { return rawSqrt(t) }

// Rsqrt returns 1 over the square root.
func (t *Tensor) Rsqrt() *Tensor { return rawRsqrt(t) }

// Reciprocal returns 1 / t.
func (t *Tensor) Reciprocal() *Tensor { return rawReciprocal(t) }

// Exp returns e to the power t.
func (t *Tensor) Exp() *Tensor { return rawExp(t) }

// Expm1 returns exp(t) - 1, accurately near zero.
func (t *Tensor) Expm1() *Tensor { return rawExpm1(t) }

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return rawLog(t) }

// Log1p returns log(1 + t), accurately near zero.
func (t *Tensor) Log1p() *Tensor { return rawLog1p(t) }

// Sin returns the sine of angles in radians.
func (t *Tensor) Sin() *Tensor { return rawSin(t) }

// Cos returns the cosine of angles in radians.
func (t *Tensor) Cos() *Tensor { return rawCos(t) }

// Tan returns the tangent of angles in radians.
func (t *Tensor) Tan() *Tensor { return rawTan(t) }

// Asin returns the inverse sine.
func (t *Tensor) Asin() *Tensor { return rawAsin(t) }

// Acos returns the inverse cosine.
func (t *Tensor) Acos() *Tensor { return rawAcos(t) }

// Atan returns the inverse tangent.
func (t *Tensor) Atan() *Tensor { return rawAtan(t) }

// Sinh returns the hyperbolic sine.
func (t *Tensor) Sinh() *Tensor { return rawSinh(t) }

// Cosh returns the hyperbolic cosine.
func (t *Tensor) Cosh() *Tensor { return rawCosh(t) }

// Tanh returns the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return rawTanh(t) }

// Asinh returns the inverse hyperbolic sine.
func (t *Tensor) Asinh() *Tensor { return rawAsinh(t) }

// Acosh returns the inverse hyperbolic cosine.
func (t *Tensor) Acosh() *Tensor { return rawAcosh(t) }

// Atanh returns the inverse hyperbolic tangent.
func (t *Tensor) Atanh() *Tensor { return rawAtanh(t) }

// Sigmoid returns 1 / (1 + exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return rawSigmoid(t) }

// Erf returns the error function.
func (t *Tensor) Erf() *Tensor { return rawErf(t) }

// Erfc returns 1 - erf(t), accurately for large t.
func (t *Tensor) Erfc() *Tensor { return rawErfc(t) }

// Erfinv returns the inverse of the error function.
func (t *Tensor) Erfinv() *Tensor { return rawErfinv(t) }

// Lgamma returns the logarithm of the gamma function's absolute value.
func (t *Tensor) Lgamma() *Tensor { return rawLgamma(t) }

// Digamma returns the derivative of Lgamma.
func (t *Tensor) Digamma() *Tensor { return rawDigamma(t) }

// Floor rounds down.
func (t *Tensor) Floor() *Tensor { return rawFloor(t) }

// Ceil rounds up.
func (t *Tensor) Ceil() *Tensor { return rawCeil(t) }

// Round rounds to the nearest whole number, and halves to the even one.
func (t *Tensor) Round() *Tensor { return rawRound(t) }

// IsNaN reports which elements are NaN.
func (t *Tensor) IsNaN() *Tensor { return rawIsNan(t) }

// IsInf reports which elements are infinite.
func (t *Tensor) IsInf() *Tensor { return rawIsInf(t) }

// IsFinite reports which elements are neither NaN nor infinite.
func (t *Tensor) IsFinite() *Tensor { return rawIsFinite(t) }
