package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
)

func init() { addLayerCases(normalizationLayerCases) }

func normalizationLayerCases() []layerCase {
	steps := layerInputs(maskedBatch(floatBatch(2, 4, 6), "1100", "0111"))
	return []layerCase{
		{Name: "plain", Layer: &layers.LayerScale{InitValues: 0.1, ProjectionDim: 3}, In: layerInputs(floatBatch(2, 4, 3))},
		{Name: "images", Layer: &layers.BatchNormalization{}, In: layerInputs(floatBatch(2, 3, 3, 2))},
		{
			Name: "vectors", In: layerInputs(floatBatch(5, 3)),
			Layer: &layers.BatchNormalization{Momentum: new(0.5), Epsilon: new(0.1), NoScale: true},
		},
		{Name: "channels first", Layer: &layers.BatchNormalization{Axis: 1, NoCenter: true}, In: layerInputs(floatBatch(2, 3, 2, 4))},
		{Name: "masked", Layer: &layers.BatchNormalization{}, In: steps},
		{Name: "frozen", Layer: &layers.BatchNormalization{Base: layers.Base{Frozen: true}}, In: layerInputs(floatBatch(2, 3, 3, 2))},
		{Name: "masked", Layer: &layers.LayerNormalization{}, In: steps},
		{Name: "two axes", Layer: &layers.LayerNormalization{Axes: []int{1, 3}, Epsilon: new(0.1)}, In: layerInputs(floatBatch(2, 3, 2, 4))},
		{
			Name: "bare", In: layerInputs(floatBatch(2, 5, 2)),
			Layer: &layers.LayerNormalization{Axes: []int{1}, NoCenter: true, NoScale: true},
		},
		{Name: "rms scaling", Layer: &layers.LayerNormalization{RMSScaling: true}, In: layerInputs(floatBatch(2, 6))},
		{Name: "images", Layer: &layers.GroupNormalization{Groups: 2}, In: layerInputs(floatBatch(2, 3, 2, 4))},
		{Name: "default groups", Layer: &layers.GroupNormalization{}, In: layerInputs(floatBatch(2, 3, 64))},
		{Name: "masked instances", Layer: &layers.GroupNormalization{Groups: -1, NoCenter: true}, In: steps},
		{
			Name: "channels first", In: layerInputs(floatBatch(2, 6, 2, 3)),
			Layer: &layers.GroupNormalization{Groups: 3, Axis: 1, NoScale: true},
		},
		{Name: "vectors", Layer: &layers.GroupNormalization{Groups: 2}, In: layerInputs(floatBatch(2, 8))},
		{Name: "masked", Layer: &layers.RMSNormalization{}, In: steps},
		{Name: "two axes", Layer: &layers.RMSNormalization{Axes: []int{-2, -1}, Epsilon: new(0.1)}, In: layerInputs(floatBatch(2, 2, 3, 2))},
		{Name: "dense", Layer: &layers.SpectralNormalization{Layer: &layers.Dense{Units: 3}}, In: layerInputs(floatBatch(2, 4))},
		{
			Name: "convolution", In: layerInputs(floatBatch(2, 3, 3, 2)),
			Layer: &layers.SpectralNormalization{Layer: &layers.Conv2D{Filters: 3, Kernel: layers.Size{2}}, PowerIterations: 3},
		},
		{Name: "masked", Layer: &layers.UnitNormalization{}, In: steps},
		{Name: "two axes", Layer: &layers.UnitNormalization{Axes: []int{1, 2}}, In: layerInputs(floatBatch(2, 2, 3, 2))},
	}
}
