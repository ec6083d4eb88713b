package retired

import (
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

// RandomHeight stretches a batch of images by one random factor, in training.
type RandomHeight struct{ randomSize }

// RandomWidth is like [RandomHeight].
type RandomWidth struct{ randomSize }

type randomSize struct {
	layers.Base
	// Factor has the least and the greatest share by which the size grows. One number stands for both directions.
	Factor        []float64 `keras:"factor,required,scalar,min=-1"`
	Interpolation string    `keras:"interpolation,default=bilinear,oneof=nearest|bilinear|bicubic|lanczos3|lanczos5|area|gaussian|mitchellcubic"`
	Seed          *int64    `keras:"seed"`
	_             struct{}  `keras:"rng_type,ignore"`

	axis      int
	low, high float64
	random    *tf.Random
}

// Build implements layers.Layer.
func (l *randomSize) Build(b *layers.Builder) error {
	b.Input()
	b.RankAtLeast(0, 3)
	if len(l.Factor) == 1 {
		l.low, l.high = -l.Factor[0], l.Factor[0]
	} else if len(l.Factor) == 2 {
		l.low, l.high = l.Factor[0], l.Factor[1]
	}
	if len(l.Factor) == 0 || len(l.Factor) > 2 || l.low < -1 || l.high < l.low {
		return invalid("want a factor from 0 to 1, or two in rising order from -1 up, got %v", l.Factor)
	}
	l.random = b.Random(l.Seed)
	return nil
}

// Call implements layers.Layer.
func (l *randomSize) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	x := inputs[0].Cast(c.DType())
	if c.Training() {
		factor := l.random.Uniform(c.Scope(), tf.Shape{}, tf.Float32).Mul(l.high - l.low).Add(1 + l.low)
		sizes := map[int]*tf.Tensor{-3: x.DynamicDim(-3), -2: x.DynamicDim(-2)}
		sizes[l.axis] = sizes[l.axis].Cast(tf.Float32).Mul(factor).Cast(tf.Int32).Maximum(1)
		x = image.Resize(x, sizes[-3], sizes[-2], image.ResizeOptions{Method: operations.ResizeMethods[l.Interpolation]}).Cast(c.DType())
	}
	return []*tf.Tensor{x}, x.Err()
}

// FileEntry returns the layer as a file has it. Keras 3 keeps the class, for TensorFlow alone, in a module that it does not advertise.
func (l *randomSize) FileEntry() (config.Dict, error) {
	settings, err := config.Encode(l)
	class := map[int]string{-3: "RandomHeight", -2: "RandomWidth"}[l.axis]
	return config.Dict{"module": "keras.src.legacy.layers", "class_name": class, "registered_name": class, "config": settings}, err
}
