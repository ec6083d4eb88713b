package pretrained

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A probe fits the last layer of a classifier's head to features that were computed once. That is a convex
// problem which takes seconds, and it spares the backbone the gradients of a random head.
type probe struct {
	hidden, last *layers.Dense // hidden is nil in a head of one layer
}

const (
	// probeSlack is the inverse of the penalty on weights, for features of length 1: scikit-learn's C.
	probeSlack     = 30
	probeSteps     = 1500
	probeBatchSize = 256
	probeRate      = 0.2 // over the root of the number of features
	// hiddenSpread is the deviation that a new hidden layer gives each feature, within which tanh is nearly linear.
	hiddenSpread = 0.5
	// steadyShare is the least part of the features' size that must vary for their head to bear the steps of the backbone.
	steadyShare = 0.3
)

func (m *Model) probe() (p probe, ok bool) {
	var dense []*layers.Dense
	for _, layer := range m.head.Layers() {
		if d, isDense := layer.(*layers.Dense); isDense {
			if d.Frozen || d.LoRARank > 0 {
				return p, false
			}
			dense = append(dense, d)
		}
	}
	if m.Task() != Classification || len(dense) == 0 || len(dense) > 2 {
		return p, false
	}
	if p.last = dense[len(dense)-1]; len(dense) == 2 {
		p.hidden = dense[0]
	}
	return p, true
}

// moments returns the mean and the deviation of each column. A column that barely varies gets a larger one.
func moments(x *tf.Tensor) (mean, deviation *tf.Tensor) {
	variance := x.Variance(0)
	return x.Mean(0), variance.Add(variance.Mean().Mul(0.01)).Add(1e-12).Sqrt()
}

// passFeatures makes the hidden layer hand on each feature. A random one would lose some.
func (p probe) passFeatures(features *tf.Tensor) error {
	if p.hidden == nil || p.hidden.Units != features.Shape()[1] {
		return nil
	}
	_, err := tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		mean, deviation := moments(features.In(s))
		scale := deviation.Reciprocal().Mul(hiddenSpread)
		shift := mean.Mul(scale).Neg()
		if p.hidden.Activation == activations.ReLU {
			shift = shift.Add(hiddenSpread)
		}
		return nil, p.hidden.SetWeights([]*tf.Tensor{scale.Diag(), shift})
	})
	return err
}

// steadiness is below 1 if features differ little beside their size, as those of a model that was never tuned do.
// A head has to magnify such differences, and would do the same to each step of the backbone.
func steadiness(features *tf.Tensor) (share float32, err error) {
	_, err = tf.Tidy(nil, func(s *tf.Scope) (_ []*tf.Tensor, err error) {
		x := features.In(s)
		share, err = tf.Value[float32](x.Variance(0).Mean().DivNoNaN(x.Square().Mean()).Sqrt())
		return nil, err
	})
	return share / steadyShare, err
}

// soften makes the head see only a part of each feature's distance from its mean.
func (p probe) soften(features *tf.Tensor, part float32) error {
	first := cmp.Or(p.hidden, p.last)
	weights, err := first.Weights()
	if err != nil {
		return err
	}
	defer tensorlist.CloseAll(weights)
	_, err = tf.Tidy(nil, func(s *tf.Scope) ([]*tf.Tensor, error) {
		kernel := weights[0].In(s)
		shift := features.In(s).Mean(0).ExpandDims(0).MatMul(kernel).Squeeze(0).Mul(1 - part)
		return nil, first.SetWeights([]*tf.Tensor{kernel.Mul(part), shift.Add(weights[1])})
	})
	return err
}

// fit takes what the head gets for each sample of a set.
func (p probe) fit(ctx context.Context, features *tf.Tensor, set *trainingSet, seed int64) error {
	rows := features.Shape()[0]
	targets := set.targets(xslices.Range(0, rows), 0)
	defer targets.Close()
	_, err := tf.Tidy(tf.NewScope(ctx), func(s *tf.Scope) ([]*tf.Tensor, error) {
		x, y, slack := features.In(s), targets.In(s), float64(probeSlack)
		if p.hidden != nil {
			x = layers.Apply(p.hidden, x)
		}
		mean, deviation := moments(x)
		level, spread := tf.Scalar[float32](0), tf.Scalar[float32](1)
		if set.problem == regression {
			level, spread = moments(y)
			y, slack = y.Sub(level).Div(spread), 1
		}
		width := x.Shape().Dim(1)
		penalty := float64(width) / (2 * slack * float64(rows))
		if set.problem != singleLabel {
			penalty /= float64(p.last.Units) // as their losses are
		}
		weights, err := fitLinear(ctx, x.Sub(mean).Div(deviation), y, p.last.Units, penalty, set, seed)
		if err != nil {
			return nil, err
		}
		defer tensorlist.CloseAll(weights)
		kernel := weights[0].Div(deviation.ExpandDims(1)).Mul(spread)
		bias := weights[1].In(s).Mul(spread).Add(level).Sub(mean.ExpandDims(0).MatMul(kernel).Squeeze(0))
		return nil, p.last.SetWeights([]*tf.Tensor{kernel, bias})
	})
	return err
}

// fitLinear returns a kernel and a bias.
func fitLinear(ctx context.Context, x, y *tf.Tensor, units int, penalty float64, set *trainingSet, seed int64) ([]*tf.Tensor, error) {
	if err := cmp.Or(x.Err(), y.Err()); err != nil {
		return nil, err
	}
	rows, width := x.Shape()[0], x.Shape()[1]
	linear, err := keras.Sequential(keras.Input(width),
		&layers.Dense{Units: units, KernelInitializer: initializers.Zeros{}, KernelRegularizer: regularizers.L2{Factor: penalty}})
	if err != nil {
		return nil, err
	}
	defer linear.Close()
	// Few rows are all in each batch, and then need fewer steps.
	batches := (rows + probeBatchSize - 1) / probeBatchSize
	epochs := min(max(probeSteps/batches, 3), probeSteps/5)
	rate := optimizers.CosineDecay{Initial: probeRate / math.Sqrt(float64(width)), Steps: float64(epochs * batches)}
	if err := cmp.Or(linear.Compile(keras.CompileOptions{Optimizer: &optimizers.Adam{LearningRate: rate}, Loss: set.loss}), linear.Reseed(seed)); err != nil {
		return nil, err
	}
	options := keras.FitOptions{Epochs: epochs, BatchSize: (rows + batches - 1) / batches, Progress: io.Discard}
	if _, err := linear.Fit(ctx, data.FromTensors(x, y), options); err != nil {
		return nil, err
	}
	return linear.Weights()
}
