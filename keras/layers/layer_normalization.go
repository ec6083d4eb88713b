package layers

import (
	"slices"

	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// LayerNormalization brings each sample to mean 0 and variance 1 along some
// axes, then scales it by gamma and shifts it by beta.
type LayerNormalization struct {
	Base
	Axes             []int                    `keras:"axis,default=-1,scalar"`
	Epsilon          *float64                 `keras:"epsilon,default=0.001,min=0"`
	NoCenter         bool                     `keras:"center,not"`
	NoScale          bool                     `keras:"scale,not"`
	BetaInitializer  initializers.Initializer `keras:"beta_initializer,default=zeros"`
	GammaInitializer initializers.Initializer `keras:"gamma_initializer,default=ones"`
	BetaRegularizer  regularizers.Regularizer `keras:"beta_regularizer"`
	GammaRegularizer regularizers.Regularizer `keras:"gamma_regularizer"`
	BetaConstraint   constraints.Constraint   `keras:"beta_constraint"`
	GammaConstraint  constraints.Constraint   `keras:"gamma_constraint"`
	// RMSScaling only divides by the standard deviation and scales. It is for
	// old files: new models use RMSNormalization.
	RMSScaling bool `keras:"rms_scaling"`

	affine
	axes []int
}

// Build implements [Layer].
func (l *LayerNormalization) Build(b *Builder) error {
	rank := b.Input().Shape.Rank()
	b.KeepMask()
	b.KeepDTypes()
	if l.axes = b.resolveAxes(0, l.Axes); b.Err() != nil {
		return b.Err()
	}
	slices.Sort(l.axes)
	var shape tf.Shape
	l.aligned = slices.Repeat([]int{1}, rank-l.axes[0])
	for _, axis := range l.axes {
		size := b.Dim(0, axis)
		shape, l.aligned[axis-l.axes[0]] = append(shape, size), size
	}
	if !l.NoScale || l.RMSScaling {
		l.gamma = b.Weight("gamma", shape, WeightOptions{
			Initializer: l.GammaInitializer, Regularizer: l.GammaRegularizer, Constraint: l.GammaConstraint,
		})
	}
	if !l.NoCenter && !l.RMSScaling {
		l.beta = b.Weight("beta", shape, WeightOptions{
			Initializer: l.BetaInitializer, Regularizer: l.BetaRegularizer, Constraint: l.BetaConstraint,
		})
	}
	return nil
}

// Call implements [Layer].
func (l *LayerNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := atLeastFloat32(inputs[0])
	if c.Training() && !l.RMSScaling {
		return one(l.transform(c, standardize(c.Scope(), x, l.axes, *l.Epsilon)).Cast(c.DType()))
	}
	centered, scale := deviations(x, l.axes, *l.Epsilon)
	if l.RMSScaling {
		centered = x
	}
	return one(l.transform(c, centered.Mul(scale)).Cast(c.DType()))
}

// atLeastFloat32 returns x as float32 or float64.
func atLeastFloat32(x *tf.Tensor) *tf.Tensor {
	if x.DType() == tf.Float64 {
		return x
	}
	return x.Cast(tf.Float32)
}

// deviations returns x less its mean, and the factor that gives that variance 1.
func deviations(x *tf.Tensor, axes []int, epsilon float64) (centered, scale *tf.Tensor) {
	centered = x.Sub(x.Mean(keepingDims(axes)...))
	return centered, inverseRMS(centered, axes, epsilon)
}

func inverseRMS(x *tf.Tensor, axes []int, epsilon float64) *tf.Tensor {
	return x.Square().Mean(keepingDims(axes)...).Add(epsilon).Rsqrt()
}

// affine is the learned scale and shift of a normalization. Either may be nil.
type affine struct {
	gamma, beta *tf.Variable
	aligned     []int // the shape in which they broadcast against the input
}

func (a *affine) transform(c *Call, x *tf.Tensor) *tf.Tensor {
	read := func(v *tf.Variable) *tf.Tensor {
		value := v.Read(c.Scope()).Cast(x.DType())
		if v.Shape().Equal(a.aligned) {
			return value
		}
		return value.Reshape(a.aligned...)
	}
	if a.gamma != nil {
		x = x.Mul(read(a.gamma))
	}
	switch {
	case a.beta == nil:
		return x
	case len(a.aligned) == 1:
		return nn.BiasAdd(x, read(a.beta))
	}
	return x.Add(read(a.beta))
}

// RMSNormalization divides each sample by its root mean square along its last
// axes, and multiplies it by a learned scale.
type RMSNormalization struct {
	Base
	Axes    []int    `keras:"axis,default=-1,scalar"`
	Epsilon *float64 `keras:"epsilon,default=1e-6,min=0"`

	affine
	axes []int
}

// Build implements [Layer].
func (l *RMSNormalization) Build(b *Builder) error {
	shape := b.Input().Shape
	if l.axes = b.resolveAxes(0, l.Axes); b.Err() != nil {
		return b.Err()
	}
	if slices.Sort(l.axes); l.axes[0] != len(shape)-len(l.axes) {
		return invalid("want the last axes of shape %v, got %v", shape, l.Axes)
	}
	l.aligned = nil
	for _, axis := range l.axes {
		l.aligned = append(l.aligned, b.Dim(0, axis))
	}
	l.gamma = b.Weight("scale", l.aligned, WeightOptions{Initializer: initializers.Ones{}})
	return nil
}

// Call implements [Layer].
func (l *RMSNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := atLeastFloat32(inputs[0])
	return one(l.transform(c, x.Mul(inverseRMS(x, l.axes, *l.Epsilon))).Cast(c.DType()))
}

// UnitNormalization scales each sample to a Euclidean length of 1 along some axes.
type UnitNormalization struct {
	Base
	Axes []int `keras:"axis,default=-1,scalar"`
}

// Build implements [Layer].
func (l *UnitNormalization) Build(b *Builder) error {
	b.Input()
	b.KeepMask()
	b.resolveAxes(0, l.Axes)
	return nil
}

// Call implements [Layer].
func (l *UnitNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(unitLength(inputs[0].Cast(c.DType()), l.Axes, 1e-12))
}

// unitLength divides x by its length, or by shortest if that is more.
func unitLength(x *tf.Tensor, axes []int, shortest float64) *tf.Tensor {
	wide := widen(x)
	return wide.Mul(wide.Square().Sum(keepingDims(axes)...).Maximum(shortest * shortest).Rsqrt()).Cast(x.DType())
}
