package agreement

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
)

func init() { addLayerCases(convLayerCases) }

func convLayerCases() []layerCase {
	return []layerCase{
		{Name: "plain", Layer: &layers.Conv1D{Filters: 3, Kernel: layers.Size{3}}, In: layerInputs(floatBatch(2, 7, 2))},
		{
			Name: "causal", In: layerInputs(floatBatch(2, 7, 2)),
			Layer: &layers.Conv1D{Filters: 2, Kernel: layers.Size{2}, Padding: layers.Causal, Dilation: layers.Size{2}},
		},
		{
			Name: "strided groups", In: layerInputs(floatBatch(2, 4, 6)),
			Layer: &layers.Conv1D{Filters: 4, Kernel: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, Groups: 2, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 5, 6, 2)),
			Layer: &layers.Conv2D{Filters: 3, Kernel: layers.Size{3}, Activation: activations.ReLU},
		},
		{
			Name: "strided", In: layerInputs(floatBatch(2, 6, 5, 2)),
			Layer: &layers.Conv2D{Filters: 2, Kernel: layers.Size{3, 2}, Strides: layers.Size{2, 1}, Padding: layers.Same, NoBias: true},
		},
		{
			Name: "dilated", In: layerInputs(floatBatch(2, 5, 6, 2)),
			Layer: &layers.Conv2D{Filters: 2, Kernel: layers.Size{2}, Dilation: layers.Size{2, 3}, Padding: layers.Same, KernelRegularizer: regularizers.L1{Factor: 0.1}},
		},
		{Name: "groups", Layer: &layers.Conv2D{Filters: 6, Kernel: layers.Size{2}, Groups: 2}, In: layerInputs(floatBatch(2, 4, 4, 4))},
		{
			Name: "channels first", In: layerInputs(floatBatch(2, 2, 4, 5)),
			Layer: &layers.Conv2D{Filters: 3, Kernel: layers.Size{2}, DataFormat: layers.ChannelsFirst, Activation: activations.Softmax},
		},
		{Name: "plain", Layer: &layers.Conv3D{Filters: 2, Kernel: layers.Size{2}}, In: layerInputs(floatBatch(2, 3, 4, 3, 2))},
		{
			Name: "strided", In: layerInputs(floatBatch(2, 2, 3, 3, 4)),
			Layer: &layers.Conv3D{Filters: 2, Kernel: layers.Size{2, 1, 3}, Strides: layers.Size{2, 1, 2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},

		{
			Name: "plain", In: layerInputs(floatBatch(2, 4, 2)),
			Layer: &layers.Conv1DTranspose{Filters: 3, Kernel: layers.Size{3}, Strides: layers.Size{2}},
		},
		{
			Name: "output padding", In: layerInputs(floatBatch(2, 3, 4)),
			Layer: &layers.Conv1DTranspose{Filters: 2, Kernel: layers.Size{3}, Strides: layers.Size{3}, Padding: layers.Same, OutputPadding: layers.Size{1}, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 3, 4, 2)),
			Layer: &layers.Conv2DTranspose{Filters: 3, Kernel: layers.Size{2}, Strides: layers.Size{2}},
		},
		{
			Name: "same", In: layerInputs(floatBatch(2, 3, 3, 2)),
			Layer: &layers.Conv2DTranspose{Filters: 2, Kernel: layers.Size{3, 2}, Strides: layers.Size{2, 3}, Padding: layers.Same, Activation: activations.Tanh},
		},
		{
			Name: "output padding", In: layerInputs(floatBatch(2, 3, 3, 2)),
			Layer: &layers.Conv2DTranspose{Filters: 2, Kernel: layers.Size{3}, Strides: layers.Size{2}, OutputPadding: layers.Size{1, 0}, DataFormat: layers.ChannelsFirst, NoBias: true},
		},
		{
			Name: "dilated", In: layerInputs(floatBatch(2, 3, 4, 2)),
			Layer: &layers.Conv2DTranspose{Filters: 2, Kernel: layers.Size{2}, Dilation: layers.Size{2}},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 2, 3, 2, 2)),
			Layer: &layers.Conv3DTranspose{Filters: 2, Kernel: layers.Size{2}, Strides: layers.Size{1, 2, 1}},
		},
		{
			Name: "same", In: layerInputs(floatBatch(2, 2, 2, 2, 3)),
			Layer: &layers.Conv3DTranspose{Filters: 1, Kernel: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},

		{Name: "plain", Layer: &layers.DepthwiseConv1D{Kernel: layers.Size{3}}, In: layerInputs(floatBatch(2, 6, 3))},
		{
			Name: "strided", In: layerInputs(floatBatch(2, 3, 5)),
			Layer: &layers.DepthwiseConv1D{Kernel: layers.Size{2}, Strides: layers.Size{2}, DepthMultiplier: 2, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 6, 5, 3)),
			Layer: &layers.DepthwiseConv2D{Kernel: layers.Size{3}, Strides: layers.Size{2}, Padding: layers.Same, NoBias: true},
		},
		{
			Name: "dilated", In: layerInputs(floatBatch(2, 2, 5, 6)),
			Layer: &layers.DepthwiseConv2D{Kernel: layers.Size{2}, Dilation: layers.Size{2}, DepthMultiplier: 2, DataFormat: layers.ChannelsFirst},
		},
		{Name: "plain", Layer: &layers.SeparableConv1D{Filters: 2, Kernel: layers.Size{3}}, In: layerInputs(floatBatch(2, 6, 3))},
		{
			Name: "dilated", In: layerInputs(floatBatch(2, 3, 5)),
			Layer: &layers.SeparableConv1D{Filters: 2, Kernel: layers.Size{2}, Dilation: layers.Size{2}, DepthMultiplier: 2, Padding: layers.Same, DataFormat: layers.ChannelsFirst},
		},
		{
			Name: "plain", In: layerInputs(floatBatch(2, 4, 5, 2)),
			Layer: &layers.SeparableConv2D{Filters: 3, Kernel: layers.Size{3}, Padding: layers.Same, Activation: activations.Tanh},
		},
		{
			Name: "strided", In: layerInputs(floatBatch(2, 2, 5, 6)),
			Layer: &layers.SeparableConv2D{Filters: 2, Kernel: layers.Size{2, 3}, Strides: layers.Size{2}, DepthMultiplier: 2, DataFormat: layers.ChannelsFirst},
		},
	}
}
