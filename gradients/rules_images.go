package gradients

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

var imageRules = ruleSet{
	"ResizeBilinear": kernelOnInput("ResizeBilinearGrad"),
	"ResizeBicubic": func(b *Backward) tensors {
		x := b.Input(0) // the kernel lacks the 16-bit types
		return tensors{b.run("ResizeBicubicGrad", b.Grad(0), x.Cast(tf.Float32)).Cast(x.DType())}
	},
	"ResizeNearestNeighbor": func(b *Backward) tensors {
		x := b.Input(0)
		return tensors{b.run("ResizeNearestNeighborGrad", b.Grad(0), tf.ShapeOf(dimOf(x, 1), dimOf(x, 2)))}
	},
	"ScaleAndTranslate": func(b *Backward) tensors {
		x := b.Input(0)
		return b.each(func() *tf.Tensor {
			return b.run("ScaleAndTranslateGrad", b.Grad(0), x.Cast(tf.Float32), b.Input(2), b.Input(3)).Cast(x.DType())
		})
	},
	"CropAndResize":              cropAndResizeGrad,
	"ImageProjectiveTransformV2": projectiveGrad("ImageProjectiveTransformV2"),
	"ImageProjectiveTransformV3": projectiveGrad("ImageProjectiveTransformV3"),
	"ExtractImagePatches":        byPosition("ExtractImagePatches", 0, 0),
	"ExtractVolumePatches":       byPosition("ExtractVolumePatches", 0, 0),
	"RGBToHSV":                   func(b *Backward) tensors { return b.through(1, hsvFormula) },
}

func cropAndResizeGrad(b *Backward) tensors {
	g, images, boxes, which := b.Grad(0), b.Input(0), b.Input(1), b.Input(2)
	return b.each(
		func() *tf.Tensor {
			return op.CropAndResizeGradImage(g, boxes, which, images.DynamicShape(), images.DType(),
				op.CropAndResizeGradImageMethod(b.Str("method")))
		},
		// The kernel is bilinear whatever the method, which gives the boxes a
		// direction even where the crop is a step function of them.
		func() *tf.Tensor { return op.CropAndResizeGradBoxes(g, images, boxes, which) })
}

// projectiveGrad warps the gradient back with the inverse transforms. As in
// Python, that is exact only for transforms that map pixels onto pixels.
func projectiveGrad(opType string) Rule {
	return func(b *Backward) tensors {
		return b.each(func() *tf.Tensor {
			flat := b.Input(1).Reshape(-1, 8)
			matrices := tf.Concat(1, flat, flat.Slice(tf.All, tf.To(1)).OnesLike()).Reshape(-1, 3, 3)
			inverse := op.MatrixInverse(matrices).Reshape(-1, 9)
			inputs := b.Inputs()
			inputs[0] = b.Grad(0)
			inputs[1] = inverse.Slice(tf.All, tf.To(8)).Div(inverse.Slice(tf.All, tf.From(8)))
			inputs[2] = tf.ShapeOf(dimOf(b.Input(0), 1), dimOf(b.Input(0), 2))
			if len(inputs) > 3 {
				inputs[3] = inputs[3].ZerosLike() // the fill value is no part of the gradient
			}
			return b.run(opType, inputs...)
		})
	}
}

// hsvFormula leaves out the hue's constant offsets, which have no gradient.
func hsvFormula(in tensors) tensors {
	rgb := op.Unpack(in[0], 3, op.UnpackAxis(-1))
	red, green, blue := rgb[0], rgb[1], rgb[2]
	value := red.Maximum(green).Maximum(blue)
	chroma := value.Sub(blue.Minimum(green.Minimum(red)))
	turn := op.SelectV2(red.Equal(value), green.Sub(blue), op.SelectV2(green.Equal(value), blue.Sub(red), red.Sub(green)))
	return tensors{tf.Stack(-1, turn.DivNoNaN(chroma.Mul(6)), chroma.DivNoNaN(value), value)}
}
