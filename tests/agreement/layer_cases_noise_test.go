package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() { addLayerCases(noiseLayerCases) }

func noiseLayerCases() []layerCase {
	steps := layerInputs(maskedBatch(floatBatch(2, 3, 2), "110", "011"))
	return []layerCase{
		{Name: "masked", Layer: &layers.Dropout{Rate: 0.3}, In: steps, Random: true},
		{
			Name: "noise shape", In: layerInputs(floatBatch(2, 3, 2)), Random: true,
			Layer: &layers.Dropout{Rate: 0.5, NoiseShape: []int{tf.Unknown, 1, 2}, Seed: new(int64(3))},
		},
		{Name: "off", Layer: &layers.Dropout{}, In: layerInputs(floatBatch(2, 3))},
		{Name: "plain", Layer: &layers.StochasticDepth{DropPathRate: 0.3}, In: layerInputs(floatBatch(3, 2, 2)), Random: true},
		{Name: "masked", Layer: &layers.SpatialDropout1D{Rate: 0.4}, In: steps, Random: true},
		{Name: "plain", Layer: &layers.SpatialDropout2D{Rate: 0.4}, In: layerInputs(floatBatch(2, 2, 2, 3)), Random: true},
		{
			Name: "channels first", In: layerInputs(floatBatch(2, 3, 2, 2)), Random: true,
			Layer: &layers.SpatialDropout2D{Rate: 0.4, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 2, 2, 2, 2)), Random: true,
			Layer: &layers.SpatialDropout3D{Rate: 0.3, Seed: new(int64(3))},
		},
		{Name: "masked", Layer: &layers.GaussianNoise{Stddev: 0.7}, In: steps, Random: true},
		{Name: "off", Layer: &layers.GaussianNoise{}, In: layerInputs(floatBatch(2, 3))},
		{Name: "images", Layer: &layers.GaussianDropout{Rate: 0.4}, In: layerInputs(floatBatch(2, 2, 2, 2)), Random: true},
		{Name: "masked", Layer: &layers.AlphaDropout{Rate: 0.3}, In: steps, Random: true},
		{
			Name: "noise shape", In: layerInputs(floatBatch(2, 2, 2, 2)), Random: true,
			Layer: &layers.AlphaDropout{Rate: 0.5, NoiseShape: []int{tf.Unknown, 1, 2, 1}},
		},
	}
}
