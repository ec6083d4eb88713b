package tabular

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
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

// An objective is what the members learn of a label, and how their outputs become answers.
type objective struct {
	classes int // or 0
	// A member estimates (y-centre)/scale. For a label that is skewed and never negative it gives the logarithm of that,
	// under Poisson's loss: small values then count too, and the estimate is still the mean, and never negative.
	centre, scale float64
	logarithmic   bool
	ceiling       float64 // of the logarithm
}

func newObjective(label Label, sample []float64) objective {
	if label.Task == Classification {
		return objective{classes: len(label.Classes)}
	}
	mean, second, third := 0.0, 0.0, 0.0
	for _, y := range sample {
		mean += y / float64(len(sample))
	}
	for _, y := range sample {
		second += math.Pow(y-mean, 2) / float64(len(sample))
		third += math.Pow(y-mean, 3) / float64(len(sample))
	}
	deviation := math.Sqrt(second)
	if skew := third / second / deviation; skew > 1.5 && slices.Min(sample) >= 0 && deviation > mean/4 {
		return objective{scale: mean, logarithmic: true, ceiling: math.Log(2 * slices.Max(sample) / mean)}
	}
	return objective{centre: mean, scale: deviation}
}

func (o objective) outputs() int { return max(o.classes, 1) }

// target returns what a member should give for a label's value.
func (o objective) target(y float32) float32 {
	if o.classes > 0 {
		return y
	}
	if o.logarithmic {
		y = max(y, 0) // in case the sample missed one
	}
	return float32((float64(y) - o.centre) / o.scale)
}

// estimates returns what the loss compares with the targets.
func (o objective) estimates(outputs *tf.Tensor) *tf.Tensor {
	if !o.logarithmic {
		return outputs
	}
	// This bends towards the ceiling, where a plain minimum would have no gradient.
	return outputs.Sub(o.ceiling).Sigmoid().Mul(math.Exp(o.ceiling))
}

func (o objective) loss() losses.Loss {
	weighted := losses.Common{Reduction: losses.WeightedMean}
	switch {
	case o.classes > 0:
		return losses.SparseCategoricalCrossentropy{Common: weighted, FromLogits: true}
	case o.logarithmic:
		return losses.Poisson{Common: weighted}
	}
	return losses.MeanSquaredError{Common: weighted}
}

// answers returns each member's probabilities, or its estimate in the label's units.
func (o objective) answers(outputs *tf.Tensor) *tf.Tensor {
	if o.classes > 0 {
		return layers.Apply(&layers.Softmax{}, outputs)
	}
	return o.estimates(outputs).Mul(o.scale).Add(o.centre)
}
