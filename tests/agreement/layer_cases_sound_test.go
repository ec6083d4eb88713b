package agreement

import (
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
)

func init() { addLayerCases(soundCases) }

func soundCases() []layerCase {
	sound, stereo := layerInputs(floatBatch(2, 21)), layerInputs(floatBatch(2, 11, 2))
	type stft = layers.STFTSpectrogram
	return []layerCase{
		{Name: "plain", Layer: &layers.MelSpectrogram{FFTLength: 16, SequenceStride: 5, NumMelBins: 3, TopDB: new(15.0), RefPower: new(2.0)}, In: sound},
		{Name: "magnitudes", Layer: &layers.MelSpectrogram{
			FFTLength: 12, SequenceLength: 7, SequenceStride: 4, Window: initializers.Hamming, NumMelBins: 2,
			SamplingRate: 8000, MinFreq: new(0.0), MaxFreq: 3000, MagExp: 1, NoDecibels: true,
		}, In: sound},
		{Name: "no window", Layer: &layers.MelSpectrogram{FFTLength: 9, SequenceStride: 7, Window: initializers.Boxcar, NumMelBins: 2}, In: sound},
		{Name: "plain", Layer: &stft{FrameLength: 6}, In: stereo},
		{Name: "psd as an image", Layer: &stft{Mode: layers.SpectrogramPSD, FrameLength: 4, FrameStep: 3, Padding: layers.Same, ExpandDims: true, NoScaling: true}, In: stereo},
		{Name: "channels first", Layer: &stft{Mode: layers.SpectrogramSTFT, FrameLength: 3, FFTLength: 8, DataFormat: layers.ChannelsFirst}, In: layerInputs(floatBatch(2, 2, 7))},
		{Name: "magnitude", Layer: &stft{Mode: layers.SpectrogramMagnitude, FrameLength: 4}, In: stereo},
		{Name: "imaginary", Layer: &stft{Mode: layers.SpectrogramImaginary, FrameLength: 4}, In: stereo},
		{Name: "angle", Layer: &stft{Mode: layers.SpectrogramAngle, FrameLength: 8}, In: stereo},
	}
}
