package applications

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/activations"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// Pooling says how a model without its top reduces the height and width of its features.
type Pooling string

// The poolings.
const (
	Average Pooling = "avg"
	Max     Pooling = "max"
)

// Options are the settings of [New].
type Options struct {
	// Weights is the path of a file that [keras.Model.LoadWeights] reads, written for
	// the same architecture and top. Without one, the weights are random.
	Weights string
	// InputShape is the height, width and channels, of which the first two may be tf.Unknown.
	// By default an image is RGB, of [Architecture.ImageSize], or with NoTop of any size.
	InputShape []int

	// NoTop leaves out the classifier. The output is then a map of features, or with Pooling a vector.
	NoTop   bool
	Pooling Pooling
	// Classes is 1000 by default.
	Classes int
	// ClassifierActivation is a softmax by default. With activations.Linear the outputs are logits.
	ClassifierActivation activations.Activation

	// Alpha scales the number of a MobileNet's filters. The default is 1.
	Alpha float64
	// Minimalistic is the MobileNetV3 with small kernels, no hard swish and no squeeze-and-excitation.
	Minimalistic bool
	// NoPreprocessing leaves out the layers with which MobileNetV3, EfficientNetV2 and ConvNeXt scale pixels.
	NoPreprocessing bool
}

// The options that only some architectures have.
const (
	alphaOption           = "Alpha"
	minimalisticOption    = "Minimalistic"
	noPreprocessingOption = "NoPreprocessing"
)

const (
	smallestImage = 32
	largestAlpha  = 16
)

// New builds a model, and loads its weights if the options name a file. The caller closes it.
//
// Its layers with weights have Keras's names, so that [keras.Model.LayerOutput] finds a stage's features.
func New(ctx context.Context, architecture Architecture, options Options) (*keras.Model, error) {
	d, err := architecture.design()
	if err != nil {
		return nil, err
	}
	if err = options.check(d); err == nil {
		var m *keras.Model
		if m, err = d.build(ctx, options.withDefaults(d)); err == nil {
			return m, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", architecture, err)
}

func (o Options) check(d design) error {
	for name, set := range map[string]bool{alphaOption: o.Alpha != 0, minimalisticOption: o.Minimalistic, noPreprocessingOption: o.NoPreprocessing} {
		if set && !slices.Contains(d.options, name) {
			return invalid("it has no option %s", name)
		}
	}
	tooSmall := func(size int) bool { return size != tf.Unknown && size < smallestImage }
	switch {
	case o.Weights == "imagenet":
		return invalid(`Weights is the path of a file, and "imagenet" downloads nothing; Python keeps that file in ~/.keras/models`)
	case o.InputShape != nil && (len(o.InputShape) != 3 || slices.ContainsFunc(o.InputShape[:2], tooSmall) || o.InputShape[2] < 1):
		return invalid("want an InputShape of height, width and channels, with sides of at least %d, got %v", smallestImage, o.InputShape)
	case o.Pooling != "" && o.Pooling != Average && o.Pooling != Max:
		return invalid("want a Pooling of %q or %q, got %.100q", Average, Max, o.Pooling)
	case o.Pooling != "" && !o.NoTop:
		return invalid("Pooling needs NoTop")
	case o.NoTop && (o.Classes != 0 || o.ClassifierActivation != nil):
		return invalid("with NoTop there is no classifier for Classes or ClassifierActivation")
	case o.Classes < 0:
		return invalid("Classes must not be negative, got %d", o.Classes)
	case !(o.Alpha >= 0 && o.Alpha <= largestAlpha):
		return invalid("want an Alpha above 0 and up to %d, got %v", largestAlpha, o.Alpha)
	}
	return nil
}

func (o Options) withDefaults(d design) Options {
	if size := d.size; o.InputShape == nil {
		if o.NoTop {
			size = tf.Unknown
		}
		o.InputShape = []int{size, size, 3}
	}
	if o.ClassifierActivation == nil {
		o.ClassifierActivation = activations.Softmax
	}
	o.Classes, o.Alpha = cmp.Or(o.Classes, 1000), cmp.Or(o.Alpha, 1)
	return o
}

func (d design) build(ctx context.Context, options Options) (*keras.Model, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := &builder{Options: options, named: map[string]layers.Layer{}}
	m, err := b.model(d)
	if err != nil || options.Weights == "" {
		return m, err
	}
	if err := m.LoadWeights(ctx, options.Weights); err != nil {
		_ = m.Close()
		return nil, err
	}
	if b.rebuild != nil && b.rebuild() {
		defer m.Close() // The new model has the same layers, which so stay open.
		return b.model(d)
	}
	return m, nil
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }
