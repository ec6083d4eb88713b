package tabular

import (
	"math"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The names of a new model's output, and of those of its export.
const (
	predictionKey    = "prediction"
	probabilitiesKey = "probabilities"
)

// ensemble returns small networks side by side in one model, from packed rows to [rows, members, outputs].
// They share no weights, so each can learn from rows of its own, and their errors cancel.
func (e *encoding) ensemble(p plan, outputs int) (*keras.Model, error) {
	packed := keras.Input(len(e.fill))
	ownDense := func(units int, x *tf.Tensor, activation activations.Activation, gain float64) *tf.Tensor {
		return layers.Apply(&layers.EinsumDense{
			Equation: "nmi,mio->nmo", OutputShape: []int{p.members, units}, BiasAxes: "mo", Activation: activation,
			KernelInitializer: uniform(gain, x.Shape().Dim(-1)),
		}, x)
	}
	var sums []*tf.Tensor
	if x := e.dense(packed); x != nil {
		x = layers.Apply(&layers.Dense{Units: p.members * p.units, KernelInitializer: uniform(1, x.Shape().Dim(-1))}, x)
		sums = append(sums, layers.Apply(&layers.Reshape{TargetShape: []int{p.members, p.units}}, x))
	}
	if x := e.embeddings(packed, p.members); x != nil {
		sums = append(sums, ownDense(p.units, x, nil, 1))
	}
	x := sums[0]
	if len(sums) > 1 {
		x = x.Add(sums[1])
	}
	x = layers.Apply(&layers.ReLU{}, x)
	for range p.depth - 1 {
		x = ownDense(p.units, layers.Apply(&layers.Dropout{Rate: p.dropout}, x), activations.ReLU, 1)
	}
	return keras.Functional(packed, ownDense(outputs, x, nil, 0.3))
}

// uniform draws the weights of a layer that has so many inputs.
func uniform(gain float64, inputs int) initializers.Initializer {
	limit := gain / math.Sqrt(float64(inputs))
	return initializers.RandomUniform{Min: new(-limit), Max: new(limit)}
}
