package layers

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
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
	return a.prepareDraws(b, seed, factors)
}

func (a *augmentation) prepareDraws(b *Builder, seed *int64, factors []Interval) error {
	a.random = b.Random(seed)
	for _, factor := range factors {
		if len(factor) != 1 && len(factor) != 2 {
			return invalid("want one or two numbers for a factor, got %v", factor)
		}
	}
	return nil
}

// An imageChange is what a layer does in training, to a batch of at least 32 bits with its channels last.
// It needs only the layer's settings, so that other layers can use it too.
type imageChange func(x *tf.Tensor, d imageSampler) *tf.Tensor

func (a *augmentation) apply(c *Call, format DataFormat, x *tf.Tensor, change imageChange) ([]*tf.Tensor, error) {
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

// forBatch draws one scalar for all images.
func (d imageSampler) forBatch(low, high float64) *tf.Tensor {
	return d.random.Uniform(d.scope, []int{}, d.images.DType()).Mul(high - low).Add(low)
}

// below draws int32 numbers from 0 up to but without limit.
func (d imageSampler) below(limit tf.Operand) *tf.Tensor {
	return d.random.Integers(d.scope, tf.ShapeOf(sizesOf(d.images, 0)...), 0, tf.Constant(limit, tf.Int32).Maximum(1), tf.Int32).Reshape(-1, 1, 1, 1)
}

// sometimes takes each changed image with a probability that is drawn from an interval, and else the unchanged one.
func (d imageSampler) sometimes(probability Interval, changed, unchanged *tf.Tensor) *tf.Tensor {
	return tf.Where(d.bernoulli(d.between(probability.bounds(0))), changed, unchanged)
}

// box says which pixels lie in a box at a random place, whose sides are shares of the image's.
func (d imageSampler) box(height, width *tf.Tensor) *tf.Tensor {
	inside := func(axis int, share *tf.Tensor) *tf.Tensor {
		size := d.images.DynamicDim(axis).Cast(share.DType())
		length := share.Mul(size)
		offsets := positions(d.images, axis).Cast(share.DType()).Sub(d.between(0, 1).Mul(size.Sub(length)))
		return offsets.GreaterEqual(0).And(offsets.Less(length))
	}
	return inside(1, height).And(inside(2, width))
}

// dirichlet draws shares that add up to 1 along the last axis of a shape. XLA has no
// kernel for gamma variates, so it uses the method of Marsaglia and Tsang, in logarithms.
func (d imageSampler) dirichlet(alpha tf.Operand, shape ...tf.Operand) *tf.Tensor {
	const proposals = 8 // of which each is accepted with a probability above 0.95
	dims, dtype := tf.ShapeOf(append([]tf.Operand{proposals}, shape...)...), d.images.DType()
	logUniform := func(dims *tf.Tensor) *tf.Tensor { return d.random.Uniform(d.scope, dims, dtype).Neg().Log1p() }
	mode, z := tf.Constant(alpha, dtype).Add(2.0/3), d.random.Normal(d.scope, dims, dtype)
	logV := z.Div(mode.Mul(9).Sqrt()).Add(1).Maximum(1e-10).Log().Mul(3)
	accepted := logUniform(dims).Less(z.Square().Div(2).Add(mode.Mul(logV.Sub(logV.Expm1())))).Cast(dtype)
	first := accepted.Mul(accepted.CumSum(0).Equal(1).Cast(dtype))
	// That is a variate of alpha+1, but for a common factor. A root of a uniform number makes it one of alpha.
	return nn.Softmax(logV.Mul(first).Sum(0).Add(logUniform(tf.ShapeOf(shape...)).Div(alpha)), -1)
}

// beta draws from the symmetric beta distribution.
func (d imageSampler) beta(alpha tf.Operand) *tf.Tensor {
	return d.dirichlet(alpha, sizesOf(d.images, 0)[0], 2).Slice(tf.From(0), tf.At(0)).Reshape(-1, 1, 1, 1)
}

// positions counts along one axis of a batch of images, in a shape that broadcasts to it.
func positions(x *tf.Tensor, axis int) *tf.Tensor {
	shape := []int{1, 1, 1, 1}
	shape[axis] = -1
	return tf.Range(0, sizesOf(x, axis)[0], 1).Reshape(shape...)
}
