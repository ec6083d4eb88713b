package layers

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// A SpectrogramMode says what [STFTSpectrogram] gives of each complex term.
type SpectrogramMode string

// The modes.
const (
	SpectrogramLog       SpectrogramMode = "log" // of the magnitude
	SpectrogramMagnitude SpectrogramMode = "magnitude"
	SpectrogramPSD       SpectrogramMode = "psd" // the power, with that of the negative frequencies added
	SpectrogramReal      SpectrogramMode = "real"
	SpectrogramImaginary SpectrogramMode = "imag"
	SpectrogramAngle     SpectrogramMode = "angle"
	SpectrogramSTFT      SpectrogramMode = "stft" // all real parts, then all imaginary ones
)

// STFTSpectrogram computes the short-time Fourier transform of each channel of [batch, time, channels], with kernels that can be trained.
// The result has the shape [batch, frames, channels*frequencies].
type STFTSpectrogram struct {
	Base
	Mode        SpectrogramMode      `keras:"mode,default=log,oneof=log|magnitude|psd|real|imag|angle|stft"`
	FrameLength int                  `keras:"frame_length,default=256,min=2,max=1000000"`
	FrameStep   int                  `keras:"frame_step,null,min=0"`             // default: half the FrameLength
	FFTLength   int                  `keras:"fft_length,null,min=0,max=1000000"` // default: the first power of two that holds a frame
	Window      initializers.Window  `keras:"window,default=hann,oneof=hann|hamming|blackman|boxcar"`
	Periodic    bool                 `keras:"periodic"`
	Scaling     initializers.Scaling `keras:"scaling,default=density,oneof=density|spectrum"`
	NoScaling   bool                 `keras:"-"` // Keras's scaling=None
	Padding     Padding              `keras:"padding,default=valid,oneof=valid|same"`
	// ExpandDims makes the result an image, of shape [batch, frames, frequencies, channels].
	ExpandDims bool       `keras:"expand_dims"`
	DataFormat DataFormat `keras:"data_format,default=channels_last,oneof=channels_last|channels_first"`

	channels int
	kernels  []*tf.Variable // the real one and the imaginary one, as far as the mode needs them
}

// Build implements [Layer].
func (l *STFTSpectrogram) Build(b *Builder) error {
	b.spatialInput(1)
	if l.FrameStep > l.FrameLength || l.FFTLength != 0 && l.FFTLength < l.FrameLength {
		return invalid("want a FrameLength from the FrameStep %d to the FFTLength %d, got %d", l.FrameStep, l.FFTLength, l.FrameLength)
	}
	l.channels, l.kernels = b.Dim(0, l.DataFormat.channelAxis()), nil
	shape := tf.Shape{l.FrameLength, 1, cmp.Or(l.FFTLength, 1<<bits.Len(uint(l.FrameLength-1)))/2 + 1}
	for _, side := range []initializers.Side{initializers.Real, initializers.Imaginary} {
		if l.Mode != SpectrogramMode(side) && (l.Mode == SpectrogramReal || l.Mode == SpectrogramImaginary) {
			continue
		}
		scaled := initializers.STFT{Side: side, Window: l.Window, Scaling: l.Scaling, Periodic: l.Periodic}
		options := WeightOptions{Initializer: scaled}
		if l.NoScaling {
			options.Initializer = unscaledSTFT(scaled)
		}
		l.kernels = append(l.kernels, b.Weight(string(side)+"_kernel", shape, options))
	}
	return nil
}

type unscaledSTFT initializers.STFT

func (s unscaledSTFT) Initialize(seed int64, shape tf.Shape, dtype tf.DType) *tf.Tensor {
	s.Scaling = initializers.Spectrum
	return initializers.STFT(s).Initialize(seed, shape, dtype).Mul(maths.Window(string(s.Window), shape[0], s.Periodic).Abs().Sum().Cast(dtype))
}

// Call implements [Layer].
func (l *STFTSpectrogram) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := widen(inputs[0].Cast(c.DType()))
	if l.DataFormat != ChannelsFirst {
		x = x.SwapAxes(1, 2)
	}
	signals, parts := flattenAxes(x, 0, 2).ExpandDims(-1), make([]*tf.Tensor, len(l.kernels))
	for i, kernel := range l.kernels {
		options := nn.ConvOptions{Strides: []int{cmp.Or(l.FrameStep, l.FrameLength/2)}, Padding: l.Padding.mode()}
		parts[i] = nn.Conv(signals, widen(c.Read(kernel)), options)
	}
	y := l.combine(parts)
	if y.Err() != nil {
		return nil, y.Err()
	}
	y = y.ReshapeTo(tf.ShapeOf(slices.Concat(sizesOf(x, 0), []tf.Operand{l.channels}, sizesOf(y, 1, 2))...)) // [batch, channels, frames, frequencies]
	if l.ExpandDims {
		y = y.MoveAxis(1, -1)
	} else {
		y = flattenAxes(y.SwapAxes(1, 2), 2, 4)
	}
	return one(l.DataFormat.fromLast(y).Cast(c.DType()))
}

func (l *STFTSpectrogram) combine(parts []*tf.Tensor) *tf.Tensor {
	const epsilon = 1e-7
	switch l.Mode {
	case SpectrogramReal, SpectrogramImaginary, SpectrogramSTFT:
		return tf.Concat(-1, parts...)
	case SpectrogramAngle:
		return parts[1].Atan2(parts[0])
	}
	power := parts[0].Square().Add(parts[1].Square())
	switch l.Mode {
	case SpectrogramPSD:
		mirrored := slices.Repeat([]int{2}, l.kernels[0].Shape()[2]-2)
		return power.Mul(slices.Concat([]int{1}, mirrored, []int{1}))
	case SpectrogramMagnitude:
		return power.Maximum(epsilon).Sqrt()
	}
	return power.Maximum(epsilon).Log().Mul(0.5)
}

func encodeSTFTSpectrogram(layer Layer) (config.Dict, error) {
	settings, err := config.Encode(layer)
	if layer.(*STFTSpectrogram).NoScaling && err == nil {
		settings["scaling"] = nil
	}
	return settings, err
}

// decodeSTFTSpectrogram reads no window as a flat one that is not scaled.
func decodeSTFTSpectrogram(settings config.Dict) (Layer, error) {
	l, settings := &STFTSpectrogram{}, maps.Clone(settings)
	if window, given := settings["window"]; given && window == nil {
		settings["window"], settings["scaling"] = string(initializers.Boxcar), nil
	}
	if scaling, given := settings["scaling"]; given && scaling == nil {
		l.NoScaling = true
		delete(settings, "scaling")
	}
	return l, config.Decode(settings, l)
}
