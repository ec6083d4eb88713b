package tf

import "github.com/tfgopher/tfgopher/internal/engine"

// Complex joins Float32 or Float64 parts into complex numbers.
func Complex(re, im Operand) *Tensor {
	dtype := commonDType(re, im, 0.0)
	return rawComplex(asDType(re, dtype), asDType(im, dtype), withAttr("Tout", complexOf(dtype)))
}

func complexOf(part DType) DType {
	if part == Float64 {
		return Complex128
	}
	return Complex64
}

func partOf(dtype DType) DType {
	if dtype == Complex128 {
		return Float64
	}
	return Float32
}

func (t *Tensor) realOutput() engine.Attr { return withAttr("Tout", partOf(t.DType())) }

// Real returns the real part, which for real numbers is their value.
func (t *Tensor) Real() *Tensor {
	if !t.DType().IsComplex() {
		return rawIdentity(t)
	}
	return rawReal(t, t.realOutput())
}

// Imag returns the imaginary part, which for real numbers is zero.
func (t *Tensor) Imag() *Tensor {
	if !t.DType().IsComplex() {
		return t.ZerosLike()
	}
	return rawImag(t, t.realOutput())
}

// Conj returns the complex conjugate, which for real numbers is their value.
func (t *Tensor) Conj() *Tensor {
	if !t.DType().IsComplex() {
		return rawIdentity(t)
	}
	return rawConj(t)
}

// Angle returns the argument of complex numbers, from -π to π.
func (t *Tensor) Angle() *Tensor { return rawAngle(t, t.realOutput()) }

// FFT returns the Fourier transform of complex numbers along the last axis.
func (t *Tensor) FFT() *Tensor { return rawFFT(t) }

// IFFT undoes FFT.
func (t *Tensor) IFFT() *Tensor { return rawIFFT(t) }

// RFFT returns the Fourier transform of real numbers along the last axis. Of
// its n terms it keeps the first n/2+1, since the rest mirror them.
func (t *Tensor) RFFT() *Tensor {
	return rawRFFT(t, ShapeOf(t.DynamicDim(-1)), withAttr("Tcomplex", complexOf(t.DType())))
}

// IRFFT undoes the RFFT of n real numbers.
func (t *Tensor) IRFFT(n int) *Tensor {
	return rawIRFFT(t, ShapeOf(n), withAttr("Treal", partOf(t.DType())))
}
