package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
)

// RandomFlipLeftRight flips each image with probability one half.
func RandomFlipLeftRight(s *tf.Scope, random *tf.Random, x *tf.Tensor) *tf.Tensor {
	return randomFlip(s, random, "RandomFlipLeftRight", x, widthAxis)
}

// RandomFlipUpDown flips each image with probability one half.
func RandomFlipUpDown(s *tf.Scope, random *tf.Random, x *tf.Tensor) *tf.Tensor {
	return randomFlip(s, random, "RandomFlipUpDown", x, heightAxis)
}

func randomFlip(s *tf.Scope, random *tf.Random, caller string, x *tf.Tensor, axis int) *tf.Tensor {
	batch := asBatch(caller, x)
	if random == nil {
		return check.Refuse(batch, "%s needs a source of random numbers; see tf.NewRandom", caller)
	}
	flipped := random.Uniform(s, tf.ShapeOf(batch.DynamicDim(0), 1, 1, 1), tf.Float32).Less(0.5)
	return unbatchLike(x, tf.Where(flipped, batch.Reverse(axis), batch))
}

// RandomCrop cuts a part of the given size from a random place, which is the
// same for all images of a batch.
func RandomCrop(s *tf.Scope, random *tf.Random, x *tf.Tensor, height, width tf.Operand) *tf.Tensor {
	x = checked("RandomCrop", x)
	if random == nil {
		return check.Refuse(x, "RandomCrop needs a source of random numbers; see tf.NewRandom")
	}
	// A part that is too large is left for Crop to report.
	places := sizeOf(x).Sub(tf.ShapeOf(height, width)).Maximum(0).Add(1)
	corner := random.Uniform(s, []int{2}, tf.Float64).Mul(places.Cast(tf.Float64)).Cast(tf.Int32)
	return Crop(x, corner.Slice(tf.At(0)), corner.Slice(tf.At(1)), height, width)
}
