package layers

import (
	"cmp"
	"maps"
	"math"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// MelSpectrogram turns sound of shape [batch, samples] into its power on the mel scale, of shape [batch, NumMelBins, frames].
type MelSpectrogram struct {
	Base
	FFTLength      int                 `keras:"fft_length,default=2048,min=2,max=1000000"`
	SequenceStride int                 `keras:"sequence_stride,default=512,min=1"` // the samples from one frame to the next
	SequenceLength int                 `keras:"sequence_length,null,min=0"`        // of the window; default: FFTLength
	Window         initializers.Window `keras:"window,default=hann,oneof=hann|hamming|boxcar"`
	SamplingRate   float64             `keras:"sampling_rate,default=16000,min=0"`
	NumMelBins     int                 `keras:"num_mel_bins,default=128,min=1,max=1000000"`
	MinFreq        *float64            `keras:"min_freq,default=20,min=0"`
	MaxFreq        float64             `keras:"max_freq,null,min=0"` // default: half the SamplingRate
	MagExp         float64             `keras:"mag_exp,default=2"`   // the power of the magnitudes

	// NoDecibels keeps the powers as they are. Otherwise they become decibels above RefPower, of which
	// the least is that of MinPower, and at most TopDB below the greatest of the whole batch.
	NoDecibels bool     `keras:"power_to_db,not"`
	TopDB      *float64 `keras:"top_db,default=80"`
	MinPower   *float64 `keras:"min_power,default=1e-10,min=0"`
	RefPower   *float64 `keras:"ref_power,default=1"`
}

// Build implements [Layer].
func (l *MelSpectrogram) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 1)
	l.SequenceLength, l.MaxFreq = cmp.Or(l.SequenceLength, l.FFTLength), cmp.Or(l.MaxFreq, math.Floor(l.SamplingRate/2))
	if l.SequenceLength > l.FFTLength {
		return invalid("want a SequenceLength of at most the FFTLength %d, got %d", l.FFTLength, l.SequenceLength)
	}
	if *l.MinFreq >= l.MaxFreq {
		return invalid("want a MinFreq below the MaxFreq %v, got %v", l.MaxFreq, *l.MinFreq)
	}
	return nil
}

// Call implements [Layer].
func (l *MelSpectrogram) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := widen(inputs[0].Cast(c.DType()))
	if x.Err() != nil {
		return nil, x.Err()
	}
	if size := x.Shape().Dim(-1); size != tf.Unknown && size <= l.FFTLength/2 {
		return nil, invalid("want more samples than half the FFTLength %d, got shape %v", l.FFTLength, x.Shape())
	}
	spectrum := l.frames(x).RFFT()
	power := spectrum.Real().Square().Add(spectrum.Imag().Square())
	if l.MagExp != 2 {
		power = power.Pow(l.MagExp / 2)
	}
	y := power.MatMul(l.filters().Cast(x.DType()))
	if !l.NoDecibels {
		y = y.Maximum(*l.MinPower).Log().Sub(math.Log(max(math.Abs(*l.RefPower), *l.MinPower))).Mul(10 / math.Ln10)
		y = y.Maximum(y.Max().Sub(*l.TopDB))
	}
	return one(y.SwapAxes(-1, -2).Cast(c.DType()))
}

// frames cuts tapered frames that are centred on every SequenceStride-th sample.
func (l *MelSpectrogram) frames(x *tf.Tensor) *tf.Tensor {
	last, widths := x.Rank()-1, make([][2]int, x.Rank())
	widths[last] = [2]int{l.FFTLength / 2, l.FFTLength / 2}
	x = x.Pad(widths, tf.PadOptions{Mode: tf.PadReflect})
	var starts *tf.Tensor
	if size := x.Shape().Dim(-1); size != tf.Unknown {
		starts = tf.Range(0, size-l.FFTLength+1, l.SequenceStride)
	} else {
		starts = tf.Range(0, x.DynamicDim(-1).Sub(l.FFTLength-1), l.SequenceStride)
	}
	// Keras takes the window from tf.signal, which makes one of odd length symmetric.
	spare := l.FFTLength - l.SequenceLength
	window := maths.Window(string(l.Window), l.SequenceLength, l.SequenceLength%2 == 0).Pad([][2]int{{spare / 2, spare - spare/2}}, tf.PadOptions{})
	return x.Gather(starts.ExpandDims(1).Add(tf.Range(0, l.FFTLength, 1)), last).Mul(window.Cast(x.DType()))
}

// filters returns a triangle over the frequencies for each bin. The triangles are equally wide in mels, and half overlap.
func (l *MelSpectrogram) filters() *tf.Tensor {
	const cornerHertz = 700
	count := func(n int) *tf.Tensor { return tf.Range(0, n, 1).Cast(tf.Float64) }
	low, high := math.Log1p(*l.MinFreq/cornerHertz), math.Log1p(l.MaxFreq/cornerHertz)
	hertz := count(l.FFTLength/2 + 1).Mul(l.SamplingRate / 2 / float64(l.FFTLength/2))
	inBins := hertz.Div(cornerHertz).Log1p().Sub(low).Mul(float64(l.NumMelBins+1) / (high - low)).Sub(1)
	return inBins.ExpandDims(1).Sub(count(l.NumMelBins)).Abs().Neg().Add(1).Maximum(0)
}

// encodeMelSpectrogram writes no window for a flat one, which has no name in Keras.
func encodeMelSpectrogram(layer Layer) (config.Dict, error) {
	settings, err := config.Encode(layer)
	if layer.(*MelSpectrogram).Window == initializers.Boxcar && err == nil {
		settings["window"] = nil
	}
	return settings, err
}

func decodeMelSpectrogram(settings config.Dict) (Layer, error) {
	if window, given := settings["window"]; given && window == nil {
		settings = maps.Clone(settings)
		settings["window"] = string(initializers.Boxcar)
	}
	l := &MelSpectrogram{}
	return l, config.Decode(settings, l)
}
