package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

// AdjustBrightness adds delta, on the scale from 0 to 1, to each pixel. Like the
// other adjustments it keeps the dtype, and clips integers but not floats.
func AdjustBrightness(x *tf.Tensor, delta tf.Operand) *tf.Tensor {
	return inFloats(checked("AdjustBrightness", x), func(x *tf.Tensor) *tf.Tensor {
		return x.Add(factor(delta, x.DType()))
	})
}

// AdjustContrast multiplies each pixel's distance from its channel's mean.
func AdjustContrast(x *tf.Tensor, by tf.Operand) *tf.Tensor {
	return inFloats(checked("AdjustContrast", x), func(x *tf.Tensor) *tf.Tensor {
		mean := x.Mean(heightAxis, widthAxis, tf.KeepDims)
		return x.Sub(mean).Mul(factor(by, x.DType())).Add(mean)
	})
}

// AdjustGamma returns gain times each pixel to the power gamma, on the scale
// from 0 to 1. A gamma above 1 darkens.
func AdjustGamma(x *tf.Tensor, gamma, gain tf.Operand) *tf.Tensor {
	return inFloats(checked("AdjustGamma", x), func(x *tf.Tensor) *tf.Tensor {
		return x.Pow(factor(gamma, x.DType())).Mul(factor(gain, x.DType()))
	})
}

// AdjustHue rotates the hue of RGB images by delta, where 1 is a whole turn.
func AdjustHue(x *tf.Tensor, delta tf.Operand) *tf.Tensor {
	return inFloats(withChannels("AdjustHue", x, 3), func(x *tf.Tensor) *tf.Tensor {
		// The kernel takes whole turns off one at a time, and would never finish
		// with a huge delta.
		turn := factor(delta, tf.Float32).Mod(1)
		return op.AdjustHue(x.Cast(tf.Float32), turn)
	})
}

// AdjustSaturation multiplies the saturation of RGB images.
func AdjustSaturation(x *tf.Tensor, by tf.Operand) *tf.Tensor {
	return inFloats(withChannels("AdjustSaturation", x, 3), func(x *tf.Tensor) *tf.Tensor {
		return op.AdjustSaturation(x.Cast(tf.Float32), factor(by, tf.Float32))
	})
}

// perImage are the axes of a reduction over each image.
var perImage = []int{heightAxis, widthAxis, channelAxis, tf.KeepDims}

// asFloats casts integers to Float32, without scaling them.
func asFloats(caller string, x *tf.Tensor) *tf.Tensor {
	if x = checked(caller, x); x.DType().IsFloat() {
		return x
	}
	return x.Cast(tf.Float32)
}

// Center subtracts from each image its mean over all channels. Integers give Float32.
func Center(x *tf.Tensor) *tf.Tensor {
	x = asFloats("Center", x)
	return x.Sub(x.Mean(perImage...))
}

// Standardize gives each image a mean of 0 and a variance of 1 over all
// channels. A flat image becomes zeros. Integers give Float32.
func Standardize(x *tf.Tensor) *tf.Tensor {
	x = asFloats("Standardize", x)
	count := x.DynamicDim(heightAxis).Mul(x.DynamicDim(widthAxis)).Mul(x.DynamicDim(channelAxis))
	floor := count.Cast(tf.Float64).Rsqrt().Cast(x.DType())
	return Center(x).Div(x.Std(perImage...).Maximum(floor))
}

// Stretch maps each image's darkest value to low and its brightest to high. A
// flat image becomes low. Integers give Float32.
func Stretch(x *tf.Tensor, low, high float64) *tf.Tensor {
	x = asFloats("Stretch", x)
	x = x.Sub(x.Min(perImage...))
	return x.DivNoNaN(x.Max(perImage...)).Mul(high - low).Add(low)
}
