package agreement

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() { addLayerCases(recurrentCases) }

// paddedSteps has padding last, first and in the middle, and a sample of nothing else.
func paddedSteps(dims ...int) []*tf.Tensor {
	return layerInputs(maskedBatch(floatBatch(append([]int{4, 4}, dims...)...), "1100", "0111", "1001", "0000"))
}

// manySteps takes three chunks, and has samples that end in each.
func manySteps() []*tf.Tensor {
	return layerInputs(maskedBatch(floatBatch(5, 19, 2),
		"1111111000000000000", "1111111111111111111", "0000000000000000000", "0011011101100000001", "1111111100000000000"))
}

func recurrentCases() []layerCase {
	steps := layerInputs(floatBatch(2, 3, 4))
	state := func(count int, dims ...int) layers.Args {
		return layers.Args{"initial_state": floatBatches(dims, dims, dims, dims)[:count]}
	}
	step := func(sizes ...int) []*tf.Tensor {
		shapes := [][]int{{2, 4}}
		for _, size := range sizes {
			shapes = append(shapes, []int{2, size})
		}
		return floatBatches(shapes...)
	}
	l2, two := regularizers.L2{}, layers.Size{2}
	return []layerCase{
		{Name: "plain", Layer: &layers.SimpleRNN{Units: 3, RecurrentRegularizer: l2}, In: steps},
		{Name: "masked", Layer: &layers.SimpleRNN{Units: 3, Activation: activations.ReLU, NoBias: true, ReturnSequences: true, Unroll: true}, In: paddedSteps(2), Args: state(1, 4, 3)},
		{Name: "dropout", Layer: &layers.SimpleRNN{Units: 2, Dropout: 0.3, RecurrentDropout: 0.4, ReturnSequences: true}, In: steps, Random: true},
		{Name: "plain", Layer: &layers.LSTM{Units: 3, KernelRegularizer: l2, BiasRegularizer: l2}, In: steps},
		{Name: "masked", Layer: &layers.LSTM{Units: 3}, In: paddedSteps(2)},
		{Name: "masked_state", Layer: &layers.LSTM{Units: 3, ReturnSequences: true, ReturnState: true, GoBackwards: true}, In: paddedSteps(2), Args: state(2, 4, 3)},
		{Name: "zero_output", Layer: &layers.LSTM{Units: 3, ZeroOutputForMask: true, ReturnState: true, NoBias: true, Activation: activations.ReLU, RecurrentActivation: activations.HardSigmoid}, In: paddedSteps(2)},
		{Name: "stateful", Layer: &layers.LSTM{Units: 3, Stateful: true, NoUnitForgetBias: true}, In: steps, FixedBatch: true},
		{Name: "dropout", Layer: &layers.LSTM{Units: 2, Dropout: 0.4, ReturnSequences: true}, In: steps, Random: true},
		{Name: "recurrent_dropout", Layer: &layers.LSTM{Units: 2, Dropout: 0.3, RecurrentDropout: 0.5, ReturnSequences: true}, In: steps, Random: true},
		{Name: "plain", Layer: &layers.GRU{Units: 3}, In: steps},
		{Name: "masked_state", Layer: &layers.GRU{Units: 3, ReturnSequences: true, ReturnState: true, ZeroOutputForMask: true}, In: paddedSteps(2), Args: state(1, 4, 3)},
		{Name: "reset_before", Layer: &layers.GRU{Units: 3, ResetBefore: true, GoBackwards: true}, In: paddedSteps(2)},
		{Name: "no_bias", Layer: &layers.GRU{Units: 3, NoBias: true, Activation: activations.ReLU, Unroll: true}, In: steps},
		{Name: "dropout", Layer: &layers.GRU{Units: 2, Dropout: 0.3, RecurrentDropout: 0.5, ReturnSequences: true}, In: steps, Random: true},
		{Name: "long", Layer: &layers.SimpleRNN{Units: 3, NoBias: true}, In: manySteps()},
		{Name: "long", Layer: &layers.LSTM{Units: 3, ReturnSequences: true, ReturnState: true}, In: manySteps(), Args: state(2, 5, 3)},
		{Name: "long", Layer: &layers.GRU{Units: 3, ReturnSequences: true, GoBackwards: true}, In: manySteps(), Args: state(1, 5, 3)},
		{Name: "long_unmasked", Layer: &layers.GRU{Units: 3, NoBias: true}, In: layerInputs(floatBatch(2, 11, 2))},
		{Name: "plain", Layer: &layers.SimpleRNNCell{Units: 3}, In: step(3)},
		{Name: "plain", Layer: &layers.LSTMCell{Units: 3}, In: step(3, 3)},
		{Name: "plain", Layer: &layers.GRUCell{Units: 3}, In: step(3)},
		{Name: "plain", Layer: &layers.StackedRNNCells{Cells: []layers.Layer{&layers.GRUCell{Units: 3}, &layers.SimpleRNNCell{Units: 2}}}, In: step(3, 2)},
		{Name: "stacked", Layer: &layers.RNN{
			Cell: &layers.StackedRNNCells{Cells: []layers.Layer{&layers.LSTMCell{Units: 3}, &layers.GRUCell{Units: 2}}}, ReturnSequences: true, ReturnState: true,
		}, In: paddedSteps(2)},
		{Name: "masked", Layer: &layers.Bidirectional{Layer: &layers.LSTM{Units: 2, ReturnSequences: true}}, In: paddedSteps(2)},
		{Name: "state", Layer: &layers.Bidirectional{Layer: &layers.GRU{Units: 3, ReturnState: true}, MergeMode: layers.MergeAverage}, In: paddedSteps(2), Args: state(2, 4, 3)},
		{Name: "apart", Layer: &layers.Bidirectional{Layer: &layers.SimpleRNN{Units: 2, ReturnSequences: true}, MergeMode: layers.MergeNone}, In: paddedSteps(2)},
		{Name: "cell", Layer: &layers.Bidirectional{Layer: &layers.RNN{Cell: &layers.SimpleRNNCell{Units: 2}}, MergeMode: layers.MergeSum}, In: steps},
		{Name: "two_kinds", Layer: &layers.Bidirectional{
			Layer: &layers.SimpleRNN{Units: 2}, BackwardLayer: &layers.GRU{Units: 2, GoBackwards: true}, MergeMode: layers.MergeMultiply,
		}, In: steps},
		{Name: "dense", Layer: &layers.TimeDistributed{Layer: &layers.Dense{Base: layers.Base{ActivityRegularizer: l2}, Units: 3}}, In: paddedSteps(2)},
		{Name: "conv", Layer: &layers.TimeDistributed{Layer: &layers.Conv1D{Filters: 2, Kernel: two}}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "statistics", Layer: &layers.TimeDistributed{Layer: &layers.BatchNormalization{}}, In: layerInputs(floatBatch(5, 3, 2))},
		{Name: "masked", Layer: &layers.ConvLSTM1D{Filters: 2, Kernel: two, Dilation: two, ReturnSequences: true, GoBackwards: true}, In: paddedSteps(5, 2)},
		{Name: "dropout", Layer: &layers.ConvLSTM1D{Filters: 1, Kernel: two, Dropout: 0.4, RecurrentDropout: 0.3}, In: layerInputs(floatBatch(2, 2, 3, 2)), Random: true},
		{Name: "state", Layer: &layers.ConvLSTM2D{Filters: 2, Kernel: layers.Size{2, 3}, Strides: two, Padding: layers.Same, ReturnState: true}, In: layerInputs(floatBatch(2, 2, 5, 4, 3)), Args: state(2, 2, 3, 2, 2)},
		{Name: "channels_first", Layer: &layers.ConvLSTM2D{Filters: 2, Kernel: two, DataFormat: layers.ChannelsFirst, ReturnSequences: true, ReturnState: true}, In: layerInputs(floatBatch(2, 2, 3, 4, 5))},
		{Name: "plain", Layer: &layers.ConvLSTM3D{Filters: 2, Kernel: two, NoBias: true}, In: layerInputs(floatBatch(2, 2, 3, 3, 3, 1))},
	}
}
