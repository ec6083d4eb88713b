package layers

import (
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/tf"
)

// convNeXtModule is where Python keeps the two layers that only its ConvNeXt models use.
const convNeXtModule = "keras.src.applications.convnext"

// LayerScale multiplies each feature by a factor that it learns, as the blocks of ConvNeXt do.
type LayerScale struct {
	Base
	InitValues    float64 `keras:"init_values"`                   // what each factor starts at
	ProjectionDim int     `keras:"projection_dim,required,min=1"` // the size of the last axis

	gamma *tf.Variable
}

// Build implements [Layer].
func (l *LayerScale) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 2)
	if features := b.Dim(0, -1); b.Err() == nil && features != l.ProjectionDim {
		return invalid("want an input with the %d features of ProjectionDim, got %d", l.ProjectionDim, features)
	}
	l.gamma = b.Weight("gamma", tf.Shape{l.ProjectionDim}, WeightOptions{Initializer: initializers.Constant{Value: l.InitValues}})
	return nil
}

// Call implements [Layer].
func (l *LayerScale) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return one(inputs[0].Cast(c.DType()).Mul(c.Read(l.gamma)))
}
