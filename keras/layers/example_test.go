package layers_test

import (
	"fmt"

	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Gain multiplies each feature by a factor that it learns.
type Gain struct {
	layers.Base
	Start float64 `keras:"start,default=1"`

	factors *tf.Variable
}

func (g *Gain) Build(b *layers.Builder) error {
	b.KeepMask()
	g.factors = b.Weight("factors", tf.Shape{b.Dim(0, -1)}, layers.WeightOptions{Initializer: initializers.Constant{Value: g.Start}})
	return nil
}

func (g *Gain) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return []*tf.Tensor{inputs[0].Mul(c.Read(g.factors))}, nil
}

func ExampleLayer() {
	y := layers.Apply(&Gain{Start: 3}, tf.FromSlice([]float32{1, 2}, 1, 2))
	fmt.Println(tf.Values[float32](y))
	// Output: [3 6] <nil>
}

func Example() {
	words := &layers.Embedding{InputDim: 100, OutputDim: 8, MaskZero: true}
	vectors := layers.Apply(words, tf.FromSlice([]int32{7, 42, 0}, 1, 3))
	scores := layers.Apply(&layers.Dense{Units: 2}, vectors)
	fmt.Println([]int(scores.Shape()))
	fmt.Println(tf.Values[bool](layers.MaskOf(scores)))
	// Output:
	// [1 3 2]
	// [true true false] <nil>
}
