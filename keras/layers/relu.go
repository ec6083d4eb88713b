package layers

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// ReLU returns x above Threshold, up to MaxValue, and NegativeSlope*(x-Threshold) below it.
type ReLU struct {
	Base
	MaxValue      *float64 `keras:"max_value,min=0"`
	NegativeSlope float64  `keras:"negative_slope,min=0"`
	Threshold     float64  `keras:"threshold,min=0"`
}

// Build implements [Layer].
func (l *ReLU) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	return nil
}

// Call implements [Layer].
func (l *ReLU) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0]
	if l.NegativeSlope != 0 && l.MaxValue == nil && l.Threshold == 0 {
		return one(nn.LeakyReLU(x, l.NegativeSlope))
	}
	y := l.positivePart(x)
	if l.NegativeSlope != 0 {
		y = y.Sub(nn.ReLU(x.Neg().Add(l.Threshold)).Mul(l.NegativeSlope))
	}
	return one(y)
}

func (l *ReLU) positivePart(x *tf.Tensor) *tf.Tensor {
	switch {
	case l.Threshold != 0:
		x = tf.Where(x.Greater(l.Threshold), x, 0)
	case valueOr(l.MaxValue, 0) == 6:
		return nn.ReLU6(x)
	default:
		x = nn.ReLU(x)
	}
	if l.MaxValue != nil {
		x = x.Minimum(*l.MaxValue)
	}
	return x
}

// decodeThresholdedReLU reads a class of Keras 2 as the ReLU that replaced it.
func decodeThresholdedReLU(settings config.Dict) (Layer, error) {
	settings = maps.Clone(settings)
	if theta, ok := settings["theta"]; ok {
		settings["threshold"] = theta
		delete(settings, "theta")
	}
	l := &ReLU{Threshold: 1}
	return l, config.Decode(settings, l)
}

// LeakyReLU returns x where it is positive, and NegativeSlope*x elsewhere.
type LeakyReLU struct {
	Base
	NegativeSlope *float64 `keras:"negative_slope,default=0.3,min=0,alias=alpha"`
}

// Build implements [Layer].
func (l *LeakyReLU) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	return nil
}

// Call implements [Layer].
func (l *LeakyReLU) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(nn.LeakyReLU(inputs[0], *l.NegativeSlope))
}

// PReLU is a LeakyReLU that learns a slope for each element of a sample.
type PReLU struct {
	Base
	SharedAxes       []int                    `keras:"shared_axes,min=1"` // along which there is one slope
	AlphaInitializer initializers.Initializer `keras:"alpha_initializer,default=zeros"`
	AlphaRegularizer regularizers.Regularizer `keras:"alpha_regularizer"`
	AlphaConstraint  constraints.Constraint   `keras:"alpha_constraint"`

	alpha *tf.Variable
}

// Build implements [Layer].
func (l *PReLU) Build(b *Builder) error {
	rank := b.Input().Shape.Rank()
	b.Rank(0, rank)
	b.KeepMask()
	if len(l.SharedAxes) > 0 {
		b.resolveAxes(0, l.SharedAxes)
	}
	shape := tf.Shape{}
	for axis := 1; axis < rank; axis++ {
		size := 1
		if !slices.Contains(l.SharedAxes, axis) {
			size = b.Dim(0, axis)
		}
		shape = append(shape, size)
	}
	l.alpha = b.Weight("alpha", shape, WeightOptions{
		Initializer: l.AlphaInitializer, Regularizer: l.AlphaRegularizer, Constraint: l.AlphaConstraint,
	})
	return nil
}

// Call implements [Layer].
func (l *PReLU) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0]
	return one(nn.ReLU(x).Sub(nn.ReLU(x.Neg()).Mul(c.Read(l.alpha))))
}

// ELU returns x where it is positive, and Alpha*(exp(x)-1) elsewhere.
type ELU struct {
	Base
	Alpha *float64 `keras:"alpha,default=1"`
}

// Build implements [Layer].
func (l *ELU) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	return nil
}

// Call implements [Layer].
func (l *ELU) Call(_ *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	y := nn.ELU(inputs[0])
	if *l.Alpha != 1 {
		y = tf.Where(inputs[0].Greater(0), y, y.Mul(*l.Alpha))
	}
	return one(y)
}
