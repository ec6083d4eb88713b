package layers

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// An Interval is where a random factor is drawn from, evenly: between two
// numbers, or for one number x between -x and x, unless the layer says otherwise.
type Interval []float64

// bounds returns the ends of the interval. That of one number stops at floor.
func (i Interval) bounds(floor float64) (low, high float64) {
	if len(i) == 1 {
		return max(-math.Abs(i[0]), floor), math.Abs(i[0])
	}
	return slices.Min(i), slices.Max(i)
}

// augmentation is what the layers that change images at random have in common.
// They do so only in training.
type augmentation struct {
	imageKeys
	_ struct{} `keras:"rng_type,ignore"` // Keras 2's choice of a generator

	random *tf.Random
}

func (a *augmentation) prepare(b *Builder, seed *int64, factors ...Interval) error {
	b.imageInput()
	a.random = b.Random(seed)
	for _, factor := range factors {
		if len(factor) != 1 && len(factor) != 2 {
			return invalid("want one or two numbers for a factor, got %v", factor)
		}
	}
	return nil
}

// apply gives change a batch of at least 32 bits, with its channels last.
func (a *augmentation) apply(c *Call, format DataFormat, x *tf.Tensor, change func(x *tf.Tensor, d imageSampler) *tf.Tensor) ([]*tf.Tensor, error) {
	if x = x.Cast(c.DType()); !c.Training() {
		return one(x)
	}
	y := format.onImages(widen(x), func(x *tf.Tensor) *tf.Tensor { return change(x, imageSampler{c.Scope(), a.random, x}) })
	return one(y.Cast(c.DType()))
}

// An imageSampler draws a number for each image, in a shape that broadcasts to the batch.
type imageSampler struct {
	scope  *tf.Scope
	random *tf.Random
	images *tf.Tensor
}

func (d imageSampler) between(low, high float64) *tf.Tensor {
	unit := d.random.Uniform(d.scope, tf.ShapeOf(sizesOf(d.images, 0)...), d.images.DType())
	return unit.Mul(high-low).Add(low).Reshape(-1, 1, 1, 1)
}

func (d imageSampler) within(i Interval) *tf.Tensor { return d.between(i.bounds(-1)) }

func (d imageSampler) bernoulli(probability tf.Operand) *tf.Tensor {
	return d.between(0, 1).Less(probability)
}

func (d imageSampler) sign() *tf.Tensor { return d.bernoulli(0.5).Cast(d.images.DType()).Mul(2).Sub(1) }
