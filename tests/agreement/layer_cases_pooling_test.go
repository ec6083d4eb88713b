package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
)

func init() { addLayerCases(poolingLayerCases) }

func poolingLayerCases() []layerCase {
	return []layerCase{
		{Name: "plain", Layer: &layers.MaxPooling1D{}, In: layerInputs(floatBatch(2, 7, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 6)),
			Layer: &layers.MaxPooling1D{Pool: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.MaxPooling2D{}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 5, 3)),
			Layer: &layers.MaxPooling2D{Pool: layers.Size{3, 2}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.MaxPooling3D{}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 3, 3, 4)),
			Layer: &layers.MaxPooling3D{Pool: layers.Size{2, 2, 3}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.GlobalMaxPooling1D{}, In: layerInputs(floatBatch(2, 7, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 7, 2)),
			Layer: &layers.GlobalMaxPooling1D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.GlobalMaxPooling2D{}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 5, 7, 2)),
			Layer: &layers.GlobalMaxPooling2D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.GlobalMaxPooling3D{}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 3, 5, 4, 2)),
			Layer: &layers.GlobalMaxPooling3D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.AdaptiveMaxPooling1D{Output: layers.Size{3}}, In: layerInputs(floatBatch(2, 7, 2))},
		{Name: "plain", Layer: &layers.AdaptiveMaxPooling2D{Output: layers.Size{2, 5}}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{Name: "plain", Layer: &layers.AdaptiveMaxPooling3D{Output: layers.Size{2}}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "channels first", In: layerInputs(floatBatch(2, 2, 4, 5)),
			Layer: &layers.AdaptiveMaxPooling2D{Output: layers.Size{2}, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.AveragePooling1D{}, In: layerInputs(floatBatch(2, 7, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 6)),
			Layer: &layers.AveragePooling1D{Pool: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.AveragePooling2D{}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 5, 3)),
			Layer: &layers.AveragePooling2D{Pool: layers.Size{3, 2}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.AveragePooling3D{}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "overlapping", In: layerInputs(floatBatch(2, 2, 3, 3, 4)),
			Layer: &layers.AveragePooling3D{Pool: layers.Size{2, 2, 3}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.GlobalAveragePooling1D{}, In: layerInputs(floatBatch(2, 7, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 7, 2)),
			Layer: &layers.GlobalAveragePooling1D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.GlobalAveragePooling2D{}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 5, 7, 2)),
			Layer: &layers.GlobalAveragePooling2D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.GlobalAveragePooling3D{}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "kept axes", In: layerInputs(floatBatch(2, 3, 5, 4, 2)),
			Layer: &layers.GlobalAveragePooling3D{KeepDims: true, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.AdaptiveAveragePooling1D{Output: layers.Size{3}}, In: layerInputs(floatBatch(2, 7, 2))},
		{Name: "plain", Layer: &layers.AdaptiveAveragePooling2D{Output: layers.Size{2, 5}}, In: layerInputs(floatBatch(2, 5, 7, 2))},
		{Name: "plain", Layer: &layers.AdaptiveAveragePooling3D{Output: layers.Size{2}}, In: layerInputs(floatBatch(2, 3, 5, 4, 2))},
		{
			Name: "channels first", In: layerInputs(floatBatch(2, 2, 4, 5)),
			Layer: &layers.AdaptiveAveragePooling2D{Output: layers.Size{2}, DataFormat: layers.ChannelsFirst},
		},

		{Name: "masked", Layer: &layers.GlobalAveragePooling1D{}, In: layerInputs(maskedBatch(floatBatch(2, 4, 3), "1100", "0111"))},
		{
			Name: "masked channels first", In: layerInputs(maskedBatch(floatBatch(2, 3, 4), "1100", "0111")),
			Layer: &layers.GlobalAveragePooling1D{DataFormat: layers.ChannelsFirst},
		},
	}
}
