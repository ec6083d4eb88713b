package operations

import (
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
)

// This file has the classes of keras.ops.image.

// onImages runs a function of a batch with its channels last on the operand "images".
func onImages(a *arguments, f func(*tensor) *tensor) *tensor {
	return onBatch(a.tensor("images"), func(x *tensor) *tensor {
		if a.channelsFirst() {
			return f(x.MoveAxis(1, -1)).MoveAxis(3, 1)
		}
		return f(x)
	})
}

func imageOp(settings string, f func(a *arguments, x *tensor) *tensor) definition {
	return definition{operands: "images", settings: settings + " data_format=None", run: func(a *arguments) *tensor {
		return onImages(a, func(x *tensor) *tensor { return f(a, x) })
	}}
}

func colors(convert func(*tensor) *tensor) definition {
	return imageOp("", func(_ *arguments, x *tensor) *tensor { return convert(x) })
}

func init() {
	define("image", map[string]definition{
		"RGBToHSV": colors(image.RGBToHSV), "HSVToRGB": colors(image.HSVToRGB), "SobelEdges": colors(image.SobelEdges),
		"RGBToGrayscale": colors(func(x *tensor) *tensor {
			if x.Shape().Dim(-1) == 1 {
				return x
			}
			return floating(x).Mul([]float64{0.2989, 0.587, 0.114}).Sum(-1, tf.KeepDims).Cast(x.DType())
		}),
		"Resize": {
			operands: "images",
			settings: "size interpolation=bilinear antialias=False crop_to_aspect_ratio=False pad_to_aspect_ratio=False fill_mode==constant fill_value=0.0 data_format=None",
			run:      resizeToFit,
		},
		"ExtractPatches": imageOp("size strides=None dilation_rate=1 padding=valid", func(a *arguments, x *tensor) *tensor {
			size := setting(a, "size", [2]int{})
			around := func(pair [2]int) []int { return []int{1, pair[0], pair[1], 1} }
			return op.ExtractImagePatches(x, around(size), around(setting(a, "strides", size)), around(setting(a, "dilation_rate", [2]int{1, 1})),
				strings.ToUpper(setting(a, "padding", "")))
		}),
		"PadImages": imageOp("top_padding=None left_padding=None bottom_padding=None right_padding=None target_height=None target_width=None",
			func(a *arguments, x *tensor) *tensor {
				rows, columns := margins(a, x, "_padding", 1)
				return x.Pad([][2]int{{}, rows, columns, {}}, tf.PadOptions{})
			}),
		"CropImages": imageOp("top_cropping=None left_cropping=None bottom_cropping=None right_cropping=None target_height=None target_width=None",
			func(a *arguments, x *tensor) *tensor {
				rows, columns := margins(a, x, "_cropping", -1)
				return x.Slice(tf.All, tf.Span(rows[0], x.DynamicDim(1).Sub(rows[1])), tf.Span(columns[0], x.DynamicDim(2).Sub(columns[1])))
			}),
		"GaussianBlur": imageOp("kernel_size=3,3 sigma=1.0,1.0", func(a *arguments, x *tensor) *tensor {
			size, sigma := setting(a, "kernel_size", [2]int{}), setting(a, "sigma", [2]float64{})
			return blur(a, x, size, sigma, nn.Same)
		}),
		"SSIM": {operands: "image1 image2", settings: "max_val=1.0 filter_size=11 filter_sigma=1.5 k1=0.01 k2=0.03 data_format=None", run: similarity},
	})
}

func decodeLayer(class string, settings config.Dict) (layers.Layer, error) {
	return config.DecodeValue[layers.Layer](config.Dict{"class_name": class, "config": settings})
}

// resize keeps the dtype.
func resize(a *arguments, x *tensor, height, width tf.Operand) *tensor {
	y := image.Resize(x, height, width, resizeOptions(a))
	if y.DType() != x.DType() && x.DType().IsInteger() {
		return image.SaturateCast(y.Round(), x.DType())
	}
	return y.Cast(x.DType())
}

func resizeToFit(a *arguments) *tensor {
	if !setting(a, "crop_to_aspect_ratio", false) && !setting(a, "pad_to_aspect_ratio", false) {
		height, width := a.heightAndWidth("size")
		return onImages(a, func(x *tensor) *tensor { return resize(a, x, height, width) })
	}
	size := setting(a, "size", [2]int{})
	settings := config.Dict{"height": size[0], "width": size[1]}
	for _, name := range []string{"interpolation", "antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio", "fill_value"} {
		settings[name] = a.values[name]
	}
	return throughLayer(a, "Resizing", settings, floating(a.tensor("images")))
}

// margins returns what is added to each side, or for a sign of -1 taken from it. One of each pair may follow from a target size.
func margins(a *arguments, x *tensor, suffix string, sign int) (rows, columns [2]int) {
	pair := func(before, after, target string, axis int) [2]int {
		both := 0
		if a.has(target) {
			if x.Shape().Dim(axis) == tf.Unknown {
				a.fail("setting %q: it needs images of a known size, got shape %v", target, x.Shape())
			}
			both = sign * (setting(a, target, 0) - x.Shape().Dim(axis))
		}
		first := setting(a, before+suffix, both-setting(a, after+suffix, 0))
		return [2]int{first, setting(a, after+suffix, both-first)}
	}
	return pair("top", "bottom", "target_height", 1), pair("left", "right", "target_width", 2)
}

func blur(a *arguments, x *tensor, size [2]int, sigma [2]float64, padding nn.Padding) *tensor {
	bell := func(i int) *tensor {
		distances := tf.Range(a.in(tf.Scalar[int32](0)), size[i], 1).Cast(x.DType()).Sub(float64(size[i]-1) / 2)
		return nn.Softmax(distances.Div(sigma[i]).Square().Mul(-0.5), 0)
	}
	kernel := bell(0).Reshape(size[0], 1, 1, 1).Mul(bell(1).Reshape(size[1], 1, 1)).Tile(1, 1, x.Shape().Dim(-1), 1)
	return nn.DepthwiseConv(x, kernel, nn.ConvOptions{Padding: padding})
}

// similarity is the structural similarity of each pair of images.
func similarity(a *arguments) *tensor {
	pair := a.promoted("image1", "image2")
	x, y := floating(pair[0]), floating(pair[1])
	mean := func(images *tensor) *tensor {
		a.values["images"] = images
		return onImages(a, func(x *tensor) *tensor {
			return blur(a, x, setting(a, "filter_size", [2]int{}), setting(a, "filter_sigma", [2]float64{}), nn.Valid)
		})
	}
	ratio := func(above, below *tensor, k string) *tensor {
		c := setting(a, k, 0.0) * setting(a, "max_val", 1.0)
		return above.Mul(2).Add(c * c).Div(below.Add(c * c))
	}
	mx, my := mean(x), mean(y)
	product, squares := mx.Mul(my), mx.Square().Add(my.Square())
	contrast := ratio(mean(x.Mul(y)).Sub(product), mean(x.Square().Add(y.Square())).Sub(squares), "k2")
	return ratio(product, squares, "k1").Mul(contrast).Mean(-3, -2, -1)
}
