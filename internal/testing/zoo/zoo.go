// Package zoo builds the models that tests and benchmarks share. Their twins in
// Python are in tests/agreement/testdata/zoo.py.
package zoo

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// MLP maps 784 features through 128 units to 10 logits.
func MLP() (*keras.Model, error) {
	return keras.Sequential(keras.Input(784),
		&layers.Dense{Units: 128, Activation: activations.ReLU},
		&layers.Dense{Units: 10},
	)
}

// CNN maps 12×12 grey images to 10 probabilities, through batch normalization.
func CNN() (*keras.Model, error) {
	return keras.Sequential(keras.Input(12, 12, 1),
		&layers.Rescaling{Scale: 0.5, Offset: -0.25},
		&layers.Conv2D{Filters: 8, Kernel: layers.Size{3}},
		&layers.BatchNormalization{},
		&layers.Activation{Activation: activations.ReLU},
		&layers.MaxPooling2D{},
		&layers.Reshape{TargetShape: []int{-1, 8}},
		&layers.Dense{Units: 4},
		&layers.Flatten{},
		&layers.Dense{Units: 10, Activation: activations.Softmax},
	)
}

// LSTM maps sequences of tokens below 10,000, in which 0 is padding, to 2 logits.
// It usually has 80 steps and 64 units.
func LSTM(steps, units int) (*keras.Model, error) {
	return reader(steps, units, &layers.LSTM{Units: units})
}

// GRU is like LSTM.
func GRU(steps, units int) (*keras.Model, error) {
	return reader(steps, units, &layers.GRU{Units: units})
}

func reader(steps, units int, recurrent layers.Layer) (*keras.Model, error) {
	return keras.Sequential(keras.InputWith(keras.InputOptions{DType: tf.Int32}, steps),
		&layers.Embedding{InputDim: 10000, OutputDim: units, MaskZero: true},
		recurrent,
		&layers.Dense{Units: 2},
	)
}

func conv(x *tf.Tensor, filters int, padding layers.Padding) *tf.Tensor {
	return layers.Apply(&layers.Conv2D{Filters: filters, Kernel: layers.Size{3}, Padding: padding, Activation: activations.ReLU}, x)
}

// ResNet maps 32×32 colour images to 10 logits, with 223,242 parameters. Its usual dropout is 0.5.
func ResNet(dropout float64) (*keras.Model, error) {
	input := keras.Input(32, 32, 3)
	x := conv(conv(input, 32, layers.Valid), 64, layers.Valid)
	x = layers.Apply(&layers.MaxPooling2D{Pool: layers.Size{3}}, x)
	for range 2 {
		x = layers.Apply(&layers.Add{}, conv(conv(x, 64, layers.Same), 64, layers.Same), x)
	}
	x = layers.Apply(&layers.GlobalAveragePooling2D{}, conv(x, 64, layers.Valid))
	x = layers.Apply(&layers.Dense{Units: 256, Activation: activations.ReLU}, x)
	x = layers.Apply(&layers.Dropout{Rate: dropout}, x)
	x = layers.Apply(&layers.Dense{Units: 10}, x)
	return keras.Functional(input, x)
}

// UNet maps square grey images to a probability for each pixel, with 1,940,817
// parameters. The side is a multiple of 16, usually 256, and the usual dropout is 0.1.
func UNet(side int, dropout float64) (*keras.Model, error) {
	block := func(x *tf.Tensor, filters int) *tf.Tensor {
		x = layers.Apply(&layers.Dropout{Rate: dropout}, conv(x, filters, layers.Same))
		return conv(x, filters, layers.Same)
	}
	input := keras.Input(side, side, 1)
	x, widths := input, []int{16, 32, 64, 128}
	skips := make([]*tf.Tensor, len(widths))
	for level, filters := range widths {
		skips[level] = block(x, filters)
		x = layers.Apply(&layers.MaxPooling2D{}, skips[level])
	}
	x = block(x, 256)
	for level, filters := range slices.Backward(widths) {
		x = layers.Apply(&layers.Conv2DTranspose{Filters: filters, Kernel: layers.Size{2}, Strides: layers.Size{2}, Padding: layers.Same}, x)
		x = block(layers.Apply(&layers.Concatenate{}, x, skips[level]), filters)
	}
	x = layers.Apply(&layers.Conv2D{Filters: 1, Kernel: layers.Size{1}, Activation: activations.Sigmoid}, x)
	return keras.Functional(input, x)
}
