package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var complexRules = ruleSet{
	"Conj": adjoint("Conj"),
	"Real": unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return g.Cast(x.DType()) }),
	"Imag": unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return timesI(g, x.DType()) }),
	"Complex": binary(
		func(g, x, _, _ *tf.Tensor) *tf.Tensor { return op.Real(g, op.RealTout(x.DType())) },
		func(g, _, y, _ *tf.Tensor) *tf.Tensor { return op.Imag(g, op.ImagTout(y.DType())) }),
	"ComplexAbs": unary(func(g, x, y *tf.Tensor) *tf.Tensor { return op.DivNoNan(g, y).Cast(x.DType()).Mul(x) }),
	"Angle":      unary(func(g, x, _ *tf.Tensor) *tf.Tensor { return timesI(g, x.DType()).Div(conj(x)) }),

	"FFT":    fftGrad(1, op.IFFT),
	"FFT2D":  fftGrad(2, op.IFFT2D),
	"FFT3D":  fftGrad(3, op.IFFT3D),
	"IFFT":   inverseFFTGrad(1, op.FFT),
	"IFFT2D": inverseFFTGrad(2, op.FFT2D),
	"IFFT3D": inverseFFTGrad(3, op.FFT3D),

	"RFFT":    realFFTGrad(op.IFFT),
	"RFFT2D":  realFFTGrad(op.IFFT2D),
	"RFFT3D":  realFFTGrad(op.IFFT3D),
	"IRFFT":   inverseRealFFTGrad(op.FFT),
	"IRFFT2D": inverseRealFFTGrad(op.FFT2D),
	"IRFFT3D": inverseRealFFTGrad(op.FFT3D),
}

func timesI(x *tf.Tensor, dtype tf.DType) *tf.Tensor {
	return op.Complex(x.ZerosLike(), x, op.ComplexTout(dtype))
}

// realPart has the real dtype of x's precision.
func realPart(x *tf.Tensor) *tf.Tensor {
	switch x.DType() {
	case tf.Complex64:
		return op.Real(x)
	case tf.Complex128:
		return op.Real(x, op.RealTout(tf.Float64))
	}
	return x
}

type transform = func(x *tf.Tensor) *tf.Tensor

// points counts the elements in the last axes of x.
func points(x *tf.Tensor, axes int) *tf.Tensor {
	return x.DynamicShape().Slice(tf.From(-axes)).Prod().Cast(x.DType())
}

func fftGrad(axes int, inverse transform) Rule {
	return unary(func(g, _, _ *tf.Tensor) *tf.Tensor { return inverse(g).Mul(points(g, axes)) })
}

func inverseFFTGrad(axes int, forward transform) Rule {
	return unary(func(g, _, _ *tf.Tensor) *tf.Tensor { return forward(g).Div(points(g, axes)) })
}

// cropOrPad brings x to a shape by cutting off or adding zeros at the far ends,
// as the real transforms do to their input.
func cropOrPad(x, shape *tf.Tensor) *tf.Tensor {
	kept := x.DynamicShape().Minimum(shape)
	return op.Pad(op.Slice(x, kept.ZerosLike(), kept), tf.Stack(1, kept.ZerosLike(), shape.Sub(kept)))
}

// realFFTGrad sees the op as a full transform, of which half is dropped.
func realFFTGrad(inverse transform) Rule {
	return func(b *Backward) tensors {
		g, lengths := b.Grad(0), b.Input(1)
		full := tf.Concat(0, g.DynamicShape().Slice(tf.To(-1)), lengths.Slice(tf.From(-1)))
		signal := realPart(inverse(cropOrPad(g, full)))
		signal = signal.Mul(lengths.Prod().Cast(signal.DType()))
		return tensors{cropOrPad(signal, b.Input(0).DynamicShape())}
	}
}

// inverseRealFFTGrad counts twice each frequency that also stands for its mirror
// image, which all do but zero and the Nyquist frequency.
func inverseRealFFTGrad(forward transform) Rule {
	return func(b *Backward) tensors {
		x, lengths := b.Input(0), b.Input(1)
		length := lengths.Slice(tf.At(-1))
		count := length.FloorDiv(2).Add(1)
		mirrored := op.FloorMod(tf.Range(0, count, 1).Mul(2), length).NotEqual(0)
		weights := mirrored.Cast(tf.Float64).Add(1).Div(lengths.Prod().Cast(tf.Float64)).Cast(x.DType())
		spectrum := forward(b.Grad(0).Cast(x.DType())).Slice(tf.Ellipsis, tf.To(count))
		return tensors{cropOrPad(spectrum.Mul(weights), x.DynamicShape())}
	}
}
