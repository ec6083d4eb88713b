package image

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// RGBToGrayscale returns the brightness as one channel, in x's dtype.
func RGBToGrayscale(x *tf.Tensor) *tf.Tensor {
	return inFloats(withChannels("RGBToGrayscale", x, 3), func(x *tf.Tensor) *tf.Tensor {
		return x.Mul([]float64{0.2989, 0.587, 0.114}).Sum(channelAxis, tf.KeepDims)
	})
}

// GrayscaleToRGB repeats the one channel three times.
func GrayscaleToRGB(x *tf.Tensor) *tf.Tensor {
	x = withChannels("GrayscaleToRGB", x, 1)
	return tf.Concat(channelAxis, x, x, x)
}

// RGBToHSV converts floats to hue, saturation and value, each from 0 to 1.
func RGBToHSV(x *tf.Tensor) *tf.Tensor { return op.RGBToHSV(floatColors("RGBToHSV", x)) }

// HSVToRGB undoes RGBToHSV.
func HSVToRGB(x *tf.Tensor) *tf.Tensor { return op.HSVToRGB(floatColors("HSVToRGB", x)) }

// RGBToYUV converts floats to brightness and the two colour differences of PAL.
func RGBToYUV(x *tf.Tensor) *tf.Tensor { return mix("RGBToYUV", x, yuvWeights()) }

// YUVToRGB undoes RGBToYUV.
func YUVToRGB(x *tf.Tensor) *tf.Tensor { return mix("YUVToRGB", x, yuvWeights().Inverse()) }

// RGBToYIQ converts floats to brightness and the two colour differences of NTSC.
func RGBToYIQ(x *tf.Tensor) *tf.Tensor { return mix("RGBToYIQ", x, yiqWeights()) }

// YIQToRGB undoes RGBToYIQ.
func YIQToRGB(x *tf.Tensor) *tf.Tensor { return mix("YIQToRGB", x, yiqWeights().Inverse()) }

func yuvWeights() *tf.Tensor {
	return tf.FromSlice([]float64{
		0.299, 0.587, 0.114,
		-0.14714119, -0.28886916, 0.43601035,
		0.61497538, -0.51496512, -0.10001026,
	}, 3, 3)
}

func yiqWeights() *tf.Tensor {
	return tf.FromSlice([]float64{
		0.299, 0.587, 0.114,
		0.59590059, -0.27455667, -0.32134392,
		0.21153661, -0.52273617, 0.31119955,
	}, 3, 3)
}

// mix makes each channel of the result from one row of weights.
func mix(caller string, x, weights *tf.Tensor) *tf.Tensor {
	return tf.Einsum("...c,dc->...d", floatColors(caller, x), weights.Cast(x.DType()))
}

func floatColors(caller string, x *tf.Tensor) *tf.Tensor {
	return check.Float(caller, withChannels(caller, x, 3))
}
