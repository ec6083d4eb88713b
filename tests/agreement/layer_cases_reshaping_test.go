package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
)

func init() { addLayerCases(reshapingLayerCases) }

func reshapingLayerCases() []layerCase {
	return []layerCase{
		{Name: "plain", Layer: &layers.Flatten{}, In: layerInputs(floatBatch(2, 3, 2, 2))},
		{Name: "channels first", Layer: &layers.Flatten{DataFormat: layers.ChannelsFirst}, In: layerInputs(floatBatch(2, 3, 2, 4))},
		{Name: "plain", Layer: &layers.Reshape{TargetShape: []int{2, -1}}, In: layerInputs(floatBatch(2, 3, 4))},
		{Name: "plain", Layer: &layers.Permute{Dims: []int{3, 1, 2}}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "plain", Layer: &layers.RepeatVector{N: 3}, In: layerInputs(floatBatch(2, 4))},

		{Name: "plain", Layer: &layers.ZeroPadding1D{}, In: layerInputs(floatBatch(2, 3, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 3, 2)),
			Layer: &layers.ZeroPadding1D{Padding: layers.Margins{{0, 2}}, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.ZeroPadding2D{}, In: layerInputs(floatBatch(2, 3, 2, 2))},
		{Name: "one pair", Layer: &layers.ZeroPadding2D{Padding: layers.Margins{{0, 1}}}, In: layerInputs(floatBatch(2, 3, 2, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 3, 2, 2)),
			Layer: &layers.ZeroPadding2D{Padding: layers.Margins{{1, 2}, {3, 0}}, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.ZeroPadding3D{}, In: layerInputs(floatBatch(2, 2, 1, 2, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 2, 1, 2, 2)),
			Layer: &layers.ZeroPadding3D{Padding: layers.Margins{{1, 0}, {0, 0}, {2, 1}}, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.Cropping1D{}, In: layerInputs(floatBatch(2, 5, 2))},
		{Name: "uneven", Layer: &layers.Cropping1D{Cropping: layers.Margins{{2, 0}}}, In: layerInputs(floatBatch(2, 5, 2))},
		{Name: "plain", Layer: &layers.Cropping2D{}, In: layerInputs(floatBatch(2, 3, 3, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 2, 4, 5)),
			Layer: &layers.Cropping2D{Cropping: layers.Margins{{0, 2}, {1, 1}}, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.Cropping3D{}, In: layerInputs(floatBatch(2, 3, 4, 3, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 2, 3, 4, 2)),
			Layer: &layers.Cropping3D{Cropping: layers.Margins{{0, 1}, {2, 0}, {0, 0}}, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.UpSampling1D{}, In: layerInputs(floatBatch(2, 3, 2))},
		{Name: "thrice", Layer: &layers.UpSampling1D{Size: 3}, In: layerInputs(floatBatch(2, 3, 2))},
		{Name: "plain", Layer: &layers.UpSampling2D{}, In: layerInputs(floatBatch(2, 3, 2, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 2, 3, 2)),
			Layer: &layers.UpSampling2D{Size: layers.Size{3, 1}, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "bilinear", In: layerInputs(floatBatch(2, 3, 2, 2)),
			Layer: &layers.UpSampling2D{Size: layers.Size{2, 3}, Interpolation: layers.Bilinear},
		},
		{
			Name: "bicubic", In: layerInputs(floatBatch(2, 2, 3, 4)),
			Layer: &layers.UpSampling2D{Interpolation: layers.Bicubic, DataFormat: layers.ChannelsFirst},
		},
		{Name: "lanczos3", Layer: &layers.UpSampling2D{Interpolation: layers.Lanczos3}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "lanczos5", Layer: &layers.UpSampling2D{Interpolation: layers.Lanczos5}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "plain", Layer: &layers.UpSampling3D{}, In: layerInputs(floatBatch(2, 2, 1, 2, 2))},
		{
			Name: "uneven", In: layerInputs(floatBatch(2, 2, 2, 1, 2)),
			Layer: &layers.UpSampling3D{Size: layers.Size{1, 3, 2}, DataFormat: layers.ChannelsFirst},
		},
	}
}
