package operations

import (
	"math"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the Fourier transforms. Keras passes a complex tensor as a pair of real ones.

func (a *arguments) complexX() *tensor {
	parts := a.list("x")
	if len(parts) != 2 {
		return a.fail("want the real and the imaginary part, got %d tensors", len(parts))
	}
	return tf.Complex(parts[0], parts[1])
}

func realAndImaginary(z *tensor) []*tensor { return []*tensor{z.Real(), z.Imag()} }

func fourier(transform func(*tensor) *tensor) definition {
	return definition{operands: "x", runMany: func(a *arguments) []*tensor { return realAndImaginary(transform(a.complexX())) }}
}

func init() {
	define("math", map[string]definition{
		"FFT": fourier((*tensor).FFT), "FFT2": fourier(op.FFT2D), "IFFT2": fourier(op.IFFT2D),
		"RFFT":  {operands: "x", settings: "fft_length=None", runMany: func(a *arguments) []*tensor { return realAndImaginary(rfft(a)) }},
		"IRFFT": shaped("fft_length=None", func(a *arguments) *tensor { return irfft(a, a.complexX()) }),
		"ExtractSequences": shaped("sequence_length sequence_stride", func(a *arguments) *tensor {
			return frames(a, a.x(), a.count("sequence_length"))
		}),
		"STFT":       {operands: "x", settings: "sequence_length sequence_stride fft_length window=hann center=True", runMany: stft},
		"ISTFT":      shaped("sequence_length sequence_stride fft_length length=None window=hann center=True", istft),
		"ViewAsReal": unary(func(x *tensor) *tensor { return tf.Stack(-1, realAndImaginary(x)...) }),
	})
	define("nn", map[string]definition{"Polar": {operands: "abs_ angle", run: func(a *arguments) *tensor {
		pair := a.promoted("abs_", "angle")
		return tf.Complex(pair[0].Mul(pair[1].Cos()), pair[0].Mul(pair[1].Sin()))
	}}})
	declare("keras.ops", map[string]row{"view_as_complex": ofOne(func(x *tensor) *tensor { // Keras's class of it fails on TensorFlow
		return tf.Complex(x.Slice(tf.Ellipsis, tf.At(0)), x.Slice(tf.Ellipsis, tf.At(1)))
	})})
	declare("tf.signal", map[string]row{
		"rfft":  own("input_tensor>x fft_length=None", rfft),
		"irfft": own("input_tensor>x fft_length=None", func(a *arguments) *tensor { return irfft(a, a.x()) }),
		"frame": like("ExtractSequences", "signal>x frame_length>sequence_length frame_step>sequence_stride pad_end==False pad_value>_=0 axis==-1"),
		"stft": own("signals>x frame_length frame_step>sequence_stride fft_length=None window_fn==hann_window pad_end==False", func(a *arguments) *tensor {
			length, enclosing := a.count("frame_length"), 1
			for enclosing < length {
				enclosing *= 2
			}
			a.values["fft_length"] = setting(a, "fft_length", enclosing)
			a.values["x"] = frames(a, a.x(), length).Mul(periodicWindow(length, 0.5).Cast(a.x().DType()))
			return rfft(a)
		}),
	})
}

// fitted cuts or pads the last axis to a length.
func fitted(x *tensor, length int) *tensor {
	if x.Shape().Dim(-1) == length || x.Rank() < 1 {
		return x
	}
	widths := make([][2]int, x.Rank())
	widths[x.Rank()-1][1] = length
	return between(x.Pad(widths, tf.PadOptions{}), -1, nil, length)
}

// fftLength reads a length that may be in a list.
func (a *arguments) fftLength() int {
	if lengths := setting[[]int](a, "fft_length", nil); len(lengths) == 1 {
		a.values["fft_length"] = lengths[0]
	}
	return a.count("fft_length")
}

func rfft(a *arguments) *tensor {
	if !a.has("fft_length") {
		return a.x().RFFT()
	}
	return fitted(a.x(), a.fftLength()).RFFT()
}

func irfft(a *arguments, z *tensor) *tensor {
	length := 2 * (z.Shape().Dim(-1) - 1)
	if a.has("fft_length") {
		length = a.fftLength()
	}
	return fitted(z, length/2+1).IRFFT(length)
}

// framePlaces returns the place of each element of each frame.
func framePlaces(a *arguments, count *tensor, length int) *tensor {
	starts := tf.Range(a.in(tf.Scalar[int32](0)), count, 1).Mul(a.count("sequence_stride"))
	return starts.ExpandDims(1).Add(tf.Range(0, length, 1))
}

// frames cuts the last axis into overlapping parts.
func frames(a *arguments, x *tensor, length int) *tensor {
	count := x.DynamicDim(-1).Sub(length).FloorDiv(max(a.count("sequence_stride"), 1)).Add(1).Maximum(0)
	return x.Gather(framePlaces(a, count, length), -1)
}

// periodicWindow is Hann's for a mean of 0.5, and Hamming's for 0.54. As in TensorFlow, one of odd length is symmetric.
func periodicWindow(length int, mean float64) *tensor {
	if length == 1 {
		return tf.Ones(tf.Float64, 1)
	}
	return tf.Range(0, length, 1).Cast(tf.Float64).Mul(2 * math.Pi / float64(length-length%2)).Cos().Mul(mean - 1).Add(mean)
}

// window returns the setting of that name, padded at both ends to the length of the transform.
func (a *arguments) window(dtype tf.DType) *tensor {
	length, padded := a.count("sequence_length"), a.count("fft_length")
	var window *tensor
	switch a.values["window"].(type) {
	case nil:
		return tf.Ones(dtype, padded)
	case string:
		window = periodicWindow(length, choice(a, "window", map[string]float64{"hann": 0.5, "hamming": 0.54})).Cast(dtype)
	default:
		window = a.as("window", dtype)
	}
	return window.Pad([][2]int{{(padded - length) / 2, (padded - length + 1) / 2}}, tf.PadOptions{})
}

func stft(a *arguments) []*tensor {
	x, length := a.x(), a.count("fft_length")
	if setting(a, "center", true) && x.Rank() > 0 {
		widths := make([][2]int, x.Rank())
		widths[x.Rank()-1] = [2]int{length / 2, length / 2}
		x = x.Pad(widths, tf.PadOptions{Mode: tf.PadReflect})
	}
	return realAndImaginary(frames(a, x, length).Mul(a.window(x.DType())).RFFT())
}

func istft(a *arguments) *tensor {
	length, stride := a.count("fft_length"), max(a.count("sequence_stride"), 1)
	parts := irfft(a, a.complexX())
	if a.has("window") { // over the sum of the squares of all windows that overlap there
		window, phases := a.window(parts.DType()), tf.Range(0, length, 1).Mod(stride)
		parts = parts.Mul(window.Div(window.Square().SegmentSum(phases, stride).Gather(phases, 0)))
	}
	count := parts.DynamicDim(-2)
	total := count.Sub(1).Mul(stride).Add(length)
	y := parts.MoveAxis(-1, 0).MoveAxis(-1, 0).SegmentSum(framePlaces(a, count, length), total).MoveAxis(0, -1)
	margin := 0
	if setting(a, "center", true) {
		margin = length / 2
	}
	if a.has("length") {
		return between(y, -1, margin, margin+setting(a, "length", 0))
	}
	return between(y, -1, margin, total.Sub(margin))
}
