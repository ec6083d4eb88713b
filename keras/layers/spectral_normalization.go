package layers

import (
	"errors"
	"slices"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/tf"
)

// SpectralNormalization divides a layer's kernel or embeddings, before each
// training pass, by an estimate of their largest singular value.
type SpectralNormalization struct {
	Base
	Layer           Layer `keras:"layer,required"`
	PowerIterations int   `keras:"power_iterations,default=1,min=1,max=1000"` // that refine the estimate at each pass

	kernel, direction *tf.Variable
}

// Build implements [Layer].
func (l *SpectralNormalization) Build(b *Builder) error {
	if b.Sublayer("layer", l.Layer, b.Input()); b.Err() != nil {
		return b.Err()
	}
	weights := l.Layer.base().built().Weights
	i := slices.IndexFunc(weights, func(w weight) bool { return w.Variable.Name() == "kernel" || w.Variable.Name() == "embeddings" })
	if i < 0 {
		return invalid("%s has no weight named kernel or embeddings", describe(l.Layer))
	}
	// Keras lists the kernel among this layer's own weights too.
	kernel := weights[i]
	kernel.borrowed = true
	l.kernel, b.made.Weights = kernel.Variable, append(b.made.Weights, kernel)
	l.direction = b.Weight("vector_u", tf.Shape{1, l.kernel.Shape().Dim(-1)}, WeightOptions{
		Initializer: initializers.TruncatedNormal{Stddev: 0.02}, Frozen: true, DType: l.kernel.DType(),
	})
	return nil
}

// Call implements [Layer].
func (l *SpectralNormalization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	if c.Training() {
		if err := l.normalize(c.Scope()); err != nil {
			return nil, err
		}
	}
	return one(c.Apply(l.Layer, inputs[0]))
}

func (l *SpectralNormalization) normalize(s *tf.Scope) error {
	kernel, before := l.kernel.Read(s), l.direction.Read(s)
	matrix := kernel.Reshape(-1, l.direction.Shape()[1])
	u := before
	var mapped *tf.Tensor
	for range l.PowerIterations {
		mapped = unitLength(matMulTransposed(u, matrix), nil, 1e-7).MatMul(matrix)
		u = unitLength(mapped, nil, 1e-7)
	}
	// A kernel of zeros has no direction, and is left as it is.
	empty := matrix.Equal(0).All()
	sigma := tf.Where(empty, 1, mapped.Mul(u).Sum())
	return errors.Join(l.direction.Assign(s, tf.Where(empty, before, u)), l.kernel.Assign(s, kernel.Div(sigma)))
}
