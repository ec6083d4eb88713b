package layers

import (
	"errors"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// BatchNormalization brings each feature to mean 0 and variance 1, then scales
// it by gamma and shifts it by beta. In training it uses the statistics of the
// batch's unmasked steps; otherwise, and when frozen, their moving averages.
type BatchNormalization struct {
	Base
	Axis                      int                      `keras:"axis,default=-1"` // of the features
	Momentum                  *float64                 `keras:"momentum,default=0.99,min=0,max=1"`
	Epsilon                   *float64                 `keras:"epsilon,default=0.001,min=0"`
	NoCenter                  bool                     `keras:"center,not"`
	NoScale                   bool                     `keras:"scale,not"`
	BetaInitializer           initializers.Initializer `keras:"beta_initializer,default=zeros"`
	GammaInitializer          initializers.Initializer `keras:"gamma_initializer,default=ones"`
	MovingMeanInitializer     initializers.Initializer `keras:"moving_mean_initializer,default=zeros"`
	MovingVarianceInitializer initializers.Initializer `keras:"moving_variance_initializer,default=ones"`
	BetaRegularizer           regularizers.Regularizer `keras:"beta_regularizer"`
	GammaRegularizer          regularizers.Regularizer `keras:"gamma_regularizer"`
	BetaConstraint            constraints.Constraint   `keras:"beta_constraint"`
	GammaConstraint           constraints.Constraint   `keras:"gamma_constraint"`

	_ struct{} `keras:"synchronized,only=false"`
	_ struct{} `keras:"renorm,only=false,omitzero"`
	_ struct{} `keras:"renorm_clipping|renorm_momentum|fused,ignore"`

	gamma, beta, movingMean, movingVariance *tf.Variable

	reduced []int // the other axes
	aligned []int // the shape in which a weight broadcasts against the input
}

// decodeBatchNormalization also reads the list of one axis that Keras 2 writes.
func decodeBatchNormalization(settings config.Dict) (Layer, error) {
	if axes, ok := config.Unwrap(settings["axis"]).([]any); ok && len(axes) == 1 {
		settings = maps.Clone(settings)
		settings["axis"] = axes[0]
	}
	l := &BatchNormalization{}
	return l, config.Decode(settings, l)
}

// Build implements [Layer].
func (l *BatchNormalization) Build(b *Builder) error {
	rank := b.Input().Shape.Rank()
	features := b.Dim(0, l.Axis)
	b.RankAtLeast(0, 2)
	b.Rank(0, rank)
	b.KeepMask()
	if b.Err() != nil {
		return b.Err()
	}
	axis := (l.Axis + rank) % rank
	l.aligned, l.reduced = slices.Repeat([]int{1}, rank-axis), nil
	l.aligned[0] = features
	for i := range rank {
		if i != axis {
			l.reduced = append(l.reduced, i)
		}
	}

	shape := tf.Shape{features}
	if !l.NoScale {
		l.gamma = b.Weight("gamma", shape, WeightOptions{Initializer: l.GammaInitializer, Regularizer: l.GammaRegularizer, Constraint: l.GammaConstraint})
	}
	if !l.NoCenter {
		l.beta = b.Weight("beta", shape, WeightOptions{Initializer: l.BetaInitializer, Regularizer: l.BetaRegularizer, Constraint: l.BetaConstraint})
	}
	l.movingMean = b.Weight("moving_mean", shape, WeightOptions{Initializer: l.MovingMeanInitializer, Frozen: true})
	l.movingVariance = b.Weight("moving_variance", shape, WeightOptions{Initializer: l.MovingVarianceInitializer, Frozen: true})
	return nil
}

// Call implements [Layer].
func (l *BatchNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := widen(inputs[0])
	if !x.DType().IsFloat() {
		x = x.Cast(tf.Float32)
	}
	read := func(v *tf.Variable) *tf.Tensor {
		if v == nil {
			return nil
		}
		return v.Read(c.Scope()).Cast(x.DType())
	}
	mean, variance := read(l.movingMean), read(l.movingVariance)
	beta, gamma := read(l.beta), read(l.gamma)
	normalize := func(mean, variance *tf.Tensor) *tf.Tensor {
		return nn.BatchNorm(x, l.align(mean), l.align(variance), l.align(beta), l.align(gamma), *l.Epsilon)
	}
	if !c.Training() || c.Frozen() {
		return one(normalize(mean, variance).Cast(c.DType()))
	}
	var y, batchMean, batchVariance *tf.Tensor
	if c.Mask(0) == nil && l.fusable(x) {
		y, batchMean, batchVariance = l.fused(x, beta, gamma)
	} else {
		batchMean, batchVariance = l.moments(x, c.Mask(0))
		y = normalize(batchMean, batchVariance)
	}
	move := func(average *tf.Variable, old, now *tf.Tensor) error {
		moved := old.Mul(*l.Momentum).Add(now.Mul(1 - *l.Momentum))
		return average.Assign(c.Scope(), moved.Cast(average.DType()))
	}
	if err := errors.Join(move(l.movingMean, mean, batchMean), move(l.movingVariance, variance, batchVariance)); err != nil {
		return nil, err
	}
	return one(y.Cast(c.DType()))
}

// fusable reports whether x is a batch of channels-last images that is known not to be empty.
func (l *BatchNormalization) fusable(x *tf.Tensor) bool {
	return x.DType() == tf.Float32 && x.Rank() == 4 && len(l.aligned) == 1 && x.Shape().Known() && x.Shape().Size() > 0
}

// fused normalizes by the batch's statistics in one kernel, whose gradient is also one.
func (l *BatchNormalization) fused(x, beta, gamma *tf.Tensor) (y, mean, variance *tf.Tensor) {
	features := l.aligned[0]
	if beta == nil {
		beta = tf.FromSlice(make([]float32, features), features)
	}
	if gamma == nil {
		gamma = tf.FromSlice(slices.Repeat([]float32{1}, features), features)
	}
	none := tf.FromSlice([]float32{}, 0)
	y, mean, variance, _, _, _ = op.FusedBatchNormV3(x, gamma, beta, none, none, op.FusedBatchNormV3Epsilon(float32(*l.Epsilon)))
	// The kernel's variance is the unbiased one, and Keras keeps the biased.
	count := float64(x.Shape().Size() / features)
	return y, mean, variance.Mul((count - 1) / count)
}

func (l *BatchNormalization) align(perFeature *tf.Tensor) *tf.Tensor {
	if perFeature == nil || len(l.aligned) == 1 {
		return perFeature
	}
	return perFeature.Reshape(l.aligned...)
}

func (l *BatchNormalization) moments(x, mask *tf.Tensor) (mean, variance *tf.Tensor) {
	if mask == nil {
		return nn.Moments(x, l.reduced...)
	}
	if mask.Rank() != x.Rank()-1 {
		failed := tf.Failed(invalid("want a mask of rank %d for shape %v, got shape %v", x.Rank()-1, x.Shape(), mask.Shape()))
		return failed, failed
	}
	keep := mask.ExpandDims(-1).BroadcastTo(x.DynamicShape())
	count := keep.Cast(x.DType()).Sum(l.reduced...).Add(1e-7)
	mean = tf.Where(keep, x, 0).Sum(l.reduced...).Div(count)
	variance = tf.Where(keep, x.Sub(l.align(mean)), 0).Square().Sum(l.reduced...).Div(count)
	return mean, variance
}
