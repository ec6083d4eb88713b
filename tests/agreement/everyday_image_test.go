package agreement

import (
	goimage "image"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
)

func imageUsages() []usage {
	var s sampler
	one, batch := s.uniform(tf.Float32, 0, 1, 7, 6, 3), s.uniform(tf.Float32, 0, 1, 2, 5, 8, 3)
	bytes := s.uniform(tf.Uint8, 0, 256, 7, 6, 3)
	png, jpeg := image.EncodePNG(bytes), image.EncodeJPEG(bytes, image.JPEGOptions{})
	boxes := tf.FromSlice([]float32{0, 0, 0.6, 0.6, 0.1, 0.1, 0.6, 0.7, 0.5, 0.4, 1.2, 1}, 3, 4)
	scores := tf.FromSlice([]float32{0.7, 0.9, 0.2})
	kernel, warp := s.normal(3, 2), tf.FromSlice([]float32{0.9, 0.2, -1, -0.2, 0.9, 1.3, 0.01, 0})
	same := image.FilterOptions{Padding: nn.Same, Strides: []int{2}}
	random, _ := tf.NewRandom(1)
	usages := []usage{
		use("tf.io.decode_png(a)", image.Decode, png, image.DecodeOptions{}),
		use("tf.io.decode_image(a, 1, tf.float32)", image.Decode, jpeg, image.DecodeOptions{Channels: 1, DType: tf.Float32}),
		use("tf.io.decode_png(a, 4)[None]", image.Decode, png, image.DecodeOptions{Channels: 4, Frames: true}),
		use("tf.io.encode_png(tf.image.convert_image_dtype(a, tf.uint8))", image.EncodePNG, one),
		use("tf.io.encode_jpeg(a, quality=60, progressive=True)", image.EncodeJPEG, bytes, image.JPEGOptions{Quality: 60, Progressive: true}),
		use("", image.FromImage, goimage.NewGray(goimage.Rect(0, 0, 2, 3)), 3),
		use("", image.ToImage, bytes),
		use("tf.image.convert_image_dtype(a, tf.float32)", image.ConvertDType, bytes, tf.Float32),
		use("tf.image.convert_image_dtype(a, tf.uint8, saturate=True)", image.ConvertDType, s.normal(4, 4, 1), tf.Uint8),
		use("tf.image.convert_image_dtype(a, tf.uint16)", image.ConvertDType, bytes, tf.Uint16),
		use("tf.image.convert_image_dtype(a, tf.int8)", image.ConvertDType, bytes, tf.Int8),
		use("tf.saturate_cast(a, tf.int8)", image.SaturateCast, s.normal(9).Mul(200), tf.Int8),
		use("tf.saturate_cast(a, tf.uint16)", image.SaturateCast, tf.FromSlice([]int32{-1, 65535, 70000}), tf.Uint16),

		use("tf.image.resize(a, [3, 9])", image.Resize, bytes, 3, 9, image.ResizeOptions{}),
		use("tf.image.resize(a, [b, 4], 'nearest')", image.Resize, bytes, tf.Scalar[int32](9), 4, image.ResizeOptions{Method: image.Nearest}),
		use("tf.image.resize(a, [3, 4], 'area')", image.Resize, batch, 3, 4, image.ResizeOptions{Method: image.Area}).valueOnly(),
		use("tf.image.resize(a, [3, 4], antialias=True)", image.Resize, batch, 3, 4, image.ResizeOptions{Antialias: true}),
		use("tf.image.resize(a, [3, 4], 'bicubic', antialias=True)", image.Resize, one, 3, 4, image.ResizeOptions{Method: image.Bicubic, Antialias: true}),
		use("tf.image.resize_with_pad(a, 6, 6)", image.ResizeWithPad, batch, 6, 6, image.ResizeOptions{}),
		use("tf.image.crop_and_resize(a, b, c, [2, 3], extrapolation_value=9)", image.CropAndResize, batch, boxes, tf.FromSlice([]int32{1, 0, 1}), 2, 3, image.CropAndResizeOptions{FillValue: 9}),
		use("tf.image.crop_and_resize(a[None], b, [0] * 3, [2, 2], 'nearest')", image.CropAndResize, bytes, boxes, nil, 2, 2, image.CropAndResizeOptions{Nearest: true}).valueOnly(),
		use("tf.image.crop_to_bounding_box(a, 1, 2, 4, 3)", image.Crop, one, 1, 2, 4, 3),
		use("tf.image.pad_to_bounding_box(a, 1, 2, 8, 10)", image.Pad, batch, 1, 2, 8, 10),
		use("tf.image.resize_with_crop_or_pad(a, 8, 5)", image.CropOrPad, batch, 8, 5),
		use("tf.image.central_crop(a, 0.6)", image.CentralCrop, one, 0.6),
		use("tf.image.extract_glimpse(a, [3, 4], b, noise='zero')", image.Glimpse, batch, tf.FromSlice([]float32{0, 0, -0.9, 0.8}, 2, 2), 3, 4).valueOnly(),
		use("tf.image.extract_patches(a, [1, 2, 3, 1], [1, 2, 2, 1], [1] * 4, 'SAME')", image.Patches, batch, 2, 3, same),
		use("", image.RandomCrop, (*tf.Scope)(nil), random, one, 3, 3),

		use("tf.image.flip_left_right(a)", image.FlipLeftRight, batch),
		use("tf.image.flip_up_down(a)", image.FlipUpDown, bytes),
		use("", image.RandomFlipLeftRight, (*tf.Scope)(nil), random, batch),
		use("", image.RandomFlipUpDown, (*tf.Scope)(nil), random, one),
		use("tf.image.transpose(a)", image.Transpose, batch),
		use("tf.image.rot90(a)", image.Rot90, one, 1),
		use("tf.image.rot90(a, 2)", image.Rot90, one, 2),
		use("tf.image.rot90(a, 3)", image.Rot90, batch, -1),
		use("keras.ops.image.affine_transform(a, b, fill_mode='reflect')", image.Transform, one, warp, image.TransformOptions{Fill: image.FillReflect}),
		use("keras.ops.image.affine_transform(a, b, 'nearest', fill_value=2)", image.Transform, bytes, warp, image.TransformOptions{Nearest: true, FillValue: 2}).valueOnly(),

		use("tf.image.rgb_to_grayscale(a)", image.RGBToGrayscale, batch),
		use("tf.image.rgb_to_grayscale(a)", image.RGBToGrayscale, bytes),
		use("tf.image.grayscale_to_rgb(a)", image.GrayscaleToRGB, s.normal(2, 2, 1)),
		use("tf.image.rgb_to_hsv(a)", image.RGBToHSV, batch).valueOnly(),
		use("tf.image.hsv_to_rgb(a)", image.HSVToRGB, one).valueOnly(),
		use("tf.image.rgb_to_yuv(a)", image.RGBToYUV, one),
		use("tf.image.yuv_to_rgb(a)", image.YUVToRGB, one),
		// Python's rgb_to_yiq cuts one weight short, and so does not undo its yiq_to_rgb.
		use("a @ tf.linalg.inv(tf.image.yiq_to_rgb(tf.eye(3)))", image.RGBToYIQ, batch),
		use("tf.image.yiq_to_rgb(a)", image.YIQToRGB, batch),
		use("tf.image.adjust_brightness(a, 0.2)", image.AdjustBrightness, bytes, 0.2),
		use("tf.image.adjust_contrast(a, b)", image.AdjustContrast, batch, tf.Scalar[float32](1.5)).valueOnly(),
		use("tf.image.adjust_gamma(a, 2.0, 0.9)", image.AdjustGamma, one, 2, 0.9),
		use("tf.image.adjust_hue(a, -0.3)", image.AdjustHue, batch, -0.3).valueOnly(),
		use("tf.image.adjust_saturation(a, 1.7)", image.AdjustSaturation, bytes, 1.7),
		use("a - tf.reduce_mean(a)", image.Center, one),
		use("tf.image.per_image_standardization(a)", image.Standardize, batch),
		use("tf.image.per_image_standardization(a)", image.Standardize, tf.Ones(tf.Uint8, 2, 2, 1)),
		use("(a - tf.reduce_min(a)) / (tf.reduce_max(a) - tf.reduce_min(a)) * 3 - 1", image.Stretch, one, -1.0, 2.0),

		use("tf.nn.conv2d(a, b, 2, 'SAME')", image.Correlate, batch, s.normal(3, 3, 3, 2), same),
		use("tf.nn.conv2d(a[None], b[::-1, ::-1, None, None] * tf.eye(3), 1, 'VALID')[0]", image.Convolve, one, kernel, image.FilterOptions{}).withKnownSizes(),
		use("tf.nn.dilation2d(a, tf.stack([b] * 3, -1), [1, 2, 2, 1], 'SAME', 'NHWC', [1] * 4)", image.Dilate, batch, kernel, same),
		use("tf.nn.erosion2d(a, b, [1] * 4, 'VALID', 'NHWC', [1, 2, 2, 1])", image.Erode, batch, s.normal(2, 3, 3), image.FilterOptions{Dilations: []int{2}}),
		use("np.minimum(a[1:], a[:-1])", image.Erode, bytes, tf.Zeros(tf.Uint8, 2, 1), image.FilterOptions{}),
		use("tf.image.sobel_edges(a)", image.SobelEdges, batch).withKnownSizes(),

		use("tf.constant([[1, 0.25 / 0.41, 0.02 / 0.76]])", image.IoU, boxes.Slice(tf.To(1)), boxes).valueOnly(),
		use("tf.image.non_max_suppression_with_scores(a, b, 5)", image.NonMaxSuppression, boxes, scores, 5, image.SuppressionOptions{}).valueOnly(),
		use("tf.image.non_max_suppression_with_scores(a, b, 5, 1.0, 0.25, 0.5)", image.NonMaxSuppression, boxes, scores, 5, image.SuppressionOptions{MaxIoU: new(1.0), MinScore: new(0.25), SoftSigma: 0.5}).valueOnly(),
		use("tf.image.draw_bounding_boxes(a[None], b[None], c)[0]", image.DrawBoxes, one, boxes, tf.Eye(tf.Float32, 3)).valueOnly(),
	}
	for method, name := range []string{
		image.Bilinear: "bilinear", image.Nearest: "nearest", image.Bicubic: "bicubic", image.Lanczos3: "lanczos3",
		image.Lanczos5: "lanczos5", image.Gaussian: "gaussian", image.MitchellCubic: "mitchellcubic",
	} {
		if name != "" {
			usages = append(usages, use("tf.image.resize(a, [7, 3], '"+name+"')", image.Resize, batch, 7, 3, image.ResizeOptions{Method: image.Method(method)}))
		}
	}
	return usages
}
