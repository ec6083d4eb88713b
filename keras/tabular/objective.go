package tabular

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// An objective is what networks and trees learn of a label, and how their scores become answers.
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
		d := y - mean
		second += d * d / float64(len(sample))
		third += d * d * d / float64(len(sample))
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

// answers turns symbolic scores into probabilities, or an estimate in the label's units, as an output of this name.
func (o objective) answers(scores *tf.Tensor, name string) *tf.Tensor {
	if o.classes > 0 {
		return layers.Apply(&layers.Softmax{Base: layers.Base{Name: name}}, scores)
	}
	return layers.Apply(&layers.Rescaling{Base: layers.Base{Name: name}, Scale: o.scale, Offset: o.centre}, o.estimates(scores))
}

// estimate does what estimates does, for one score.
func (o objective) estimate(score float32) float64 {
	if !o.logarithmic {
		return float64(score)
	}
	return math.Exp(o.ceiling) / (1 + math.Exp(o.ceiling-float64(score)))
}

// answer does what answers does, in place.
func (o objective) answer(scores []float32) []float32 {
	if o.classes > 0 {
		softmax(scores)
	} else {
		scores[0] = float32(o.estimate(scores[0])*o.scale + o.centre)
	}
	return scores
}

// derive returns the weighted loss of a row's scores, and sets its first and, roughly, its second derivatives.
func (o objective) derive(y, weight float32, scores, slopes, curvatures []float32) float64 {
	if o.classes > 0 {
		copy(slopes, scores)
		softmax(slopes)
		loss := -math.Log(max(float64(slopes[int(y)]), 1e-30))
		for i, p := range slopes {
			// All scores move at once, and each takes from the others.
			slopes[i], curvatures[i] = weight*p, weight*p*(1-p)*float32(o.classes)/float32(o.classes-1)
		}
		slopes[int(y)] -= weight
		return float64(weight) * loss
	}
	estimate, target := o.estimate(scores[0]), float64(o.target(y))
	if slopes[0], curvatures[0] = float32(estimate-target), 1; !o.logarithmic {
		return (estimate - target) * (estimate - target) / 2
	}
	curvatures[0] = float32(estimate+target) / 2
	return estimate - target + target*math.Log(max(target, 1e-30)/max(estimate, 1e-30))
}
