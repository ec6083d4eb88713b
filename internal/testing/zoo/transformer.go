package zoo

import (
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Transformer maps sequences of ids below 10,000 to 10 logits, through one encoder
// block of width 64 with 4 heads. Its usual dropout is 0.1.
func Transformer(steps int, dropout float64) (*keras.Model, error) {
	residual := func(x, change *tf.Tensor) *tf.Tensor {
		sum := layers.Apply(&layers.Add{}, x, layers.Apply(&layers.Dropout{Rate: dropout}, change))
		return layers.Apply(&layers.LayerNormalization{}, sum)
	}
	input := keras.InputWith(keras.InputOptions{DType: tf.Int32}, steps)
	x := layers.Apply(&layers.Embedding{InputDim: 10000, OutputDim: 64}, input)
	x = residual(x, layers.Apply(&layers.MultiHeadAttention{NumHeads: 4, KeyDim: 16}, x, x))
	hidden := layers.Apply(&layers.Dense{Units: 128, Activation: activations.ReLU}, x)
	x = residual(x, layers.Apply(&layers.Dense{Units: 64}, hidden))
	x = layers.Apply(&layers.Dense{Units: 10}, layers.Apply(&layers.GlobalAveragePooling1D{}, x))
	return keras.Functional(input, x)
}
