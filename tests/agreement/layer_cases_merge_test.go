package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
)

func init() { addLayerCases(mergeLayerCases) }

func mergeLayerCases() []layerCase {
	x := floatBatches([]int{2, 4, 3}, []int{2, 4, 3})
	masked := layerInputs(maskedBatch(x[0], "1100", "0111"), maskedBatch(x[1], "1010", "0011"))
	oneMasked := layerInputs(masked[0], x[1])
	return []layerCase{
		{Name: "broadcast", Layer: &layers.Add{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4}, []int{2, 3, 1, 4})},
		{Name: "masked", Layer: &layers.Add{}, In: masked},
		{Name: "one mask", Layer: &layers.Add{}, In: oneMasked},
		{Name: "broadcast", Layer: &layers.Subtract{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4})},
		{Name: "masked", Layer: &layers.Subtract{}, In: masked},
		{Name: "broadcast", Layer: &layers.Average{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4}, []int{2, 3, 1, 4})},
		{Name: "masked", Layer: &layers.Average{}, In: masked},
		{Name: "broadcast", Layer: &layers.Multiply{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4}, []int{2, 3, 1, 4})},
		{Name: "masked", Layer: &layers.Multiply{}, In: masked},
		{Name: "one mask", Layer: &layers.Multiply{}, In: oneMasked},
		{Name: "broadcast", Layer: &layers.Maximum{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4}, []int{2, 3, 1, 4})},
		{Name: "masked", Layer: &layers.Maximum{}, In: masked},
		{Name: "one mask", Layer: &layers.Maximum{}, In: oneMasked},
		{Name: "broadcast", Layer: &layers.Minimum{}, In: floatBatches([]int{2, 3, 2, 4}, []int{2, 4}, []int{2, 3, 1, 4})},
		{Name: "masked", Layer: &layers.Minimum{}, In: masked},

		{Name: "images", Layer: &layers.Concatenate{}, In: floatBatches([]int{2, 3, 3, 2}, []int{2, 3, 3, 1}, []int{2, 3, 3, 2})},
		{Name: "masked", Layer: &layers.Concatenate{}, In: masked},
		{Name: "one mask", Layer: &layers.Concatenate{}, In: oneMasked},
		{Name: "masked steps", Layer: &layers.Concatenate{Axis: new(1)}, In: oneMasked},
		{Name: "vectors", Layer: &layers.Dot{Axes: []int{-1}, Normalize: true}, In: floatBatches([]int{2, 4}, []int{2, 4})},
		{Name: "matrices", Layer: &layers.Dot{Axes: []int{1, 2}}, In: floatBatches([]int{2, 3, 4}, []int{2, 2, 3})},
		{Name: "vector and volume", Layer: &layers.Dot{Axes: []int{1, 2}}, In: floatBatches([]int{2, 3}, []int{2, 2, 3, 4})},
		{Name: "masked", Layer: &layers.Dot{Axes: []int{2}}, In: masked},
	}
}
