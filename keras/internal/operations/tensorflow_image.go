package operations

import (
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/op"
)

// ResizeMethods are the methods of tf.image.resize, by Python's names.
var ResizeMethods = map[string]image.Method{
	"bilinear": image.Bilinear, "nearest": image.Nearest, "bicubic": image.Bicubic, "area": image.Area,
	"lanczos3": image.Lanczos3, "lanczos5": image.Lanczos5, "gaussian": image.Gaussian, "mitchellcubic": image.MitchellCubic,
}

// kerasResizeMethods are those of them that Keras 3 has.
var kerasResizeMethods = []string{"bilinear", "nearest", "bicubic", "lanczos3", "lanczos5"}

// choice reads a setting that names an entry of a table.
func choice[T any](a *arguments, name string, table map[string]T) T {
	value, ok := table[setting(a, name, "")]
	if !ok {
		a.fail("setting %q: %.100q is not implemented", name, setting(a, name, ""))
	}
	return value
}

// heightAndWidth reads a size, parts of which may be tensors.
func (a *arguments) heightAndWidth(name string) (height, width *tensor) {
	size := a.integers(name).EnsureShape(tf.Shape{2})
	return size.Slice(tf.At(0)), size.Slice(tf.At(1))
}

func ofImages(parameter string, f func(*tensor) *tensor) row {
	return own(parameter+">x", func(a *arguments) *tensor { return f(a.x()) })
}

func adjustment(parameters string, f func(*tensor, tf.Operand) *tensor) row {
	return own(parameters+">by", func(a *arguments) *tensor { return f(a.x(), setting(a, "by", 0.0)) })
}

func inBox(f func(x *tensor, top, left, height, width tf.Operand) *tensor) row {
	return own("image>x offset_height offset_width target_height target_width", func(a *arguments) *tensor {
		at := func(name string) tf.Operand { return a.position(a.values[name]) }
		return f(a.x(), at("offset_height"), at("offset_width"), at("target_height"), at("target_width"))
	})
}

func init() {
	declare("tf.image", map[string]row{
		"resize": {
			signature: "images size method>interpolation=bilinear preserve_aspect_ratio=False antialias=False", sameInV1: never,
			translate: func(a *arguments) string {
				if setting(a, "preserve_aspect_ratio", false) || a.tensor("images").DType() != tf.Float32 ||
					!slices.Contains(kerasResizeMethods, setting(a, "interpolation", "")) {
					return ""
				}
				return "Resize"
			},
			run: func(a *arguments) any {
				height, width := targetSize(a)
				return image.Resize(a.tensor("images"), height, width, resizeOptions(a))
			},
		},
		"resize_with_pad": own("image>x target_height target_width method>interpolation=bilinear antialias=False", func(a *arguments) *tensor {
			return image.ResizeWithPad(a.x(), a.position(a.values["target_height"]), a.position(a.values["target_width"]), resizeOptions(a))
		}),
		"resize_with_crop_or_pad resize_image_with_crop_or_pad": own("image>x target_height target_width", func(a *arguments) *tensor {
			return image.CropOrPad(a.x(), a.position(a.values["target_height"]), a.position(a.values["target_width"]))
		}),
		"resize_images": resizingV1, "resize_bilinear": resizingBy("bilinear"), "resize_nearest_neighbor": resizingBy("nearest"),
		"resize_bicubic": resizingBy("bicubic"),

		"crop_to_bounding_box": inBox(image.Crop), "pad_to_bounding_box": inBox(image.Pad),
		"central_crop": own("image>x central_fraction", func(a *arguments) *tensor { return image.CentralCrop(a.x(), setting(a, "central_fraction", 0.0)) }),
		"extract_patches": own("images>x sizes strides rates padding", func(a *arguments) *tensor {
			list := func(name string) []int { return setting[[]int](a, name, nil) }
			return op.ExtractImagePatches(a.x(), list("sizes"), list("strides"), list("rates"), setting(a, "padding", ""))
		}),
		"crop_and_resize": own("image>x boxes box_indices crop_size method=bilinear extrapolation_value=0.0", func(a *arguments) *tensor {
			return op.CropAndResize(a.x(), a.as("boxes", tf.Float32), a.as("box_indices", tf.Int32), a.integers("crop_size"),
				op.CropAndResizeMethod(setting(a, "method", "")), op.CropAndResizeExtrapolationValue(setting[float32](a, "extrapolation_value", 0)))
		}),
		"flip_left_right": ofImages("image", image.FlipLeftRight), "flip_up_down": ofImages("image", image.FlipUpDown),
		"transpose": ofImages("image", image.Transpose), "sobel_edges": like("SobelEdges", "image>images"),
		"rot90": own("image>x k=1", func(a *arguments) *tensor { return image.Rot90(a.x(), setting(a, "k", 1)) }),

		"convert_image_dtype": own("image>x dtype saturate>_=False", func(a *arguments) *tensor { return image.ConvertDType(a.x(), setting(a, "dtype", tf.Float32)) }),
		"rgb_to_grayscale":    ofImages("images", image.RGBToGrayscale), "grayscale_to_rgb": ofImages("images", image.GrayscaleToRGB),
		"rgb_to_hsv": like("RGBToHSV", "images"), "hsv_to_rgb": like("HSVToRGB", "images"),
		"rgb_to_yuv": ofImages("images", image.RGBToYUV), "yuv_to_rgb": ofImages("images", image.YUVToRGB),
		"rgb_to_yiq": ofImages("images", image.RGBToYIQ), "yiq_to_rgb": ofImages("images", image.YIQToRGB),

		"per_image_standardization": ofImages("image", image.Standardize),
		"adjust_brightness":         adjustment("image>x delta", image.AdjustBrightness),
		"adjust_contrast":           adjustment("images>x contrast_factor", image.AdjustContrast),
		"adjust_saturation":         adjustment("image>x saturation_factor", image.AdjustSaturation),
		"adjust_hue":                adjustment("image>x delta", image.AdjustHue),
		"adjust_gamma": own("image>x gamma=1 gain=1", func(a *arguments) *tensor {
			return image.AdjustGamma(a.x(), setting(a, "gamma", 1.0), setting(a, "gain", 1.0))
		}),
	})
	declare("tf.compat.v1.image", map[string]row{"resize": resizingV1})
}

func resizeOptions(a *arguments) image.ResizeOptions {
	return image.ResizeOptions{Method: choice(a, "interpolation", ResizeMethods), Antialias: setting(a, "antialias", false)}
}

// targetSize returns the size, or with preserve_aspect_ratio the largest within it that keeps the images' proportions.
func targetSize(a *arguments) (height, width *tensor) {
	if setting(a, "preserve_aspect_ratio", false) {
		x := a.tensor("images")
		size := tf.ShapeOf(x.DynamicDim(-3), x.DynamicDim(-2)).Cast(tf.Float32)
		a.values["size"] = size.Mul(a.integers("size").Cast(tf.Float32).Div(size).Min()).Round().Cast(tf.Int32)
	}
	return a.heightAndWidth("size")
}

var resizingV1 = own("images size method>interpolation=0 align_corners=False preserve_aspect_ratio=False", func(a *arguments) *tensor {
	if _, named := a.values["interpolation"].(string); !named {
		a.values["interpolation"] = map[int]string{0: "bilinear", 1: "nearest", 2: "bicubic", 3: "area"}[setting(a, "interpolation", 0)]
	}
	return resizeV1(a)
})

func resizingBy(method string) row {
	return own("images size align_corners=False name>_=None half_pixel_centers=False", func(a *arguments) *tensor {
		a.values["interpolation"] = method
		return resizeV1(a)
	})
}

// resizeV1 resizes as TensorFlow 1 did, which took a pixel to lie at its corner.
func resizeV1(a *arguments) *tensor {
	height, width := targetSize(a)
	size, corners, centers := tf.ShapeOf(height, width), setting(a, "align_corners", false), setting(a, "half_pixel_centers", false)
	return onBatch(a.tensor("images"), func(x *tensor) *tensor {
		switch a.values["interpolation"] {
		case "bilinear":
			return op.ResizeBilinear(x, size, op.ResizeBilinearAlignCorners(corners), op.ResizeBilinearHalfPixelCenters(centers))
		case "nearest":
			return op.ResizeNearestNeighbor(x, size, op.ResizeNearestNeighborAlignCorners(corners), op.ResizeNearestNeighborHalfPixelCenters(centers))
		case "bicubic":
			return op.ResizeBicubic(x, size, op.ResizeBicubicAlignCorners(corners), op.ResizeBicubicHalfPixelCenters(centers))
		}
		only(a, "interpolation", "area")
		return op.ResizeArea(x, size, op.ResizeAreaAlignCorners(corners))
	})
}

// onBatch runs a function of a batch on one image too.
func onBatch(x *tensor, f func(*tensor) *tensor) *tensor {
	if x.Rank() == 3 {
		return f(x.ExpandDims(0)).Squeeze(0)
	}
	return f(x)
}
