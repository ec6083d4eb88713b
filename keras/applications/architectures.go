package applications

import (
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
)

// An Architecture is the name of a function in keras.applications.
type Architecture string

// The architectures.
const (
	ResNet50    Architecture = "ResNet50"
	ResNet101   Architecture = "ResNet101"
	ResNet152   Architecture = "ResNet152"
	ResNet50V2  Architecture = "ResNet50V2"
	ResNet101V2 Architecture = "ResNet101V2"
	ResNet152V2 Architecture = "ResNet152V2"

	MobileNetV2      Architecture = "MobileNetV2"
	MobileNetV3Small Architecture = "MobileNetV3Small"
	MobileNetV3Large Architecture = "MobileNetV3Large"

	EfficientNetB0 Architecture = "EfficientNetB0"
	EfficientNetB1 Architecture = "EfficientNetB1"
	EfficientNetB2 Architecture = "EfficientNetB2"
	EfficientNetB3 Architecture = "EfficientNetB3"
	EfficientNetB4 Architecture = "EfficientNetB4"
	EfficientNetB5 Architecture = "EfficientNetB5"
	EfficientNetB6 Architecture = "EfficientNetB6"
	EfficientNetB7 Architecture = "EfficientNetB7"

	EfficientNetV2B0 Architecture = "EfficientNetV2B0"
	EfficientNetV2B1 Architecture = "EfficientNetV2B1"
	EfficientNetV2B2 Architecture = "EfficientNetV2B2"
	EfficientNetV2B3 Architecture = "EfficientNetV2B3"
	EfficientNetV2S  Architecture = "EfficientNetV2S"
	EfficientNetV2M  Architecture = "EfficientNetV2M"
	EfficientNetV2L  Architecture = "EfficientNetV2L"

	ConvNeXtTiny   Architecture = "ConvNeXtTiny"
	ConvNeXtSmall  Architecture = "ConvNeXtSmall"
	ConvNeXtBase   Architecture = "ConvNeXtBase"
	ConvNeXtLarge  Architecture = "ConvNeXtLarge"
	ConvNeXtXLarge Architecture = "ConvNeXtXLarge"
)

// A design is how one architecture is built.
type design struct {
	name    string // of the model, as in Keras
	size    int
	network func(b *builder, images *tf.Tensor) *tf.Tensor

	preprocess func(images *tf.Tensor) *tf.Tensor // nil if the network takes pixels as they are
	options    []string                           // those of its own that it has
}

var designs = map[Architecture]design{
	ResNet50:    resNet("resnet50", 3, 4, 6, 3),
	ResNet101:   resNet("resnet101", 3, 4, 23, 3),
	ResNet152:   resNet("resnet152", 3, 8, 36, 3),
	ResNet50V2:  resNetV2("resnet50v2", 3, 4, 6, 3),
	ResNet101V2: resNetV2("resnet101v2", 3, 4, 23, 3),
	ResNet152V2: resNetV2("resnet152v2", 3, 8, 36, 3),

	MobileNetV2:      mobileNetV2,
	MobileNetV3Small: mobileNetV3("MobileNetV3Small", smallMobileBlocks, 1024),
	MobileNetV3Large: mobileNetV3("MobileNetV3Large", largeMobileBlocks, 1280),

	EfficientNetB0: efficientNet{stages: stagesV1, width: 1, depth: 1, dropout: 0.2}.design("efficientnetb0", 224),
	EfficientNetB1: efficientNet{stages: stagesV1, width: 1, depth: 1.1, dropout: 0.2}.design("efficientnetb1", 240),
	EfficientNetB2: efficientNet{stages: stagesV1, width: 1.1, depth: 1.2, dropout: 0.3}.design("efficientnetb2", 260),
	EfficientNetB3: efficientNet{stages: stagesV1, width: 1.2, depth: 1.4, dropout: 0.3}.design("efficientnetb3", 300),
	EfficientNetB4: efficientNet{stages: stagesV1, width: 1.4, depth: 1.8, dropout: 0.4}.design("efficientnetb4", 380),
	EfficientNetB5: efficientNet{stages: stagesV1, width: 1.6, depth: 2.2, dropout: 0.4}.design("efficientnetb5", 456),
	EfficientNetB6: efficientNet{stages: stagesV1, width: 1.8, depth: 2.6, dropout: 0.5}.design("efficientnetb6", 528),
	EfficientNetB7: efficientNet{stages: stagesV1, width: 2, depth: 3.1, dropout: 0.5}.design("efficientnetb7", 600),

	EfficientNetV2B0: efficientNetV2(stagesV2B, 1, 1, standardizePixels).design("efficientnetv2-b0", 224),
	EfficientNetV2B1: efficientNetV2(stagesV2B, 1, 1.1, standardizePixels).design("efficientnetv2-b1", 240),
	EfficientNetV2B2: efficientNetV2(stagesV2B, 1.1, 1.2, standardizePixels).design("efficientnetv2-b2", 260),
	EfficientNetV2B3: efficientNetV2(stagesV2B, 1.2, 1.4, standardizePixels).design("efficientnetv2-b3", 300),
	EfficientNetV2S:  efficientNetV2(stagesV2S, 1, 1, centerPixels).design("efficientnetv2-s", 384),
	EfficientNetV2M:  efficientNetV2(stagesV2M, 1, 1, centerPixels).design("efficientnetv2-m", 480),
	EfficientNetV2L:  efficientNetV2(stagesV2L, 1, 1, centerPixels).design("efficientnetv2-l", 480),

	ConvNeXtTiny:   convNeXt("convnext_tiny", 96, 3, 3, 9, 3),
	ConvNeXtSmall:  convNeXt("convnext_small", 96, 3, 3, 27, 3),
	ConvNeXtBase:   convNeXt("convnext_base", 128, 3, 3, 27, 3),
	ConvNeXtLarge:  convNeXt("convnext_large", 192, 3, 3, 27, 3),
	ConvNeXtXLarge: convNeXt("convnext_xlarge", 256, 3, 3, 27, 3),
}

func (a Architecture) design() (design, error) {
	d, known := designs[a]
	if !known {
		return d, invalid("unknown architecture %.100q; the architectures are %v", string(a), slices.Sorted(maps.Keys(designs)))
	}
	return d, nil
}

// ImageSize returns the height and width of the images that the published weights
// were trained on, or 0 for an unknown architecture.
func (a Architecture) ImageSize() int { return designs[a].size }

// Preprocess is Keras's preprocess_input: it turns RGB values from 0 to 255 into what the
// published weights expect. ResNet and MobileNetV2 need it; for the others it only casts to float32.
// It also works on a symbolic tensor, and so can be part of a model.
func (a Architecture) Preprocess(images *tf.Tensor) *tf.Tensor {
	d, err := a.design()
	if err != nil {
		return tf.Failed(err)
	}
	if !images.DType().IsFloat() {
		images = images.Cast(tf.Float32)
	}
	if d.preprocess == nil {
		return images
	}
	return d.preprocess(images)
}

// ImageNet's statistics, for values from 0 to 1.
var (
	imageNetMean      = []float64{0.485, 0.456, 0.406}
	imageNetDeviation = []float64{0.229, 0.224, 0.225}
)

func toUnitRange(images *tf.Tensor) *tf.Tensor { return images.Div(127.5).Sub(1) }

// toCenteredBGR is what the first ResNets, which came from Caffe, were trained on.
func toCenteredBGR(images *tf.Tensor) *tf.Tensor {
	return images.Reverse(-1).Sub([]float64{103.939, 116.779, 123.68})
}
