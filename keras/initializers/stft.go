package initializers

import (
	"math"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Side is the part of a complex kernel that [STFT] gives.
type Side string

// The sides.
const (
	Real      Side = "real"
	Imaginary Side = "imag"
)

// Window is the taper of [STFT].
type Window string

// The windows.
const (
	Hann     Window = "hann"
	Hamming  Window = "hamming"
	Blackman Window = "blackman"
	Boxcar   Window = "boxcar"
)

// Scaling is how [STFT] normalizes its window.
type Scaling string

// Density divides by the window's norm, and Spectrum by its sum.
const (
	Density  Scaling = "density"
	Spectrum Scaling = "spectrum"
)

// STFT gives the kernel of a convolution that is a short-time Fourier
// transform. Its shape is {frame length, 1, frequencies}.
type STFT struct {
	_ compat.Growable

	Side     Side    `keras:"side,default=real,oneof=real|imag"`
	Window   Window  `keras:"window,default=hann,oneof=hann|hamming|blackman|boxcar"`
	Scaling  Scaling `keras:"scaling,default=density,oneof=density|spectrum"`
	Periodic bool    `keras:"periodic"`
}

// Initialize returns the value.
func (s STFT) Initialize(_ int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	if shape.Rank() != 3 || shape[0] < 2 || shape[1] != 1 || shape[2] < 2 {
		return maths.Invalid("the STFT initializer needs a shape {frame length, 1, frequencies}, got %v", shape)
	}
	return initialize(s, shape, 3, func(s STFT) *tf.Tensor {
		count := func(n int) *tf.Tensor { return tf.Range(0, n, 1).Cast(tf.Float64) }
		time := count(shape[0]).Reshape(-1, 1, 1)
		window, frequencies := s.window(shape[0]), count(shape[2])
		return fillRows(tf.Zeros(dtype, shape...), func(scope *tf.Scope, from, to int) *tf.Tensor {
			rows := tf.Span(from, to)
			angle := time.In(scope).Slice(rows).Mul(frequencies).Mul(-math.Pi / float64(shape[2]-1))
			wave := (*tf.Tensor).Cos
			if s.Side == Imaginary {
				wave = (*tf.Tensor).Sin
			}
			return wave(angle).Mul(window.In(scope).Slice(rows)).Cast(dtype)
		})
	})
}

func (s STFT) window(length int) *tf.Tensor {
	window := maths.Window(string(s.Window), length, s.Periodic).Reshape(-1, 1, 1)
	if s.Scaling == Spectrum {
		return window.Div(window.Abs().Sum())
	}
	return window.Div(window.Square().Sum().Sqrt())
}
