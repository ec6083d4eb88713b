package agreement

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() { addLayerCases(coreLayerCases) }

func coreLayerCases() []layerCase {
	steps := layerInputs(maskedBatch(floatBatch(2, 4, 3), "1100", "0101"))
	l2 := regularizers.L2{Factor: 0.1}
	return []layerCase{
		{Name: "plain", Layer: &layers.Dense{Units: 4}, In: layerInputs(floatBatch(2, 3))},
		{Name: "masked", Layer: &layers.Dense{Units: 2, Activation: activations.Tanh, NoBias: true}, In: steps},
		{
			Name: "penalized", In: layerInputs(floatBatch(2, 3)),
			Layer: &layers.Dense{Base: layers.Base{ActivityRegularizer: l2}, Units: 2, KernelRegularizer: l2, BiasConstraint: constraints.NonNeg{}},
		},
		{
			Name: "frozen", In: layerInputs(floatBatch(2, 3)),
			Layer: &layers.Dense{Base: layers.Base{Frozen: true}, Units: 2, KernelInitializer: initializers.HeNormal{Seed: new(int64(1))}},
		},
		{Name: "softmax", Layer: &layers.Activation{Activation: activations.Softmax}, In: steps},
		{Name: "plain", Layer: &layers.Embedding{InputDim: 5, OutputDim: 3}, In: layerInputs(idBatch(5, 2, 4))},
		{Name: "mask zero", Layer: &layers.Embedding{InputDim: 3, OutputDim: 2, MaskZero: true}, In: layerInputs(idBatch(3, 2, 6))},
		{Name: "plain", Layer: &layers.Masking{}, In: layerInputs(tf.FromSlice([]float32{0, 0, 1, 0, 2, 3, 0, 0}, 2, 2, 2))},
		{Name: "value", Layer: &layers.Masking{MaskValue: 2}, In: layerInputs(tf.FromSlice([]float32{2, 2, 1, 2, 0, 0, 2, 2}, 2, 2, 2))},
		{Name: "images", Layer: &layers.Masking{}, In: layerInputs(floatBatch(2, 3, 3, 2))},
		{Name: "masked", Layer: &layers.Rescaling{Scale: 0.5}, In: steps},
		{Name: "per channel", Layer: &layers.Rescaling{Scale: []float64{0.5, 2}, Offset: -1.0}, In: layerInputs(idBatch(9, 2, 3, 3, 2))},
		{Name: "masked", Layer: &layers.TernaryDense{Units: 4}, In: steps},
		{Name: "threshold", Layer: &layers.TernaryDense{Units: 4, Threshold: new(0.4), NoBias: true}, In: layerInputs(floatBatch(2, 3))},
		{Name: "mask zero", Layer: &layers.ReversibleEmbedding{InputDim: 3, OutputDim: 2, MaskZero: true}, In: layerInputs(idBatch(3, 2, 6))},
		{Name: "tied", Layer: &layers.ReversibleEmbedding{InputDim: 5, OutputDim: 3}, In: layerInputs(floatBatch(2, 4, 3)), Args: layers.Args{"reverse": true}},
		{
			Name: "untied", In: layerInputs(floatBatch(2, 3)), Args: layers.Args{"reverse": true},
			Layer: &layers.ReversibleEmbedding{InputDim: 5, OutputDim: 3, NoTiedWeights: true, ReverseDType: tf.Float32, LogitSoftCap: new(0.5)},
		},
		{Name: "masked", Layer: &layers.Identity{}, In: steps},
		{Name: "both", Layer: &layers.ActivityRegularization{L1: 0.1, L2: 0.2}, In: steps},

		{
			Name: "matrix", In: layerInputs(floatBatch(2, 3)),
			Layer: &layers.EinsumDense{Equation: "ab,bc->ac", OutputShape: []int{4}, BiasAxes: "c"},
		},
		{
			Name: "heads", In: layerInputs(floatBatch(2, 4, 3)),
			Layer: &layers.EinsumDense{Equation: "abc,cde->abde", OutputShape: []int{tf.Unknown, 2, 3}, BiasAxes: "de", Activation: activations.Tanh},
		},
		{
			Name: "partial bias", In: layerInputs(floatBatch(2, 4, 3, 2)),
			Layer: &layers.EinsumDense{Equation: "abcd,cde->abe", OutputShape: []int{4, 3}, BiasAxes: "b", KernelRegularizer: l2},
		},
		{
			Name: "leading axes", In: layerInputs(floatBatch(2, 4, 2, 3)),
			Layer: &layers.EinsumDense{Equation: "...x,xy->...y", OutputShape: []int{2}, BiasAxes: "y"},
		},
		{
			Name: "trailing axes", In: layerInputs(floatBatch(2, 3, 4)),
			Layer: &layers.EinsumDense{Equation: "ab...,bc->ac...", OutputShape: []int{2}, BiasAxes: "c"},
		},
		{
			Name: "per step", In: layerInputs(floatBatch(2, 4, 3)),
			Layer: &layers.EinsumDense{Equation: "abc,bcd->adb", OutputShape: []int{2, 4}},
		},

		{Name: "plain", Layer: &layers.ReLU{}, In: steps},
		{Name: "six", Layer: &layers.ReLU{MaxValue: new(6.0)}, In: layerInputs(floatBatch(2, 9).Mul(6))},
		{Name: "leaky", Layer: &layers.ReLU{NegativeSlope: 0.1}, In: layerInputs(floatBatch(2, 5))},
		{
			Name: "all settings", In: layerInputs(floatBatch(2, 3, 3, 2)),
			Layer: &layers.ReLU{MaxValue: new(0.9), NegativeSlope: 0.2, Threshold: 0.3},
		},
		{Name: "plain", Layer: &layers.LeakyReLU{}, In: steps},
		{Name: "steep", Layer: &layers.LeakyReLU{NegativeSlope: new(1.5)}, In: layerInputs(floatBatch(2, 5))},
		{Name: "plain", Layer: &layers.PReLU{}, In: steps},
		{Name: "shared", Layer: &layers.PReLU{SharedAxes: []int{1, 2}, AlphaRegularizer: l2}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "plain", Layer: &layers.ELU{}, In: steps},
		{Name: "alpha", Layer: &layers.ELU{Alpha: new(0.4)}, In: layerInputs(floatBatch(2, 3, 3, 2))},
		{Name: "plain", Layer: &layers.Softmax{}, In: layerInputs(floatBatch(2, 5))},
		{Name: "inner axis", Layer: &layers.Softmax{Axes: []int{1}}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "two axes", Layer: &layers.Softmax{Axes: []int{1, 2}}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "masked", Layer: &layers.Softmax{}, In: layerInputs(maskedBatch(floatBatch(2, 4), "0110", "0000"))},
	}
}
