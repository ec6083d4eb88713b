package layers

import (
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/constraints"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/regularizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// TernaryDense is a Dense whose kernel counts as -1, 0 or 1. Training moves the
// full values behind those, as if they had not been rounded.
type TernaryDense struct {
	Base
	Units int `keras:"units,required,min=1"`
	// Threshold is the magnitude up to which an element counts as 0. By default it
	// is half the mean magnitude, and the product is then scaled by that mean.
	Threshold         *float64                 `keras:"threshold,min=0"`
	Activation        activations.Activation   `keras:"activation,default=linear"`
	NoBias            bool                     `keras:"use_bias,not"`
	KernelInitializer initializers.Initializer `keras:"kernel_initializer,default=glorot_uniform"`
	BiasInitializer   initializers.Initializer `keras:"bias_initializer,default=zeros"`
	KernelRegularizer regularizers.Regularizer `keras:"kernel_regularizer"`
	BiasRegularizer   regularizers.Regularizer `keras:"bias_regularizer"`
	KernelConstraint  constraints.Constraint   `keras:"kernel_constraint"`
	BiasConstraint    constraints.Constraint   `keras:"bias_constraint"`

	kernel, bias *tf.Variable
}

// Build implements [Layer].
func (l *TernaryDense) Build(b *Builder) error {
	dense := settingsAs[Dense](l)
	err := dense.Build(b)
	l.kernel, l.bias = dense.kernel, dense.bias
	return err
}

// Call implements [Layer].
func (l *TernaryDense) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	stored := l.kernel.Read(c.Scope())
	magnitudes := stored.Cast(tf.Float32).Abs()
	mean := magnitudes.Mean()
	threshold := mean.Mul(0.5)
	if l.Threshold != nil {
		threshold = tf.Constant(*l.Threshold, tf.Float32)
	}
	rounded := stored.Sign().Mul(magnitudes.Greater(threshold).Cast(stored.DType()))
	kernel := stored.Add(rounded.Sub(stored).StopGradient())
	y := inputs[0].Cast(c.DType()).MatMul(kernel.Cast(c.DType()))
	if l.Threshold == nil {
		y = y.Mul(mean.Cast(c.DType()))
	}
	if l.bias != nil {
		y = nn.BiasAdd(y, c.Read(l.bias))
	}
	return one(l.Activation.Apply(y))
}
