package agreement

import (
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

func init() {
	addLayerCases(resizingCases)
	addLayerCases(augmentationCases)
	addLayerCases(histogramCases)
}

func resizingCases() []layerCase {
	wide, tall := layerInputs(floatBatch(2, 4, 7, 3)), layerInputs(floatBatch(2, 8, 3, 2))
	bytes := layerInputs(idBatch(256, 2, 4, 5, 1).Cast(tf.Uint8))
	return []layerCase{
		{Name: "plain", Layer: &layers.Resizing{Height: 3, Width: 9}, In: wide},
		{Name: "bytes", Layer: &layers.Resizing{Height: 7, Width: 6, Interpolation: layers.Bicubic}, In: bytes},
		{Name: "cropped", Layer: &layers.Resizing{Height: 3, Width: 2, CropToAspectRatio: true, Antialias: true}, In: wide},
		{Name: "padded", Layer: &layers.Resizing{Height: 4, Width: 5, PadToAspectRatio: true, FillValue: 2, Interpolation: layers.Nearest}, In: tall},
		{Name: "channels first", Layer: &layers.Resizing{Height: 2, Width: 5, Interpolation: layers.Lanczos3, DataFormat: layers.ChannelsFirst}, In: wide},
		{Name: "plain", Layer: &layers.CenterCrop{Height: 3, Width: 4}, In: wide},
		{Name: "too small", Layer: &layers.CenterCrop{Height: 5, Width: 4}, In: tall},
		{Name: "bytes", Layer: &layers.CenterCrop{Height: 2, Width: 1, DataFormat: layers.ChannelsFirst}, In: bytes},
		{Name: "too small", Layer: &layers.RandomCrop{Height: 5, Width: 4, Seed: new(int64(1))}, In: tall, DynamicOutput: true},
	}
}

func augmentationCases() (cases []layerCase) {
	unit := layers.ValueRange{0, 1}
	add := func(name string, layer layers.Layer) {
		images := reference.Uniform(3, tf.Float32, 0, 1, 1, 3, 4, 3)
		cases = append(cases, layerCase{Name: name, Layer: layer, In: layerInputs(images), Random: true})
	}
	add("both ways", &layers.RandomFlip{})
	add("channels first", &layers.RandomFlip{Mode: layers.Horizontal, DataFormat: layers.ChannelsFirst})
	add("vertical", &layers.RandomFlip{Mode: layers.Vertical, Seed: new(int64(4))})
	add("plain", &layers.RandomRotation{Factor: layers.Interval{0.2}})
	add("one way", &layers.RandomRotation{Factor: layers.Interval{0.1, 0.2}, FillMode: layers.FillConstant, FillValue: 2})
	add("plain", &layers.RandomZoom{HeightFactor: layers.Interval{0.6}})
	add("stretched", &layers.RandomZoom{HeightFactor: layers.Interval{0.3, 0.9}, WidthFactor: layers.Interval{-0.7, -0.2}, FillMode: layers.FillWrap})
	add("one way", &layers.RandomTranslation{
		HeightFactor: layers.Interval{0.1, 0.5}, WidthFactor: layers.Interval{-0.6, 0}, FillMode: layers.FillNearest, Interpolation: layers.Nearest,
	})
	add("plain", &layers.RandomShear{XFactor: layers.Interval{0.3, 0.6}, YFactor: layers.Interval{0.1, 0.3}})
	add("plain", &layers.RandomBrightness{Factor: layers.Interval{0.01}})
	add("unit", &layers.RandomBrightness{Factor: layers.Interval{-0.1, 0.5}, ValueRange: unit})
	add("plain", &layers.RandomContrast{Factor: layers.Interval{0.8}})
	add("unit", &layers.RandomContrast{Factor: layers.Interval{0.3, 0.9}, ValueRange: unit, DataFormat: layers.ChannelsFirst})
	add("unit", &layers.RandomSaturation{Factor: layers.Interval{0.2, 0.8}, ValueRange: unit})
	add("plain", &layers.RandomSaturation{Factor: layers.Interval{0.7}})
	add("plain", &layers.RandomHue{Factor: layers.Interval{0.5}, ValueRange: layers.ValueRange{-1, 1}})
	add("plain", &layers.RandomGrayscale{Factor: new(0.3)})
	add("plain", &layers.RandomInvert{Factor: layers.Interval{0.6}, ValueRange: unit})
	add("plain", &layers.RandomColorDegeneration{Factor: layers.Interval{0.8}, ValueRange: unit})
	add("plain", &layers.RandomColorJitter{
		BrightnessFactor: layers.Interval{0.2}, ContrastFactor: layers.Interval{0.5}, SaturationFactor: layers.Interval{0.3, 0.7}, HueFactor: layers.Interval{0.2}, ValueRange: unit,
	})
	add("plain", &layers.RandomPosterization{Factor: []int{4}, ValueRange: unit})
	add("plain", &layers.Solarization{AdditionFactor: layers.Interval{0.3}, ThresholdFactor: layers.Interval{0.5, 0.9}, ValueRange: unit})
	add("channels first", &layers.RandomSharpness{Factor: layers.Interval{0.9}, ValueRange: unit, DataFormat: layers.ChannelsFirst})
	add("plain", &layers.RandomErasing{ValueRange: unit})
	add("filled", &layers.RandomErasing{Factor: layers.Interval{1, 1}, Scale: layers.Interval{0.2, 0.8}, FillValue: []float64{2, 3, 4}})
	add("plain", &layers.RandomPerspective{Factor: layers.Interval{0.8, 1}, Scale: new(0.6), FillValue: 2})

	image := func(dims ...int) []*tf.Tensor { return layerInputs(reference.Uniform(3, tf.Float32, 0, 1, dims...)) }
	labelled := append(image(2, 3, 4, 1), tf.Eye(tf.Float32, 2))
	for _, c := range []layerCase{
		{Layer: &layers.MixUp{}, In: labelled},
		{Layer: &layers.CutMix{Factor: layers.Interval{0.6, 0.6}}, In: labelled},
		{Layer: &layers.Mosaic{}, In: labelled},
		{Layer: &layers.RandomGaussianBlur{Kernel: layers.Size{3, 5}, Sigma: layers.Interval{0.3, 2}}, In: image(1, 3, 4, 2), PerBatch: true},
		{Layer: &layers.RandomElasticTransform{Factor: layers.Interval{0.8, 1}, Scale: layers.Interval{0.6, 1}}, In: image(1, 24, 26, 1), PerBatch: true},
		{Layer: &layers.RandAugment{NumOps: new(1), ValueRange: unit}, In: image(1, 3, 4, 1), PerBatch: true},
		{Layer: &layers.AugMix{NumChains: 2, ChainDepth: 1, Alpha: 0.5, BasicOps: true, ValueRange: unit}, In: image(1, 3, 4, 1), PerBatch: true},
	} {
		c.Name, c.Random = "plain", true
		cases = append(cases, c)
	}
	return cases
}

func histogramCases() []layerCase {
	levels := idBatch(256, 2, 5, 7, 2)
	pixels, flat := layerInputs(levels.Cast(tf.Float32)), layerInputs(levels.Mul([]int{1, 0}).Cast(tf.Float32))
	type clahe = layers.ContrastLimitedAdaptiveHistogramEqualization
	return []layerCase{
		{Name: "plain", Layer: &layers.AutoContrast{ValueRange: layers.ValueRange{-1, 1}}, In: layerInputs(floatBatch(2, 3, 4, 2))},
		{Name: "bytes of one value", Layer: &layers.AutoContrast{}, In: layerInputs(flat[0].Cast(tf.Uint8))},
		{Name: "plain", Layer: &layers.Equalization{}, In: flat},
		{Name: "channels first", Layer: &layers.Equalization{Bins: 8, ValueRange: layers.ValueRange{0, 300}, DataFormat: layers.ChannelsFirst}, In: pixels},
		{Name: "plain", Layer: &clahe{TileGrid: [2]int{2, 3}}, In: pixels},
		{Name: "no limit", Layer: &clahe{TileGrid: [2]int{3, 1}, ClipLimit: new(0.0), DataFormat: layers.ChannelsFirst}, In: pixels},
		{
			Name: "filled", Layer: &layers.MaxNumBoundingBoxes{MaxNumber: 4, BoundingBoxFormat: "xyxy"},
			In: layerInputs(floatBatch(2, 3, 4), idBatch(5, 2, 3), pixels[0]),
		},
	}
}
