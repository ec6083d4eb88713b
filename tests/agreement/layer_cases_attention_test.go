package agreement

import (
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
)

func init() { addLayerCases(attentionLayerCases) }

func attentionLayerCases() []layerCase {
	x := floatBatches([]int{2, 3, 4}, []int{2, 5, 4}, []int{2, 5, 4})
	plain := x[:2]
	masked := layerInputs(maskedBatch(x[0], "110", "011"), maskedBatch(x[1], "11100", "01011"))
	// The first query of the second sample may see no key.
	causal := layers.Args{"use_causal_mask": true}
	causalScores := layers.Args{"use_causal_mask": true, "return_attention_scores": true}
	allowed := layers.Args{"attention_mask": stepMask("10110", "00000", "01111", "11111", "00100", "10001").Reshape(2, 3, 5)}
	l2 := regularizers.L2{Factor: 0.01}
	return []layerCase{
		{Name: "plain", Layer: &layers.Attention{}, In: plain},
		{Name: "scaled with key", Layer: &layers.Attention{UseScale: true}, In: x},
		{Name: "masked", Layer: &layers.Attention{}, In: masked, Args: causalScores},
		{Name: "concat", Layer: &layers.Attention{UseScale: true, ScoreMode: layers.ConcatScore}, In: masked},
		{Name: "dropout", Layer: &layers.Attention{Dropout: 0.4}, In: plain, Random: true},
		{Name: "with key", Layer: &layers.AdditiveAttention{}, In: x},
		{Name: "masked", Layer: &layers.AdditiveAttention{NoScale: true}, In: masked, Args: causalScores},

		{Name: "plain", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 3}, In: plain},
		{
			Name: "with key", In: x,
			Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2, ValueDim: 3, OutputShape: []int{2, 3}, NoBias: true},
		},
		{Name: "causal", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2}, In: plain, Args: causal},
		{Name: "masked", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2}, In: masked, Args: causal},
		{Name: "masked scores", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2}, In: masked, Args: causalScores},
		{Name: "attention mask", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2}, In: plain, Args: allowed},
		{
			Name: "named value", In: masked[:1], Args: layers.Args{"value": masked[1], "key": x[2]},
			Layer: &layers.MultiHeadAttention{NumHeads: 1, KeyDim: 2},
		},
		{Name: "gate and window", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2, UseGate: true, SlidingWindow: 2}, In: plain},
		{
			Name: "penalized", In: plain,
			Layer: &layers.MultiHeadAttention{Base: layers.Base{ActivityRegularizer: l2}, NumHeads: 1, KeyDim: 2, KernelRegularizer: l2},
		},
		{
			Name: "images", In: floatBatches([]int{2, 2, 3, 2}, []int{2, 3, 2, 2}), Args: layers.Args{"return_attention_scores": true},
			Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2},
		},
		{
			Name: "one axis of images", In: floatBatches([]int{2, 2, 3, 2}, []int{2, 4, 3, 2}),
			Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2, AttentionAxes: []int{1}},
		},
		{Name: "dropout", Layer: &layers.MultiHeadAttention{NumHeads: 2, KeyDim: 2, Dropout: 0.4}, In: masked, Random: true},
		{Name: "with key", Layer: &layers.GroupQueryAttention{HeadDim: 2, NumQueryHeads: 4, NumKeyValueHeads: 2}, In: x, Args: allowed},
		{
			Name: "masked", In: masked, Args: causalScores,
			Layer: &layers.GroupQueryAttention{HeadDim: 2, NumQueryHeads: 2, NumKeyValueHeads: 1, NoBias: true},
		},
		{
			Name: "gate and window", In: masked,
			Layer: &layers.GroupQueryAttention{HeadDim: 2, NumQueryHeads: 2, NumKeyValueHeads: 2, UseGate: true, SlidingWindow: 2},
		},
		{
			Name: "dropout", In: plain, Random: true,
			Layer: &layers.GroupQueryAttention{HeadDim: 2, NumQueryHeads: 2, NumKeyValueHeads: 1, Dropout: 0.4},
		},
	}
}
