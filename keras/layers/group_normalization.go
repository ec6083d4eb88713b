package layers

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
)

// GroupNormalization cuts the channels into groups, and brings each group of
// each sample to mean 0 and variance 1. Then it scales each channel by gamma and
// shifts it by beta.
type GroupNormalization struct {
	Base
	Groups           int                      `keras:"groups,default=32,min=-1"` // -1 makes each channel a group
	Axis             int                      `keras:"axis,default=-1"`          // of the channels
	Epsilon          *float64                 `keras:"epsilon,default=0.001,min=0"`
	NoCenter         bool                     `keras:"center,not"`
	NoScale          bool                     `keras:"scale,not"`
	BetaInitializer  initializers.Initializer `keras:"beta_initializer,default=zeros"`
	GammaInitializer initializers.Initializer `keras:"gamma_initializer,default=ones"`
	BetaRegularizer  regularizers.Regularizer `keras:"beta_regularizer"`
	GammaRegularizer regularizers.Regularizer `keras:"gamma_regularizer"`
	BetaConstraint   constraints.Constraint   `keras:"beta_constraint"`
	GammaConstraint  constraints.Constraint   `keras:"gamma_constraint"`

	affine
	axis, groups int // never negative
}

// Build implements [Layer].
func (l *GroupNormalization) Build(b *Builder) error {
	rank := b.Input().Shape.Rank()
	b.KeepMask()
	b.KeepDTypes()
	axes, channels, groups := b.resolveAxes(0, []int{l.Axis}), b.Dim(0, l.Axis), l.Groups
	if groups == -1 {
		groups = max(channels, 1)
	}
	if b.Err() != nil || axes[0] == 0 || channels%groups != 0 {
		return cmp.Or(b.Err(), invalid("axis %d of shape %v cannot form %d groups", l.Axis, b.Input().Shape, groups))
	}
	l.axis, l.groups = axes[0], groups
	l.aligned = append([]int{channels}, slices.Repeat([]int{1}, rank-l.axis-1)...)
	if !l.NoScale {
		l.gamma = b.Weight("gamma", tf.Shape{channels}, WeightOptions{
			Initializer: l.GammaInitializer, Regularizer: l.GammaRegularizer, Constraint: l.GammaConstraint,
		})
	}
	if !l.NoCenter {
		l.beta = b.Weight("beta", tf.Shape{channels}, WeightOptions{
			Initializer: l.BetaInitializer, Regularizer: l.BetaRegularizer, Constraint: l.BetaConstraint,
		})
	}
	return nil
}

// Call implements [Layer].
func (l *GroupNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := atLeastFloat32(inputs[0])
	// Always of rank 4: the batch, what comes before the channels, the groups, and the rest.
	flat := flattenAxes(flattenAxes(x, l.axis, x.Rank()), 1, l.axis)
	groups := flat.ReshapeTo(tf.ShapeOf(flat.DynamicDim(0), flat.DynamicDim(1), l.groups, flat.DynamicDim(2).FloorDiv(l.groups)))
	centered, scale := deviations(groups, []int{1, 3}, *l.Epsilon)
	return one(l.transform(c, reshapeLeading(centered.Mul(scale), x, x.Rank())).Cast(c.DType()))
}
