package retired

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// RenameCuDNN turns the entry of a CuDNNLSTM or a CuDNNGRU into that of the plain layer which computes the same, in place.
func RenameCuDNN(entry config.Dict) {
	settings := config.Object(entry, "config")
	switch entry["class_name"] {
	case "CuDNNLSTM":
		entry["class_name"] = "LSTM"
	case "CuDNNGRU":
		entry["class_name"], settings["reset_after"] = "GRU", true
	}
}

// CuDNNGates returns the number of gates if the variables are the kernel, the recurrent kernel and the bias of an LSTM
// or a GRU, and the stored bias shows that a cuDNN layer wrote them: it is a vector with two values for each unit of each gate. Otherwise it returns 0.
func CuDNNGates(variables []*tf.Variable, storedBias tf.Shape) int {
	recurrent, bias := variables[1].Shape(), variables[2].Shape()
	if variables[1].Name() != "recurrent_kernel" || len(recurrent) != 2 || !slices.Equal(storedBias, tf.Shape{2 * recurrent[1]}) {
		return 0
	}
	switch units := recurrent[0]; {
	case slices.Equal(bias, tf.Shape{4 * units}):
		return 4
	case slices.Equal(bias, tf.Shape{2, 3 * units}):
		return 3
	}
	return 0
}

// FromCuDNN converts one of those three values. The matrix of each gate is stored
// with its elements in the order of its transpose, and the biases one after the other.
func FromCuDNN(value *tf.Tensor, gates int) *tf.Tensor {
	switch shape := value.Shape(); {
	case len(shape) == 2:
		byGate := value.Reshape(shape[0], gates, -1).Transpose(1, 0, 2)
		return byGate.Reshape(gates, -1, shape[0]).Transpose(2, 0, 1).Reshape(shape...)
	case gates == 4:
		return value.Reshape(2, -1).Sum(0)
	}
	return value.Reshape(2, -1)
}
